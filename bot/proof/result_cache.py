"""Keeps what was observed on a tree, so that the same tests do not run twice."""

import hashlib
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bot import disk
from bot.config.model import Config
from bot.proof.probing import PROBES
from bot.proof.results import Observation

MAX_CACHED = 200
FAILURE_TTL = 3600  # seconds. A failure may be the machine's fault, such as a database that was down.
_SETTINGS = {"test", "setup", "test_timeout", "test_reports", "env", "services", "sandbox", "grants"}
_OBSERVATION = TypeAdapter(Observation)

Key = str | tuple[object, ...]  # a tree, for its whole suite, or else all that tells one run from another
Borrow = Callable[[str], bytes | None]  # gives the result of that name, if another machine has it


class ResultCache:
    """Observations on disk, by what was run, on which tree, with which settings and which probes."""

    def __init__(self, folder: Path, config: Config, sandboxed: bool, borrow: Borrow | None = None) -> None:
        self._folder, self._borrow = folder, borrow
        self.fresh: set[Key] = set()  # observed by this process
        self._settings = config.model_dump_json(include=_SETTINGS), sandboxed
        self._locks: dict[Path, threading.Lock] = {}

    def recall(
        self,
        key: Key,
        observe: Callable[[], Observation],
        keep: Callable[[Observation], bool],
        still_fails: Callable[[Observation], bool] = lambda _: False,
    ) -> Observation:
        """The cached result, or else a new one.

        A result with failures is cached only if `keep` says so, and outlasts FAILURE_TTL only if `still_fails` does.
        """
        path = self._path(key)
        with self._locks.setdefault(path, threading.Lock()):  # runs that share a base test it once
            with suppress(OSError, ValidationError):
                known = _OBSERVATION.validate_json(path.read_bytes())
                if known.ok or (keep(known) and time.time() - path.stat().st_mtime < FAILURE_TTL):
                    return known
                if keep(known) and still_fails(known):
                    path.touch()
                    return known
            seen = observe()
            self.fresh.add(key)
            if seen.ok or keep(seen):
                self.store(key, seen)
            return seen

    def borrow(self, tree: str) -> None:
        """Takes in another machine's result of a tree's suite. It counts as old, so its failures are checked again."""
        path = self._path(tree)
        if self._borrow and not path.exists() and (data := self._borrow(path.name)):
            disk.replace(path, data, sync=False)
            os.utime(path, (0, 0))

    def forget(self, key: Key) -> None:
        self._path(key).unlink(missing_ok=True)
        self._borrow = None  # or the same result would come back

    def _path(self, key: Key) -> Path:
        digest = hashlib.sha256(ascii((self._settings, self._probes, key)).encode()).hexdigest()
        return self._folder / (f"suite-{digest}" if isinstance(key, str) else digest)

    @cached_property
    def _probes(self) -> str:
        """Other probes may name the same tests differently."""
        sources = sorted(path for path in PROBES.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

    def store(self, key: Key, seen: Observation) -> None:
        disk.replace(self._path(key), _OBSERVATION.dump_json(seen), sync=False)
        with suppress(FileNotFoundError):  # another run is tidying too
            for old in sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-MAX_CACHED]:
                old.unlink()
