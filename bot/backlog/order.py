"""What comes next."""

from collections.abc import Callable, Iterable, Sequence

from bot.backlog.entry import Entry


def queue(entries: Sequence[Entry], is_done: Callable[[str], bool]) -> list[Entry]:
    """Pending entries whose needs are met. `is_done` knows of merges that the file has not caught up with."""
    recorded = {entry.id for entry in entries if entry.status == "done"}
    pending = (entry for entry in entries if entry.pending and not is_done(entry.id))
    free = (entry for entry in pending if all(name in recorded or is_done(name) for name in entry.needs))
    return sorted(free, key=place)


def place(entry: Entry) -> tuple[bool, int]:
    return entry.source != "user", entry.priority


def ready_seeds(entries: Iterable[Entry]) -> list[Entry]:
    return sorted((entry for entry in entries if entry.ready), key=lambda entry: entry.priority)
