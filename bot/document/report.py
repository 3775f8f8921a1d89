"""Collects a document's problems, each with its place and a fix."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from bot.document.model import Document, KeyPath
from bot.errors import Invalid, Problem

Model = TypeVar("Model", bound=BaseModel)

_MAX_COMPARISONS = 50_000  # a file full of wrong names would otherwise cost the square of its size
_KINDS = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "tuple": "a list",
    "list": "a list",
    "dict": "a mapping of keys to values",
    "model": "a mapping of keys to values",
}


class Report:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.found: list[Problem] = []
        self._comparisons = 0

    @property
    def top(self) -> "Spot":
        return Spot(self)

    @property
    def problems(self) -> list[Problem]:
        """Every problem, the document's own flaws too, in file order."""
        return in_file_order([*(problem for _, problem in self.document.flaws), *self.found])

    def raise_errors(self) -> None:
        if errors := [problem for problem in self.problems if not problem.warning]:
            raise Invalid(errors)

    def nearest(self, word: str, options: Collection[str], cutoff: float = 0.6) -> str | None:
        self._comparisons += len(options)
        if self._comparisons > _MAX_COMPARISONS:
            return None
        folded = {option.lower(): option for option in options}
        return next((folded[match] for match in get_close_matches(word[:200].lower(), folded, 1, cutoff)), None)

    def suggest(self, word: str, options: Collection[str]) -> str:
        if match := self.nearest(word, options):
            return f"Did you mean `{match}`?"
        listed = ", ".join(f"`{option}`" for option in islice(options, 24))
        return f"Choose from {listed}{', …' if len(options) > 24 else '.'}" if options else "There are none."


@dataclass(frozen=True, slots=True)
class Spot:
    """A part of a document that problems are reported against, such as one node or one entry."""

    report: Report
    path: KeyPath = ()
    subject: str = ""
    in_config: Collection[str] = ()  # keys that the file holds one level down, under `config`

    def at(self, *keys: str | int, subject: str | None = None) -> "Spot":
        inner = ("config",) if keys and keys[0] in self.in_config else ()
        return Spot(self.report, (*self.path, *inner, *keys), self.subject if subject is None else subject)

    def error(self, message: str, fix: str) -> None:
        self.report.found.append(self._problem(message, fix))

    def warn(self, message: str, fix: str) -> None:
        self.report.found.append(replace(self._problem(message, fix), warning=True))

    def unknown(self, what: str, word: str, options: Collection[str]) -> None:
        self.error(f"there is no {what} `{word}`.", self.report.suggest(word, options))

    def validate(self, model: type[Model], value: Any) -> Model | None:
        """The value as a model, or None once its problems are reported."""
        known = len(self.report.found)
        salvaged = self.salvage(model, value)
        return salvaged if len(self.report.found) == known else None

    def salvage(self, model: type[Model], value: Any) -> Model | None:
        """Like `validate`, but goes on without the keys at fault so that later checks run."""
        try:
            return model.model_validate(value)
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False)
        for error in errors:
            self.at(*error["loc"]).error(*_explain(error, model, self.report))
        at_fault = {error["loc"][0] for error in errors if error["loc"]}
        try:
            rest = {key: value[key] for key in value.keys() - at_fault} if at_fault else value
            return model.model_validate(rest)
        except ValidationError:
            return None

    def _problem(self, message: str, fix: str) -> Problem:
        document = self.report.document
        text = f"{self.subject}: {message}" if self.subject else message
        place = document.locate(self.path)
        return Problem(document.name, _printable(text[:1].upper() + text[1:]), _printable(fix), *place, path=self.path)


def in_file_order(problems: Collection[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.line or 0, problem.column or 0))


def _printable(text: str) -> str:
    """A file's own words are quoted in messages, and must not start a new line or drive a terminal."""
    short = text if len(text) <= 600 else f"{text[:300]}…{text[-300:]}"
    return short if short.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in short)


def _explain(error: ErrorDetails, model: type[BaseModel], report: Report) -> tuple[str, str]:
    """A pydantic error as a message and a fix."""
    kind, path, given = error["type"], error["loc"], error["input"]
    name = f"`{_dotted(path)}`" if path else "this"
    field = _field(model, path)
    meaning = field.description or "" if field else ""
    if kind == "extra_forbidden":
        holder = _field(model, path[:-1])
        keys = _fields(holder.annotation if holder else model)
        if given is None and " " in str(path[-1]):
            return f"unknown key {name}.", "Inside `{ }` a comma ends the text: put the whole text in quotes."
        return f"unknown key {name}.", report.suggest(str(path[-1]), keys)
    if kind == "missing":
        return f"{name} is missing.", f"Add it. {meaning}".rstrip()
    if kind == "literal_error":
        options = [option.strip("'") for option in error["ctx"]["expected"].replace(" or ", ", ").split(", ")]
        return f"{name} cannot be {_shown(given)}.", report.suggest(str(given), dict.fromkeys(options))
    if kind == "value_error":  # our validators raise ValueError(message, fix)
        message, *fix = error["ctx"]["error"].args
        return f"{name} {message}", fix[0] if fix else meaning
    if kind in ("too_short", "string_too_short"):
        return f"{name} is empty.", f"Fill it in. {meaning}".rstrip()
    if kind.endswith(("_type", "_parsing", "_number", "_float")) and (wanted := _KINDS.get(kind.split("_")[0])):
        return f"{name} must be {wanted}, not {_shown(given)}.", meaning or f"Write {wanted} there."
    return f"{name} {error['msg'].split(' ', 1)[-1]}.", meaning


def _dotted(path: KeyPath) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path if part != "[key]")
    return "".join(parts).removeprefix(".")


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return "empty" if value is None else text if len(text) <= 60 else f"{text[:60]}…"


def _field(model: type[BaseModel], path: KeyPath) -> FieldInfo | None:
    """The innermost field on a path. List indexes and a user's own keys are no fields, and are passed over."""
    found: FieldInfo | None = None
    for key in path:
        found = _fields(found.annotation if found else model).get(str(key), found)
    return found


def _fields(annotation: Any) -> dict[str, FieldInfo]:
    return {field.alias or name: field for model in _models(annotation) for name, field in model.model_fields.items()}


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
