"""Splits an issue's text into a body and acceptance criteria. An issue form writes a heading for each field."""

import re

_HEADING = re.compile(r"(?ms)^(`{3,}+).*?(?:^\1|\Z)|^#{1,6} (?P<name>[^\n]*)")  # a fence hides what looks like one
_ACCEPTANCE = re.compile(r"(?i)\W*(acceptance|done when|definition of done|how will we know)")
_ITEM = re.compile(r"(?m)^(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?")
_UNANSWERED = "_No response_"


def read_form(text: str) -> tuple[str, list[str]]:
    """The body, and what must be true afterwards."""
    headings = [match for match in _HEADING.finditer(text) if match["name"]]
    starts = [*(heading.start() for heading in headings), len(text)]
    body, acceptance = [text[: starts[0]].strip()], []
    for heading, end in zip(headings, starts[1:], strict=True):
        answer = text[heading.end() : end].strip()
        if answer == _UNANSWERED:
            continue
        if _ACCEPTANCE.match(heading["name"]):
            acceptance += _items(answer)
        else:
            body.append(text[heading.start() : end].strip())
    return "\n\n".join(filter(None, body)), acceptance


def target_in(text: str) -> str | None:
    """The branch that a line `Target branch: NAME`, or a form's field of that name, asks for."""
    found = re.search(r"(?im)^[#* ]*(?:target|base) branch[*: ]*\s+`?([^\s`]+?)`?\.? *$", text)
    return found[1] if found else None


def _items(answer: str) -> list[str]:
    items = [answer] if "```" in answer else _ITEM.split(answer) if _ITEM.search(answer) else answer.split("\n")
    return [item.strip() for item in items if item.strip()]
