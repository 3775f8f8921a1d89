"""Finds commits that make fair tasks, and judges a change by such a commit's own tests."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.config.model import Config
from bot.errors import StepError
from bot.git.repository import Repository
from bot.graph.model import Frozen
from bot.loop.work.context import Tools
from bot.proof.paths import PathKinds, protected
from bot.proof.results import Observation
from bot.proof.runner import Runner
from bot.text import paragraphs, some

MAX_COMMITS = 300  # that are looked at
MAX_LINES = 400  # of code that one task changes
_MIN_WORDS = 3
_TRAILER = re.compile(r"^[\w-]+-(by|id): .*\n?", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_WHOLE_COMMAND = "the test command"  # stands for the tests, where the runner names none


class EvalTask(Frozen):
    commit: str
    parent: str
    title: str
    body: str
    must_pass: tuple[str, ...]  # every test that passes with the real commit
    failed_before: int  # how many of those fail without its code


@dataclass(frozen=True)
class Unfair:
    why: str


def candidates(repo: Repository, tip: str, config: Config) -> Iterator[str]:
    """Recent commits with a message to work from, that changed both tests and a modest amount of code."""
    log = repo.git.text("rev-list", "--no-merges", "--min-parents=1", f"--max-count={MAX_COMMITS}", tip, "--")
    for commit in log.split():
        (parent,) = repo.parents(commit)
        message = _message(repo, commit)
        if len(message.split()) < _MIN_WORDS or message.startswith("Revert "):
            continue
        kinds, changes = _kinds(repo, parent, config), repo.changes(parent, commit)
        code = [each for each in changes if not (kinds.is_test(each.path) or kinds.is_doc(each.path))]
        has_tests = any(kinds.holds_tests(each.path) for each in changes)
        modest = 0 < sum(each.added + each.removed for each in code) <= MAX_LINES
        if has_tests and modest and not protected(config, (each.path for each in code), ()):
            yield commit


def examine(tools: Tools, commit: str) -> EvalTask | Unfair:
    """A task is fair if its parent can be worked on, and its tests pass with its code and fail without."""
    repo = tools.repo
    (parent,) = repo.parents(commit)
    runner = Runner(repo, tools.config, tools.environment, parent, None)
    try:
        tools.prover.baseline(parent)
        must_pass = _passing(runner.tests(commit))
        failing = _failing(runner, with_real_tests(repo, tools.config, parent, commit), must_pass)
    except StepError as error:
        if error.code not in ("red_base", "setup_failed"):
            raise
        return Unfair(f"Its parent cannot be tested as the config says. {str(error).splitlines()[0]}")
    if not failing:
        return Unfair("None of its tests fails on the old code and passes on the new.")
    title, _, body = _message(repo, commit).partition("\n")
    names = _new_names(repo, tools.config, commit)
    body = paragraphs(body.strip(), f"The tests expect these new names: {', '.join(names)}." if names else "")
    return EvalTask(
        commit=commit, parent=parent, title=title, body=body, must_pass=must_pass, failed_before=len(failing)
    )


def judge(tools: Tools, task: EvalTask, change: str) -> str | None:
    """What is wrong with a change, by the real commit's tests. None if it passes them all."""
    runner = Runner(tools.repo, tools.config, tools.environment, task.parent, None)
    failing = _failing(runner, with_real_tests(tools.repo, tools.config, change, task.commit), task.must_pass)
    return f"Not passing: {some(failing)}." if failing else None


def with_real_tests(repo: Repository, config: Config, code: str, commit: str) -> str:
    """The tree of `code`, with every test and every file that runs tests as the real commit has it."""
    kinds = _kinds(repo, commit, config)
    paths = {path for change in repo.changes(code, commit) for path in (change.path, change.old_path) if path}
    return repo.overlay(code, commit, [path for path in paths if kinds.is_test(path) or kinds.is_runner(path)])


def _passing(run: Observation) -> tuple[str, ...]:
    if run.timed_out or run.unfinished:
        return ()
    return tuple(case.id for case in run.passes) if run.cases else (_WHOLE_COMMAND,) * run.ok


def _failing(runner: Runner, tree: str, tests: tuple[str, ...]) -> list[str]:
    """Those of `tests` that do not pass on this tree in either of two runs."""
    failing = list(tests)
    for _ in range(2):
        passing = set(_passing(runner.tests(tree))) if failing else set()
        failing = [test for test in failing if test not in passing]
    return failing


def _message(repo: Repository, commit: str) -> str:
    return _TRAILER.sub("", repo.message(commit)).strip()


def _kinds(repo: Repository, commit: str, config: Config) -> PathKinds:
    return PathKinds(config, lambda path: (repo.read(commit, path) or b"").decode(errors="replace"))


def _new_names(repo: Repository, config: Config, commit: str) -> list[str]:
    """Words that the commit brought into both its code and its tests, and that its message lacks."""
    (parent,) = repo.parents(commit)
    kinds = _kinds(repo, parent, config)
    words: dict[bool, set[str]] = {True: set(), False: set()}  # of tests, and of code
    for change in repo.changes(parent, commit):
        if not (change.binary or kinds.is_doc(change.path)):
            text = (repo.read(commit, change.path) or b"").decode(errors="replace")
            words[kinds.is_test(change.path)].update(_WORD.findall(text))
    shared = (words[True] & words[False]) - set(_WORD.findall(repo.message(commit)))
    if not shared:
        return []
    found = repo.git.attempt("grep", "-hoIwF", "-f", "-", parent, "--", stdin="\n".join(shared).encode())
    return sorted(shared - set(os.fsdecode(found.out).split()))[:20]
