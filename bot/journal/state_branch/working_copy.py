"""The store's folder as a working copy of the state branch."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from bot import disk
from bot.disk import delete
from bot.journal.state_branch.layout import INDEX, LIVE, README, STATE, run_folder, run_of
from bot.journal.store import EVENTS, SUMMARY

_LIVE_FILES = (EVENTS, SUMMARY)  # all that a tick downloads of an unfinished run
_FRONT_PAGE = "README.md"


class WorkingCopy:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._manifest = root / "local" / "mirrored.json"  # tells a file deleted on the branch from one never mark_sent
        self.runs: set[str] = set()  # every run on the branch
        self.open: set[str] = set()  # those that are under `live/`

    def update(self, live: Mapping[str, bytes], unsaved: Collection[str]) -> None:
        """Make the folder match the branch's `live/`, and undo what was left unsaved. Runs that it lacks stay."""
        files = {path.removeprefix(f"{STATE}/"): data for path, data in live.items() if path.startswith(f"{STATE}/")}
        self.runs = set(live.get(INDEX, b"").decode(errors="replace").split())
        self.open = {name for path in files if (name := run_of(path))}
        for name in self.open:
            if disk.read(self._root / "runs" / name / EVENTS) != files.get(f"runs/{name}/{EVENTS}"):
                delete(self._root / "runs" / name / _FRONT_PAGE)  # the ledger here is out of date
        self.put(files, unsaved)
        shared = {path for path in (*self._mirrored(), *unsaved) if not run_of(path)}
        markers = {f"open/{marker.name}" for marker in self._root.glob("open/*") if marker.name in self.runs}
        for path in (shared | markers) - files.keys():
            delete(self._root / path)
        self._set_mirrored({path for path in files if not run_of(path)})

    def put(self, files: Mapping[str, bytes], undone: Collection[str] = ()) -> None:
        """Write files from the branch. Those in `undone` are from an abandoned transaction, and get no backup."""
        for name, data in files.items():
            path, parts = self._root / name, PurePosixPath(name).parts
            if ".." in parts or parts[0] == "local" or (old := disk.read(path)) == data:
                continue
            if old and path.name == EVENTS and name not in undone and not data.startswith(old):
                self._keep_unsaved_events(path, old)
            disk.replace(path, data, sync=False)  # the branch has it

    def remove_run(self, name: str) -> None:
        """Remove a run that was started and never saved."""
        delete(self._root / "runs" / name)
        delete(self._root / "open" / name)

    def all_paths(self) -> set[str]:
        """The files here that a deleted branch can be made again from."""
        return self._mirrored() | {f"runs/{name}/{EVENTS}" for name in self.runs if self._pages(name)}

    def edits(self, changed: Collection[str]) -> dict[str, bytes | None]:
        """What to write on the branch for these changed files. A run goes whole: git stores only what differs."""
        edits = {f"{LIVE}/{STATE}/{path}": disk.read(self._root / path) for path in changed if not run_of(path)}
        names = _runs_among(changed)
        for name in names:
            pages, marker = self._pages(name), disk.read(self._root / "open" / name)
            edits |= {run_folder(name): None} if _FRONT_PAGE in pages else {}  # spares downloading the old pages
            edits |= {f"{run_folder(name)}/{page}": data for page, data in pages.items()}
            edits |= {f"{LIVE}/{STATE}/open/{name}": marker, f"{LIVE}/{STATE}/runs/{name}": None}
            if marker:
                edits |= {f"{LIVE}/{STATE}/runs/{name}/{page}": pages.get(page) for page in _LIVE_FILES}
        if new := {name for name in names - self.runs if self._pages(name)}:
            edits[f"{LIVE}/{INDEX}"] = "".join(f"{name}\n" for name in sorted(self.runs | new)).encode()
        return {**edits, "README.md": README.encode()}

    def mark_sent(self, changed: Collection[str]) -> set[str]:
        """Note that the branch has these changes. Gives the runs among them."""
        names = {name for name in _runs_among(changed) if (self._root / "runs" / name / EVENTS).exists()}
        self.runs |= names
        self.open = (self.open - names) | {name for name in names if (self._root / "open" / name).exists()}
        self._set_mirrored(self._mirrored() | {path for path in changed if not run_of(path)})
        return names

    def _pages(self, name: str) -> dict[str, bytes]:
        folder = self._root / "runs" / name
        paths = folder.rglob("[!.]*") if (folder / _FRONT_PAGE).exists() else map(folder.joinpath, _LIVE_FILES)
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}

    def _keep_unsaved_events(self, path: Path, events: bytes) -> None:
        """Back up a journal that has events which the branch never got, for a person to read."""
        name = f"{path.parent.name}-{hashlib.sha256(events).hexdigest()[:8]}.jsonl"
        disk.replace(self._root / "local" / "unsaved" / name, events)

    def _mirrored(self) -> set[str]:
        return set(json.loads(disk.read(self._manifest) or b"[]"))

    def _set_mirrored(self, paths: set[str]) -> None:
        if paths != self._mirrored():
            disk.replace(self._manifest, json.dumps(sorted(paths)).encode())


def _runs_among(paths: Collection[str]) -> set[str]:
    return {name for path in paths if (name := run_of(path))}
