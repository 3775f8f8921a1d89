"""Passes the results of whole test suites from one job in Actions to a later one, which then need not test its base.

They travel beside the parcel, and `control.json` says which lease has which. They stand in only for a base's run.
"""

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from bot import disk
from bot.errors import AutodevError
from bot.loop.loop_state import Control, read_control
from bot.loop.project import Project

MAX_LISTED = 50  # in control.json
MAX_SENT = 3  # by one job: its base's, and those of its last two proofs
MAX_BYTES = 16 << 20  # of one result, which is enough for 100,000 tests

_FOLDER = "results"
_NAME = re.compile(r"suite-[0-9a-f]{64}")  # as `ResultCache` names them


def send_results(project: Project, parcel_folder: Path) -> None:
    """Puts the latest that this job has observed or borrowed beside its parcel."""
    results = sorted(_results_in(project.local / "proofs"), key=lambda file: file.stat().st_mtime)
    for file in results[-MAX_SENT:]:
        (parcel_folder / _FOLDER).mkdir(exist_ok=True)
        shutil.copyfile(file, parcel_folder / _FOLDER / file.name)


def results_sent(parcel_folder: Path) -> tuple[str, ...]:
    return tuple(sorted(file.name for file in _results_in(parcel_folder / _FOLDER)))[:MAX_SENT]


def note_results(control: Control, names: tuple[str, ...], nonce: str) -> None:
    older = [(name, holder) for name, holder in control.results.items() if name not in names]
    control.results = dict([*older, *((name, nonce) for name in names)][-MAX_LISTED:])


def borrow_result(project: Project, name: str) -> bytes | None:
    """None if no job has it, or GitHub does not give it. Then the tests are run."""
    with suppress(AutodevError), tempfile.TemporaryDirectory() as folder:
        nonce = read_control(project.store).results.get(name)
        if nonce and project.forge.jobs.parcel(nonce, Path(folder)):
            return disk.read(Path(folder, _FOLDER, name))
    return None


def _results_in(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*") if _NAME.fullmatch(file.name) and file.stat().st_size <= MAX_BYTES]
