"""Where the local forge keeps its pull requests. Each is a small JSON file."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from bot import disk
from bot.forge.protocol import ForgeRefused


@dataclass
class Record:
    number: int
    branch: str
    target: str
    title: str
    body: str
    head: str  # as last seen; empty for a question with no branch
    base: str  # the target's tip at the opening
    state: Literal["open", "closed", "merged"] = "open"
    closed_by_us: bool = False
    landed: str | None = None
    merging: str | None = None  # noted before the target moves, so that a merge is known as ours after a crash
    reviews: list[dict[str, Any]] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)  # the bot's, by key, oldest first


class Records:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def load(self, number: int) -> Record:
        if not (fields := self.read(number, None)):
            raise ForgeRefused(f"Pull request {number} is missing from {self._folder}. Cancel its run.")
        return Record(**fields)

    def save(self, record: Record) -> None:
        self.write(record.number, asdict(record))

    def path(self, name: str | int) -> Path:
        return self._folder / f"{name}.json"

    def read(self, name: str | int, default: Any) -> Any:
        try:
            return json.loads(self.path(name).read_bytes())
        except FileNotFoundError:
            return default
        except ValueError as error:
            raise ForgeRefused(f"{self.path(name)} is damaged: {error}. Repair or delete it.") from error

    def write(self, name: str | int, value: object) -> None:
        disk.replace(self.path(name), json.dumps(value, indent=2).encode(), sync=False)
