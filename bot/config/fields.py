"""The types of the config's values, each with its error message."""

import re
from string import Formatter
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bot.document.shape import Filled, Text, must

TEMPLATE_FIELDS = ("title", "summary", "id", "issue")

_UNITS = {"h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _seconds(given: Any) -> Any:
    text = given.lower() if isinstance(given, str) else ""
    if not text or _AMOUNT.sub("", text):
        return given
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in _AMOUNT.findall(text))


def _is_template(text: str) -> bool:
    try:
        parts = list(Formatter().parse(text))
    except ValueError:
        return False
    return all(name in (None, *TEMPLATE_FIELDS) and not spec and not conversion for _, name, spec, conversion in parts)


Duration = Annotated[float, Field(gt=0, le=7 * 86_400), BeforeValidator(_seconds, json_schema_input_type=float | str)]
Dollars = Annotated[float, Field(ge=0)]
Port = Annotated[int, Field(ge=1, le=65_535)]
Template = Annotated[
    Filled,
    must(_is_template, "has an unknown field.", "Use {title}, {summary}, {id} and {issue}; write a brace as {{ or }}."),
]
Variable = Annotated[
    Text, must(_VARIABLE.fullmatch, "is not a variable's name.", "Use letters, digits and `_`, as in MODEL_KEY.")
]
Header = Annotated[
    Text, must(re.compile(r"[A-Za-z0-9-]+").fullmatch, "is not a header's name.", "Write it as in X-Api-Key.")
]
Value = Annotated[
    Text, BeforeValidator(lambda given: "" if given is None else given, json_schema_input_type=Text | None)
]
Url = Annotated[
    Text, must(re.compile(r"https?://[^\s/?#]+\S*").fullmatch, "is not a URL.", "Start it with https:// or http://.")
]
