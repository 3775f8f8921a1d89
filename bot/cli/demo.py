"""`demo`."""

import shlex
import sys
import tempfile
from pathlib import Path

import click

from bot.cli.options import chosen
from bot.cli.progress import Progress
from bot.cli.run import follow
from bot.cli.show import show_review
from bot.cli.terminal import command, say, who
from bot.config.model import Config
from bot.demo.sample import ANSWERS, DOCS_ONLY, FIRST, make_sample
from bot.errors import StepError
from bot.loop import run_commands
from bot.loop.project import Project
from bot.loop.run_locally import run_locally
from bot.loop.run_view import view_of
from bot.loop.work.context import Options
from bot.sandbox.box import check_sandbox


@click.command()
@click.option("--approve", is_flag=True, envvar="APPROVE", help="Approve without asking. APPROVE=1 does the same.")
@click.option("--board", is_flag=True, help="Make runs in several states, and serve the board.")
@click.option("--model", metavar="ADAPTER:MODEL", help="Use a real model, such as anthropic:NAME or openai:NAME.")
@click.option("--base-url", metavar="URL", help="Where that model is served, if not by its provider.")
def demo(approve: bool, board: bool, model: str | None, base_url: str | None) -> int:
    """Watch the loop work on a sample repository."""
    lane = _lane(model, base_url)
    folder = Path(tempfile.mkdtemp(prefix="autodev-demo-")).resolve()
    make_sample(folder, lane, whole=board)
    project = Project.at(folder)
    say(f"The sample repository is {folder}.")
    if not lane:
        say("No model is configured, so the agents' answers are recorded ones. Git and the tests are real.", "yellow")
    options = chosen(None if lane else ANSWERS, no_sandbox=not _has_sandbox(needed=bool(lane)))
    say()
    if board:
        return _fill_board(project, options)
    _work(project, options)
    if not run_commands.questions(run := project.store.load(FIRST).run):
        return follow(project, options, FIRST)
    say()
    show_review(project, run, view_of(project, run))
    if not (approve or (sys.stdin.isatty() and click.confirm("Approve this exact commit?"))):
        fake = "" if lane else f" --fake {shlex.quote(str(ANSWERS))}" + ("" if options.sandbox else " --no-sandbox")
        say("Nothing is merged until you approve. Pass --approve (or APPROVE=1), or go on by hand:")
        say(f"  cd {shlex.quote(str(folder))}\n  {command('decide', FIRST, 'approve')}\n  autodev run{fake}")
        return 0
    run_commands.decide(project, FIRST, who(), "approve")
    code = follow(project, options, None)
    assert project.repo
    say(f"\n{project.repo.git.text('log', '--graph', '--format=%h %s')}")
    say("\nNext, in your own repository: `autodev prove` on any branch, with no key, and then `autodev init`.")
    return code


def _lane(model: str | None, base_url: str | None) -> dict[str, str] | None:
    if not model:
        return None
    adapter, _, name = model.partition(":")
    if adapter not in ("anthropic", "openai", "openai-chat", "claude-code", "codex") or not name:
        raise click.UsageError("Give --model as anthropic, openai, openai-chat, claude-code or codex, then :MODEL.")
    return {"adapter": adapter, "model": name, **({"base_url": base_url} if base_url else {})}


def _has_sandbox(*, needed: bool) -> bool:
    try:
        check_sandbox(Config())
    except StepError:
        if needed:
            raise
        say("There is no working sandbox here. The recorded demo runs without one; a real agent never would.", "yellow")
        return False
    return True


def _work(project: Project, options: Options) -> None:
    with Progress() as progress:
        run_locally(project, options, None, progress.watch)


def _fill_board(project: Project, options: Options) -> int:
    from bot.cli.board import serve

    _work(project, options)
    for run_id in (FIRST, DOCS_ONLY):
        if run_commands.questions(project.store.load(run_id).run):
            run_commands.decide(project, run_id, "demo", "approve")
    _work(project, options)
    say()
    serve(project, options, port=0)
    return 0
