"""The built-in agent's tools. A call that fails gets an answer that says how to correct it."""

import json
import posixpath
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import Field, ValidationError
from pydantic_core import from_json

from bot.agents.parse_result import SHARING_ROLES, Unusable, as_typed, describe
from bot.agents.task import Session
from bot.agents.text_files import CannotChange, TextFile
from bot.agents.wire.protocol import Call, Tool
from bot.errors import StepError
from bot.graph.model import Frozen
from bot.sandbox import files
from bot.sandbox.box import Ran
from bot.sandbox.grants import command_denial, what_is_granted
from bot.sandbox.redact import MASK
from bot.text import clip_middle, without_terminal_codes

MAX_OUTPUT = 24_000  # characters
_MAX_LINE = 2000
_PASSING_LINES = 12
_SEARCH_SECONDS = 60
_TOOL_ERRORS = ("bad_path", "permission_denied", "cannot_start")


class ToolError(Exception):
    """Said back to the agent."""


class Use(Frozen):
    """A tool's arguments. The docstring is what the model reads."""

    def perform(self, session: Session) -> str:
        raise NotImplementedError


class Read(Use):
    """Read a text file of the workspace or the ledger, with line numbers."""

    path: str
    line: int = Field(1, ge=1, description="The first line to show.")
    count: int = Field(400, ge=1, description="How many lines.")

    def perform(self, session: Session) -> str:
        root, path = _readable(session, self.path)
        file = TextFile.of(files.read(root, path) if root == session.ledger else session.commands.box.read(path))
        lines = session.redact(file.shown).removesuffix("\n").split("\n")
        if self.line > len(lines):
            raise ToolError(f"{self.path} has only {len(lines)} lines.")
        shown, room = [], _limit(session) - 100
        for number, line in enumerate(lines[self.line - 1 : self.line - 1 + self.count], self.line):
            shown.append(f"{number}\t{clip_middle(line, _MAX_LINE)}")
            room -= len(shown[-1]) + 1
            if room < 2100:
                break
        if (following := self.line + len(shown)) <= len(lines):
            shown.append(f"[{len(lines)} lines in all. Go on with line={following}.]")
        return "\n".join(shown)


class Search(Use):
    """Find lines that match an extended regular expression (grep -E). Ignored and binary files are left out."""

    pattern: str
    path: str = Field(".", description="A folder, a file or a glob such as *.py.")
    ignore_case: bool = False
    context: int = Field(0, ge=0, le=200, description="Lines to show around each match.")

    def perform(self, session: Session) -> str:
        flags = f"-nIE{'i' if self.ignore_case else ''} --heading -C{self.context}"
        line = f'git -c core.quotePath=off grep --no-index --exclude-standard {flags} -e "$PATTERN" -- "$PLACE"'
        return _look(session, line, self.path, PATTERN=self.pattern) or "No matches."


class List(Use):
    """List the files under a folder, at any depth. Ignored files are left out."""

    path: str = "."

    def perform(self, session: Session) -> str:
        line = 'git -c core.quotePath=off ls-files -co --exclude-standard -- "$PLACE" 2>&- || find "./$PLACE" -type f'
        return _look(session, line, self.path) or "No files."


class Edit(Use):
    """Replace exact text in a file. `old` must occur once, so give enough of it, without line numbers."""

    path: str
    old: str = Field(min_length=1)
    new: str
    everywhere: bool = Field(False, description="Replace every occurrence.")

    def perform(self, session: Session) -> str:
        path = _relative(session, self.path)
        data, found = TextFile.of(files.read(session.box.root, path)).edited(self.old, self.new, self.everywhere)
        files.write(session.box.root, path, data, session.task.node.writes)
        return f"Replaced {found} in {self.path}."


class Write(Use):
    """Create a file, and its folders, or replace all of one."""

    path: str
    text: str

    def perform(self, session: Session) -> str:
        path, root = _relative(session, self.path), session.box.root
        before = TextFile.of(files.read(root, path) if (root / files.locate(root, path)).exists() else b"")
        if session.redact(before.shown) != before.shown or any(
            len(line) > _MAX_LINE for line in before.raw.split("\n")
        ):
            _check_complete(self.text, before.raw)
        files.write(root, path, before.rewritten(self.text), session.task.node.writes)
        return f"Wrote {self.path}."


class Delete(Use):
    """Delete a file or a folder."""

    path: str

    def perform(self, session: Session) -> str:
        files.delete(session.box.root, _relative(session, self.path), session.task.node.writes)
        return f"{self.path} is gone."


class Run(Use):
    """Run a bash line with no input. Each starts afresh in the working folder, and leaves nothing running."""

    command: str
    timeout: float = Field(300, gt=0, description="Seconds.")

    def perform(self, session: Session) -> str:
        if denial := command_denial(session.config, self.command):
            session.task.trace.denied.append(denial)
            raise ToolError(f"{denial} {what_is_granted(session.config)}")
        ran = _run(session, session.commands.run, self.command, timeout=self.timeout)
        session.task.trace.denied += ran.denied
        ending = f"Timed out after {self.timeout:g} s." if ran.timed_out else f"Exit code {ran.code}."
        streams = [without_terminal_codes(text) for text in (ran.stdout, ran.stderr)]
        if ran.code == 0 and self.command.strip() == session.config.test:
            streams = list(map(_last_lines, streams))
        return "\n".join(filter(None, [ending, *streams, *ran.denied]))


class Prove(Use):
    """Run the system's proof on your change so far. It lists the changed lines that no test would miss."""

    def perform(self, session: Session) -> str:
        if not session.task.prove:
            raise ToolError("Only a step that changes a repository's files, before a proof, can ask for one.")
        return session.client.deadline.run(session.task.prove)


class Recall(Use):
    """Search the memory of earlier runs: plans, reviews, lessons and maintainers' notes."""

    query: str = Field(description="A few words, or a page's name to get all of it.")

    def perform(self, session: Session) -> str:
        return session.task.memory().search(self.query) or "Nothing found."


_USES: tuple[type[Use], ...] = (Read, Search, List, Edit, Write, Delete, Run, Prove, Recall)


class Toolbox:
    def __init__(self, session: Session) -> None:
        # The loop's roles are all shown the same tools, so that they share the provider's cache.
        node = session.task.node
        left_out = () if node.may_write or node.role in SHARING_ROLES else (Edit, Write, Delete, Prove)
        self._uses = {use.__name__.lower(): use for use in _USES if use not in left_out}
        self._session = session
        self.paths: list[str] = []  # of the workspace's files that have been opened
        self.tools = [tool for tool in ALL_TOOLS if tool.name in self._uses]

    def use(self, call: Call) -> str:
        # Redact first: clipping could leave half of a secret, which no longer matches.
        return clip_middle(self._session.redact(self._output(call)), _limit(self._session))

    def _output(self, call: Call) -> str:
        if call.name not in self._uses:
            return f"Error: there is no tool `{call.name}` in this step. You have: {', '.join(self._uses)}, finish."
        try:
            # Some servers encode the arguments twice.
            arguments = as_typed(from_json(call.arguments), {"type": "object"})
            use = self._uses[call.name].model_validate_json(json.dumps(arguments))
        except (ValueError, Unusable) as error:
            why = describe(error) if isinstance(error, ValidationError) else f"Invalid JSON: {error}"
            return f"Error: bad arguments. {why}"
        if isinstance(use, Read | Edit | Write | Delete):
            self.paths.append(_relative(self._session, use.path))
        try:
            return use.perform(self._session)
        except CannotChange as error:
            return f"Error: {arguments['path']} {error}"
        except (ToolError, StepError) as error:
            if isinstance(error, StepError) and error.code not in _TOOL_ERRORS:
                raise
            return f"Error: {error}"


def _tool(name: str, use: type[Use]) -> Tool:
    schema = use.model_json_schema()
    fields = {
        key: {k: v for k, v in field.items() if k in ("type", "description", "default")}
        for key, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": fields, "required": schema.get("required", [])}
    return Tool(name, schema["description"], parameters)


def _limit(session: Session) -> int:
    return min(MAX_OUTPUT, max(4000, session.client.endpoint.context_tokens // 4))


def _relative(session: Session, path: str) -> str:
    """The agent names paths as its commands see them."""
    full = PurePosixPath(session.box.inside, session.task.node.cwd, path)
    return str(full.relative_to(session.box.inside)) if full.is_relative_to(session.box.inside) else path


def _readable(session: Session, path: str) -> tuple[Path, str]:
    ledger = session.ledger_mount.inside
    if PurePosixPath(path).is_relative_to(ledger):
        return session.ledger, str(PurePosixPath(path).relative_to(ledger))
    return session.box.root, _relative(session, path)


def _run(session: Session, run: Callable[..., Ran], line: str, **options: Any) -> Ran:
    options = {"cwd": session.task.node.cwd, "mounts": [session.ledger_mount]} | options
    return session.client.deadline.run(lambda halt: run(line, stop=halt, **options))


def _look(session: Session, line: str, path: str, **values: str) -> str:
    """Searches run in the sandbox, where a slow pattern can be killed and a link leads nowhere."""
    root, place = _readable(session, path)
    files.locate(root, place)
    # Git looks only below the folder that it runs in, and the paths that it prints must work in `read`.
    if root == session.ledger:
        start = str(session.ledger_mount.inside)
    else:
        start = str(PurePosixPath(session.box.inside, session.task.node.cwd))
        place = posixpath.relpath(PurePosixPath(session.box.inside, place), start)
    env = {"START": start, "PLACE": place, **values}
    ran = _run(
        session, session.commands.box.run, f'cd "$START" && {{ {line}; }}', env=env, timeout=_SEARCH_SECONDS, writes=()
    )
    if ran.timed_out or (ran.stderr and not ran.stdout):
        raise ToolError(ran.stderr.strip() or "That took too long. Narrow the path or simplify the pattern.")
    return "\n".join(clip_middle(line, 400) for line in session.redact(ran.stdout).splitlines())


def _last_lines(output: str) -> str:
    """When the whole suite passes, only its totals are news."""
    lines = output.rstrip().split("\n")
    if len(lines) <= 2 * _PASSING_LINES:
        return output
    note = f"[{len(lines) - _PASSING_LINES:,} lines left out, since the tests passed. Add `| cat` to see all.]"
    return "\n".join([note, *lines[-_PASSING_LINES:]])


def _check_complete(text: str, before: str) -> None:
    """`read` hides secrets and the middle of very long lines. Writing back what it showed would lose them."""
    for mark in (MASK, "characters left out ...]"):
        if text.count(mark) > before.count(mark):
            raise CannotChange(f"has parts that `read` showed only as `{mark}`, and they would be lost. Use `edit`.")


ALL_TOOLS = [_tool(use.__name__.lower(), use) for use in _USES]
