"""Runs a command in a box, with probes that make its test runners report each test."""

import json
import os
import re
import shlex
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pathspec import GitIgnoreSpec

from bot.disk import delete
from bot.errors import StepError
from bot.proof import reports
from bot.proof.results import Observation, without_parameters
from bot.sandbox import files
from bot.sandbox.box import Box, Mount
from bot.sandbox.hosts import Access
from bot.text import tail

PROBES = Path(__file__).parent / "probes"
MAX_REPORTS = 10_000
MAX_REPORT_BYTES = 128 * 2**20
_MAX_TAP_BYTES = 32 * 2**20
_MAX_ARGUMENT = 50_000  # characters. A longer choice of tests may not fit on a command line, so all are run.

OnFailure = Literal["continue", "exit", "stop"]


def run_command(
    box: Box, command: str, timeout: float, stop: threading.Event | None = None, env: Mapping[str, str] = {}
) -> Observation:
    """Runs the command with no probes. As in Actions, it ends at its first failing line."""
    return _run(box, f"set -e\n{command}", timeout, stop, env)[0]


def run_tests(
    box: Box,
    command: str,
    timeout: float,
    *,
    only: Collection[str] | None = None,
    on_failure: OnFailure = "continue",
    tests_only: bool = False,
    junit: str | None = None,
    env: Mapping[str, str] = {},
    stop: threading.Event | None = None,
) -> Observation:
    """Runs a test command and returns the result of each test.

    `only` holds the ids of tests or of their files. It is a request: a runner that cannot choose runs more.
    `on_failure` says what a runner does about a failing test: `continue` with the command's next step, `exit` with its
    own code, or `stop` at once. With `tests_only`, which `only` implies, coverage thresholds and linters do not count.
    `junit` is a glob of the reports that the command writes. Then no probes are used.
    """
    if junit:
        for name in _matches(box.root, junit):  # a report that came with the commit proves nothing
            files.delete(box.root, name)
        run = run_command(box, command, timeout, stop, env)
        names = _matches(box.root, junit)
        return _with_reports(run, [reports.junit(text for _, text in _read(box.root, names))] if names else [], box)

    with probes_for(box) as probes:
        probes.request(only, on_failure, tests_only)
        return probes.run(command, timeout, stop, env)


@dataclass(frozen=True)
class Probes:
    """A copy of the probes. They find the request and the reports beside themselves, so they need no variable."""

    box: Box
    folder: Path

    def request(
        self, only: Collection[str] | None, on_failure: OnFailure, tests_only: bool, repeat: bool = False
    ) -> None:
        _write_request(self.folder, self.box.inside, _by_file(only), on_failure, tests_only or only is not None, repeat)

    def run(
        self, command: str, timeout: float, stop: threading.Event | None, env: Mapping[str, str] = {}
    ) -> Observation:
        (self.folder / "command.sh").write_text(command)
        inside = self.box.visible(self.folder)
        mounts = [Mount(self.folder, inside, writable=True)]
        access = self.box.access_for(command)  # Maven and Gradle fetch plugins while they test
        line = f"bash {shlex.quote(inside)}/run.sh"
        return self.with_reports(*_run(self.box, line, timeout, stop, env, mounts, access))

    def with_reports(self, run: Observation, stdout: str = "") -> Observation:
        written = _read(self.folder, self._report_names())
        found = [reports.parse(name.removeprefix("reports/"), data) for name, data in written]
        if not found and (tap := reports.tap(stdout)):
            found = [tap]
        return _with_reports(run, found, self.box)

    def forget_reports(self) -> None:
        for name in self._report_names():
            files.delete(self.folder, name)

    def _report_names(self) -> list[str]:
        return [f"reports/{path.name}" for path in self.folder.glob("reports/*")]


def _run(
    box: Box,
    line: str,
    timeout: float,
    stop: threading.Event | None,
    env: Mapping[str, str],
    mounts: Sequence[Mount] = (),
    access: Access | None = None,
) -> tuple[Observation, str]:
    """What was seen, and all of the standard output."""
    ran = box.run(line, timeout=timeout, env=env, mounts=mounts, stop=stop, limit=_MAX_TAP_BYTES, access=access)
    if stop and stop.is_set():
        raise StepError("stopped", "The tests were stopped before they ended.")
    output = "\n".join(filter(None, (tail(ran.stdout, 2500), tail(ran.stderr, 2500), *ran.denied[:3])))
    return Observation(ran.code, output, ran.timed_out, seconds=ran.seconds, denied=ran.denied[:3]), ran.stdout


def _with_reports(run: Observation, found: list[reports.Report], box: Box) -> Observation:
    runners = tuple(sorted({report.runner for report in found}))
    unfinished = tuple(sorted({report.runner for report in found if not report.finished}))
    return replace(run, runners=runners, unfinished=unfinished, cases=reports.merge(found, box.inside))


@contextmanager
def probes_for(box: Box) -> Iterator[Probes]:
    folder = Path(tempfile.mkdtemp(prefix="probes-", dir=box.home.parent))
    try:
        shutil.copytree(PROBES, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        (folder / "reports").mkdir()
        yield Probes(box, folder)
    finally:
        delete(folder)


def _by_file(only: Collection[str] | None) -> dict[str, list[str] | None]:
    """The chosen tests' names in each file, or None for the whole file. Empty if all tests have to run."""
    chosen: dict[str, list[str] | None] = {}
    for test in sorted(only or ()):
        file, _, name = test.partition("::")
        if not name:
            chosen[file] = None
        elif (names := chosen.setdefault(file, [])) is not None:
            names.append(without_parameters(name))
    return chosen


def _write_request(
    folder: Path,
    root: str,
    chosen: Mapping[str, list[str] | None],
    on_failure: OnFailure,
    tests_only: bool,
    repeat: bool,
) -> None:
    """probes/run.sh explains the request. Each runner gets the choice of tests in the form that it takes."""
    whole_files = None in chosen.values()
    names = [] if whole_files else sorted({name for names in chosen.values() for name in names or ()})
    request = {
        "only": {f"{root}/{file}": names for file, names in chosen.items()} or None,
        "on_failure": on_failure,
        "tests_only": tests_only,
        "repeat": repeat,
        "root": root,
        "title_pattern": _if_it_fits("|".join(map(_title_pattern, names))),
    }
    variables = {
        "on_failure": on_failure,
        "tests_only": "1" if tests_only else "",
        "only_files": _if_it_fits("\n".join(chosen)),
        "go_pattern": _words_of(names, r"(\w+)(?:/.*)?", "^{}$", "|"),
        "cargo_names": _words_of(names, r"(?:\w+::)*(\w+)", "{}", " "),
        "cargo_targets": _cargo_targets(chosen),
        "java_classes": _words_of(chosen, r"([\w.]+)(?:\$[\w$]+)?", "{}*", ","),
    }
    files.write(folder, "request.json", json.dumps(request))
    files.write(folder, "request.sh", "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items()))


def _cargo_targets(chosen: Mapping[str, list[str] | None]) -> str:
    """The options that keep cargo from building the test programs and doctests that are not chosen."""
    options = set()
    for file, names in chosen.items():
        if program := re.fullmatch(r"(?:.*/)?tests/([\w-]+)(?:/main)?\.rs", file):
            options.add(f"--test {program[1]}")
        elif names is None or not file.endswith(".rs") or any(name.startswith("doctest") for name in names):
            return ""
        else:
            options.add("--lib" if file.endswith("src/lib.rs") else "--tests")
    return " ".join(sorted(options))


def _title_pattern(name: str) -> str:
    """Jest and vitest match a pattern against the titles of a test and its suites, joined with spaces."""
    titles = (re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", title) for title in name.split(" > "))
    return "(?: > | )".join(titles) + "$"


def _words_of(names: Collection[str], shape: str, form: str, separator: str) -> str:
    """The first group of `shape` in each name, put into `form`. Empty unless every name has that shape."""
    found = [re.fullmatch(shape, name) for name in names]
    words = sorted({form.format(match[1]) for match in found if match})
    return _if_it_fits(separator.join(words)) if all(found) else ""


def _if_it_fits(argument: str) -> str:
    return argument if len(argument) <= _MAX_ARGUMENT else ""


def _matches(root: Path, pattern: str) -> list[str]:
    """The files that a glob names. `os.walk` enters no link, as `Path.glob` would."""
    wanted = GitIgnoreSpec.from_lines([f"/{os.path.normpath(pattern)}"])
    paths = (Path(folder, name).relative_to(root) for folder, _, names in os.walk(root) for name in names)
    return [str(path) for path in paths if wanted.match_file(path)]


def _read(root: Path, names: list[str]) -> Iterator[tuple[str, bytes]]:
    """Each report's bytes. One that is a link, a pipe or over a limit is given as empty, and so as unfinished."""
    left = MAX_REPORT_BYTES
    for number, name in enumerate(sorted(names)[: MAX_REPORTS + 1]):
        try:
            data = files.read(root, name) if left > 0 and number < MAX_REPORTS else b""
        except StepError:
            data = b""
        left -= len(data)
        yield name, data
