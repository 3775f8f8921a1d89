"""Runs an agent CLI in the sandbox, and checks its result like any other agent's."""

import base64
import math
import shutil
import socket
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from bot.agents.cli.adapters import ADAPTERS, RESULT_FILE, SEE_IMAGES, Launch, Setup
from bot.agents.cli.proxy import ModelProxy
from bot.agents.data_blocks import fence
from bot.agents.endpoint import Endpoint, Unconfigured
from bot.agents.parse_result import read_result, result_schema
from bot.agents.prompt import Composer, Prompt
from bot.agents.task import Session
from bot.disk import delete
from bot.engine.result import Result
from bot.errors import StepError
from bot.sandbox import files
from bot.sandbox.box import Mount, Ran
from bot.text import clip_middle, paragraphs, tail

_MEMORY_FILE = "memory.md"
_PROGRAMS = {"claude-code": ("claude", "@anthropic-ai/claude-code"), "codex": ("codex", "@openai/codex")}


def answer(session: Session, diff_to_review: str) -> Result:
    task, composer = session.task, Composer(session)
    asked = prompt = composer.opening(diff_to_review)
    session.record("prompt", paragraphs(prompt.system, prompt.task))
    while True:
        session.client.deadline.check()
        said = session.client.deadline.run(partial(_run, session, asked))
        last = clip_middle(session.redact(str(said)), 8000)
        task.trace.log.append(f"finish: {last}")
        schema = result_schema(task.step, exact=True)
        verdict = session.accept(partial(read_result, said, task.node.outcomes, schema, prose=False))
        if isinstance(verdict, Result):
            shown = session.client.endpoint.lane.adapter in SEE_IMAGES
            return composer.noting_unseen(verdict, [] if shown else [image.name for image in prompt.images])
        again = f"# Once more\n\nYour changes are in place, but your result was not accepted. {verdict}"
        asked = replace(prompt, step=paragraphs(prompt.step, again, fence("your last answer", last)))


def find_program(endpoint: Endpoint) -> Path | None:
    """Where the lane's CLI is installed. A `command` lane has a shell line instead."""
    if endpoint.lane.adapter not in _PROGRAMS:
        if not endpoint.lane.command:
            raise endpoint.lacks("command")
        return None
    name, package = _PROGRAMS[endpoint.lane.adapter]
    if not (found := shutil.which(endpoint.lane.command or name)):
        raise Unconfigured(f"`{endpoint.lane.command or name}` is not on PATH. Run `npm install -g {package}`")
    return Path(found).resolve()


def _run(session: Session, prompt: Prompt, halt: threading.Event) -> JsonValue:
    with ExitStack() as stack:
        # Not under the run's folder: a socket's path must be short.
        scratch = Path(tempfile.mkdtemp(prefix="autodev-")).resolve()
        stack.callback(delete, scratch)
        folder, socket_path = scratch / "agent", scratch / "model.sock"
        folder.mkdir()
        proxy = stack.enter_context(ModelProxy(socket_path, session.client, halt))
        forwards = {_free_port(): socket_path} if session.client.endpoint.has_provider else {}
        launch, mounts = _prepare(session, prompt, folder, next(iter(forwards), None))
        ran = session.commands.run(
            launch.line,
            timeout=math.inf,
            cwd=session.task.node.cwd,
            env=launch.env,
            stdin=launch.stdin,
            mounts=mounts,
            forwards=forwards,
            stop=halt,
            silence=session.client.timeouts.silence,
        )
        session.record("agent", f"{ran.stdout}\n{ran.stderr}")
        session.task.trace.denied += ran.denied
        session.task.trace.log.append(f"agent: {tail(session.redact(ran.stdout), 8000)}")
        if proxy.fatal:
            raise proxy.fatal
        try:
            said = _said(session, launch, ran, folder)
        except StepError as error:
            raise proxy.outage or error from None
        if not said and proxy.outage:
            raise proxy.outage
        return said


def _prepare(session: Session, prompt: Prompt, folder: Path, port: int | None) -> tuple[Launch, list[Mount]]:
    box, lane = session.box, session.client.endpoint.lane
    mounts = [session.ledger_mount, Mount(folder, box.visible(folder), writable=True)]
    program = lane.command or ""
    if path := find_program(session.client.endpoint):
        # An npm package finds its native half beside it.
        root = next((parent for parent in reversed(path.parents) if parent.name == "node_modules"), path)
        mounts.append(Mount(root, box.visible(root)))
        program = str(box.visible(root) / path.relative_to(root))
    url = f"http://127.0.0.1:{port}" if port else ""
    pages = {}
    if memory := session.task.memory().whole():
        pages = {_MEMORY_FILE: memory}
        where = (
            f"Earlier runs' plans, reviews, lessons and notes are in {box.visible(folder)}/{_MEMORY_FILE}. Search it."
        )
        prompt = replace(prompt, step=paragraphs(prompt.step, where))
    images = []
    for number, image in enumerate(prompt.images, 1):
        name = f"image-{number}.{image.media_type.removeprefix('image/')}"
        (folder / name).write_bytes(base64.b64decode(image.data))
        images.append(f"{box.visible(folder)}/{name}")
    if images:
        prompt = replace(prompt, step=paragraphs(prompt.step, f"Look at the attached images: {', '.join(images)}"))
    launch = ADAPTERS[lane.adapter](Setup(session, prompt, program, box.visible(folder), url, images))
    for name, text in (launch.files | pages).items():
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
    return launch, mounts


def _said(session: Session, launch: Launch, ran: Ran, folder: Path) -> JsonValue:
    agent = f"The agent of lane {session.client.endpoint}"
    if ran.timed_out:
        raise StepError("timeout", f"{agent} was silent for {session.client.timeouts.silence:g} s, and was stopped.")
    if launch.answer:
        said = launch.answer(ran.stdout)
    else:
        said = files.read(folder, RESULT_FILE).decode(errors="replace") if (folder / RESULT_FILE).exists() else ""
    if ran.code:
        output = clip_middle(session.redact(f"{ran.stdout}\n{ran.stderr}".strip()), 2000)
        raise StepError("agent_failed", f"{agent} exited with {ran.code}. {' '.join(ran.denied)}\n{output}")
    return said


def _free_port() -> int:
    """With --no-sandbox the port is opened on this machine, so it cannot be a fixed one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
