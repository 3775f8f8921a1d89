"""Runs the tests of a tree in a fresh checkout, with probes that make the test runner report each test."""

import hashlib
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec
from pydantic import TypeAdapter, ValidationError

from bot.config.model import Config
from bot.disk import delete
from bot.errors import StepError
from bot.git.repository import Repository
from bot.proof import reports
from bot.proof.results import SETUP, Case, Observation
from bot.proof.wording import tail
from bot.sandbox import files
from bot.sandbox.box import Box, Mount
from bot.sandbox.environment import Environment

MAX_CACHED = 200
FAILURE_TTL = 3600  # seconds. A failure may be the machine's fault, such as a database that was down.
_FEW_FILES = 50
_SETTINGS = {"test", "setup", "test_timeout", "test_reports", "env", "services", "sandbox", "grants"}
_OBSERVATION = TypeAdapter(Observation)


class ResultCache:
    """Observations on disk, by what was run, on which tree and with which settings."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder = folder
        self._settings = config.model_dump_json(include=_SETTINGS)
        self._locks: dict[Path, threading.Lock] = {}

    def recall(
        self, key: object, observe: Callable[[], Observation], keep: Callable[[Observation], bool]
    ) -> Observation:
        path = self._folder / hashlib.sha256(ascii((self._settings, key)).encode()).hexdigest()
        with self._locks.setdefault(path, threading.Lock()):  # runs that share a base test it once
            with suppress(OSError, ValidationError):
                known = _OBSERVATION.validate_json(path.read_bytes())
                if known.ok or (keep(known) and time.time() - path.stat().st_mtime < FAILURE_TTL):
                    return known
            seen = observe()
            if seen.ok or keep(seen):
                self._store(path, seen)
            return seen

    def _store(self, path: Path, seen: Observation) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_OBSERVATION.dump_json(seen))
        with suppress(FileNotFoundError):  # another run is tidying too
            for old in sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-MAX_CACHED]:
                old.unlink()


@dataclass(frozen=True)
class Runner:
    repo: Repository
    config: Config
    environment: Environment
    base: str  # whose `setup` every checkout starts from
    stop: threading.Event | None

    def check(self, revision: str, line: str) -> Observation:
        return self._observe(revision, lambda probing: probing.plain(line))

    def tests(self, revision: str, only: Collection[str] | None = None, go_on: bool = True) -> Observation:
        """`only` is a request: runners that cannot take it run everything. Without `go_on`, failures end a chain."""
        line, junit = self.config.test or "", self.config.test_reports
        if junit:
            return self._observe(revision, lambda probing: probing.with_junit(line, junit))
        return self._observe(revision, lambda probing: probing.probed(line, only, go_on))

    def _observe(self, revision: str, run: "Callable[[Probing], Observation]") -> Observation:
        """A `setup` that fails on the base stops the run. On any other tree it is that tree's failure."""
        try:
            with self.environment.checkout(revision, self.base, self.stop) as checkout:
                seen = run(Probing(checkout.box, self.config.test_timeout, self.stop))
                return replace(seen, rewrote=checkout.workspace.vacate())
        except StepError as error:
            if error.code != "setup_failed" or revision == self.base:
                raise
            return Observation(1, str(error), runners=SETUP)

    def without_flakes(self, revision: str, run: Observation, suspects: Collection[Case]) -> Observation:
        """`run`, once its flaky failures have been found out by running them again."""
        if run.timed_out or run.unfinished:
            return run
        if not run.runners and run.code:
            again = self.tests(revision)
            return replace(again, flaky=("the test command",)) if again.ok else run
        if not (failed := [case for case in suspects if case.outcome == "failed"]):
            return run
        files = {case.file for case in failed}
        if len(files) < min(len(run.files), _FEW_FILES):
            # Alone is quick, but settles it only one way: a test that another file upsets passes alone every time.
            alone = self.tests(revision, files)
            if all(alone.outcome(case.id) == "failed" for case in failed):
                return run
        return run.after_rerun(self.tests(revision), failed)


PROBES = Path(__file__).parent / "probes"
MAX_REPORTS = 10_000
MAX_REPORT_BYTES = 128 * 2**20


class Probing:
    def __init__(self, box: Box, timeout: float, stop: threading.Event | None) -> None:
        self._box, self._timeout, self._stop = box, timeout, stop

    def plain(self, line: str, env: dict[str, str] | None = None, mounts: Collection[Mount] = ()) -> Observation:
        ran = self._box.run(line, timeout=self._timeout, env=env or {}, mounts=list(mounts), stop=self._stop)
        if self._stop and self._stop.is_set():
            raise StepError("stopped", "The tests were stopped before they ended.")
        output = "\n".join(filter(None, (tail(ran.stdout, 2500), tail(ran.stderr, 2500), *ran.denied[:3])))
        return Observation(ran.code, output, ran.timed_out)

    def probed(self, line: str, only: Collection[str] | None, go_on: bool) -> Observation:
        box = self._box
        with _folder_beside(box.home) as folder:
            env = {"AUTODEV_PROBES": box.visible(PROBES), "AUTODEV_REPORTS": box.visible(folder)}
            if go_on:
                env["AUTODEV_GO_ON"] = "1"
            if only is not None:
                env["AUTODEV_ONLY"] = json.dumps([f"{box.inside}/{file}" for file in sorted(only)])
            mounts = Mount(PROBES, box.visible(PROBES)), Mount(folder, box.visible(folder), writable=True)
            run = self.plain(f'. "$AUTODEV_PROBES/enter.sh"\n{line}', env, mounts)
            found = _contents(folder, [path.name for path in folder.glob("*.*")])
            return self._with(run, [reports.parse(name, data.decode(errors="replace")) for name, data in found])

    def with_junit(self, line: str, pattern: str) -> Observation:
        root = self._box.root
        for name in _matches(root, pattern):  # a report that came with the commit proves nothing
            files.delete(root, name)
        run = self.plain(line)
        names = _matches(root, pattern)
        return self._with(run, [reports.junit(data for _, data in _contents(root, names))] if names else [])

    def _with(self, run: Observation, found: list[reports.Report]) -> Observation:
        runners = tuple(sorted({report.runner for report in found}))
        unfinished = tuple(sorted({report.runner for report in found if not report.finished}))
        return replace(run, runners=runners, unfinished=unfinished, cases=reports.merge(found, self._box.inside))


@contextmanager
def _folder_beside(home: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="reports-", dir=home.parent))
    try:
        yield folder
    finally:
        delete(folder)


def _matches(root: Path, pattern: str) -> list[str]:
    """The files that a glob names. `os.walk` enters no link, as `Path.glob` would."""
    wanted = GitIgnoreSpec.from_lines([f"/{os.path.normpath(pattern)}"])
    paths = (Path(folder, name).relative_to(root) for folder, _, names in os.walk(root) for name in names)
    return [str(path) for path in paths if wanted.match_file(path)]


def _contents(root: Path, names: list[str]) -> Iterator[tuple[str, bytes]]:
    """A report that is a link, a pipe or over a limit is given as empty, and so as unfinished."""
    left = MAX_REPORT_BYTES
    for number, name in enumerate(sorted(names)[: MAX_REPORTS + 1]):
        try:
            data = files.read(root, name) if left > 0 and number < MAX_REPORTS else b""
        except StepError:
            data = b""
        left -= len(data)
        yield name, data
