"""Filling in the files under templates/, whose blanks are written `<<name>>`."""

import json
import re
from pathlib import Path

_FOLDER = Path(__file__).with_name("templates")
_BLANK = re.compile(r"<<(\w+)>>")
_PLAIN = re.compile(r"[A-Za-z][\w ./=+&-]*(?<! )", re.ASCII)
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")


def fill(template: str, **values: str) -> str:
    """A value of several lines takes its blank's indentation. A blank that is alone and empty takes its line away."""
    lines = []
    for line in (_FOLDER / f"{template}.yml").read_text(encoding="utf-8").splitlines():
        filled = _BLANK.sub(lambda blank: values[blank[1]].removesuffix("\n"), line)
        if filled.strip() or not line:
            first, *rest = filled.split("\n")
            margin = " " * (len(line) - len(line.lstrip()))
            lines += [first, *(margin + more for more in rest)]
    return "\n".join(lines) + "\n"


def scalar(text: str) -> str:
    """Text as YAML, in a block or in brackets."""
    if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    return single_quoted(text) if '"' in text and text.isprintable() else json.dumps(text, ensure_ascii=False)


def sequence(texts: list[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def single_quoted(text: str) -> str:
    """As both YAML and Actions' expressions write text."""
    return "'{}'".format(text.replace("'", "''"))
