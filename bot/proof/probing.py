"""Runs a command in a box, with the probes that make test runners report, and gathers what they wrote."""

import json
import os
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from bot.errors import StepError
from bot.git.deleting import delete
from bot.proof import reports
from bot.proof.results import Observation
from bot.proof.wording import tail
from bot.sandbox import files
from bot.sandbox.box import Box, Mount

PROBES = Path(__file__).parent / "probes"
MOST_REPORTS = 10_000
MOST_BYTES = 128 * 2**20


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
    left = MOST_BYTES
    for number, name in enumerate(sorted(names)[: MOST_REPORTS + 1]):
        try:
            data = files.read(root, name) if left > 0 and number < MOST_REPORTS else b""
        except StepError:
            data = b""
        left -= len(data)
        yield name, data
