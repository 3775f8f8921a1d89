"""Reading a backlog file. A bad entry is reported and holds up no other."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from bot.backlog.entry import Entry, derived_id
from bot.document.model import Document, KeyPath
from bot.document.parse import parse_with_flaws
from bot.document.report import Report, Spot
from bot.document.shape import listed, spelled
from bot.errors import Invalid, Problem
from bot.graph.order import cycles, drawn

KEYS = {field.alias or name for name, field in Entry.model_fields.items()} | Entry.model_fields.keys()
_STATUSES = {"canceled": "cancelled", "pending": "queued", "todo": "queued", "completed": "done"}


@dataclass(frozen=True)
class Backlog:
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    held: set[str] = field(default_factory=set)  # ids of bad entries: in the file, but not in `entries`
    readable: bool = True  # when it is not, an entry's absence means nothing

    @property
    def is_empty(self) -> bool:
        return not (self.entries or self.held)


def read_backlog(data: bytes | None, path: str) -> Backlog:
    try:
        document = parse_with_flaws(data or b"", path)
        at, items = entry_list(document)
    except Invalid as invalid:
        return Backlog(problems=list(invalid.problems), readable=False)
    return _Reader(document, at).read(items)


def entry_list(document: Document) -> tuple[KeyPath, list[Any]]:
    """Where a file keeps its entries, and those entries as written."""
    value = document.value
    if value is None or isinstance(value, list):
        return (), value or []
    keys = ("seeds", "requirements") if holds_seeds(document) else ("requirements", "seeds")
    key = next((key for key in keys if isinstance(value, dict) and key in value), keys[0])
    if not isinstance(value, dict) or not isinstance(value.get(key), list):
        fix = f'Write [{{"title": "..."}}], or an object with such a list under "{key}".'
        raise Invalid([Problem(document.name, "The file holds no list of entries.", fix, *document.locate((key,)))])
    if repeated := [problem for path, problem in document.flaws if path == (key,)]:
        raise Invalid(repeated)
    return (key,), value[key]


def holds_seeds(document: Document) -> bool:
    return "seed" in document.name.rpartition("/")[2]


class _Reader:
    def __init__(self, document: Document, at: KeyPath) -> None:
        self.report, self.at = Report(document), at
        self.flawed = {path[len(at)] for path, _ in document.flaws if path[: len(at)] == at and path != at}
        self.entries: dict[str, Entry] = {}
        self.indexes: dict[str, int] = {}  # of every id, also the held ones
        self.misspelled: dict[str, str | None] = {}

    def read(self, items: list[Any]) -> Backlog:
        for index, given in enumerate(items):
            self._add(index, given)
        self._check_needs()
        held = self.indexes.keys() - self.entries.keys()
        return Backlog(list(self.entries.values()), self.report.problems, held)

    def _add(self, index: int, given: Any) -> None:
        name = id_of(given)
        entry = None if index in self.flawed else self._entry(index, name, given)
        if name in self.indexes:
            fix = "Give this one an `id` of its own."
            self._spot(index, name).at("id").error(f"entry {self.indexes[name] + 1} has the same id.", fix)
        elif name:
            self.indexes[name] = index
            if entry and self._is_as_meant(entry, index):
                self.entries[name] = entry

    def _entry(self, index: int, name: str | None, given: Any) -> Entry | None:
        if not isinstance(given, dict):
            self._spot(index, name).error("it is not an object.", 'Write it as {"title": "..."}.')
            return None
        if name and given.get("id") != name:
            given = given | {"id": name}
        with suppress(ValidationError):
            entry = Entry.model_validate(given)
            if entry.title.strip() and entry.graph != "" and all(entry.needs):
                return entry
        return self._spot(index, name).validate(Entry, _normalized(given))

    def _is_as_meant(self, entry: Entry, index: int) -> bool:
        """Unknown keys are the user's own, but ignoring `Status` would redo finished work."""
        if entry.ended:
            return True
        if entry.status in ("ready", "claimed") and not holds_seeds(self.report.document):
            fix = "To have it worked on, write `queued`."
            self._spot(index, entry.id).at("status").warn(f"`{entry.status}` is a status of seeds.", fix)
        sound = True
        for key in entry.model_extra or ():
            if key not in self.misspelled:
                self.misspelled[key] = self.report.nearest(key.strip(), sorted(KEYS), cutoff=0.82)
            if known := self.misspelled[key]:
                spot, same = self._spot(index, entry.id).at(key), known.lower() == key.strip().lower()
                (spot.error if same else spot.warn)(f"`{key}` is not a field.", f"Did you mean `{known}`?")
                sound &= not same
        return sound

    def _check_needs(self) -> None:
        needs = {name: entry.needs for name, entry in self.entries.items() if entry.needs and not entry.ended}
        faulty: set[str] = set()
        for name, needed in needs.items():
            for position, other in enumerate(needed):
                spot = self._spot(self.indexes[name], name).at("needs", position)
                if other not in self.indexes:
                    spot.unknown("entry with the id", other, self.indexes)
                    faulty.add(name)
                elif other in self.entries and (status := self.entries[other].status) in ("cancelled", "rejected"):
                    spot.warn(f"it waits for `{other}`, which is {status}.", "Remove that need.")
        for cycle in cycles(needs):
            spot = self._spot(self.indexes[cycle[0]], cycle[0]).at("needs")
            spot.error(f"`needs` form a cycle: {drawn(cycle)}.", "Remove one of these needs.")
            faulty.update(cycle)
        for name in faulty:
            del self.entries[name]

    def _spot(self, index: int, name: str | None) -> Spot:
        return Spot(self.report, (*self.at, index), f'entry {index + 1} ("{name}")' if name else f"entry {index + 1}")


def id_of(given: Any) -> str | None:
    """The id that an entry gives or implies, however wrong the rest of it is."""
    if not isinstance(given, dict):
        return None
    name = given.get("id")
    if type(name) is int:
        return str(name)
    if isinstance(name, str) and name.strip():
        return name.strip()
    title = spelled(given.get("title"))
    return derived_id(title) if _is_blank(name) and isinstance(title, str) and title.strip() else None


def _normalized(given: dict[str, Any]) -> dict[str, Any]:
    """An entry as its author meant it: empty fields are absent, one value is a list, and a number is text."""
    fields = {key: value for key, value in given.items() if key not in KEYS or not _is_blank(value)}
    for key in fields.keys() & {"acceptance", "tags", "needs"}:
        if isinstance(items := listed(fields[key]), list):
            fields[key] = [spelled(item) for item in items if not _is_blank(item)]
    for key in fields.keys() & {"title", "body", "risk"}:
        fields[key] = spelled(fields[key])
    for key in fields.keys() & {"status", "source"}:
        if isinstance(fields[key], str):
            word = "_".join(fields[key].lower().replace("-", " ").split())
            fields[key] = _STATUSES.get(word, word) if key == "status" else word
    if isinstance(lines := fields.get("body"), list) and all(isinstance(line, str) for line in lines):
        fields["body"] = "\n".join(lines)
    return fields


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
