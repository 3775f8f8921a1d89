"""The GraphQL documents in `queries/`, each put together with the fragments that it uses."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files


def _source(name: str) -> str:
    text = files("bot.forge.github").joinpath("queries", f"{name}.graphql").read_text(encoding="utf-8")
    return re.sub(r"(?m)^\s*#.*\n", "", text)


@cache
def document(name: str) -> str:
    """GitHub refuses a document with a fragment that nothing uses."""
    spare = {match[1]: match[0] for match in re.finditer(r"(?ms)^fragment (\w+) .*?^}\n", _source("fragments"))}
    parts = [_source(name)]
    for part in parts:  # grows as fragments use fragments
        parts.extend(spare.pop(used) for used in re.findall(r"\.\.\.(\w+)", part) if used in spare)
    return "\n".join(parts)


def look_document(pulls: Iterable[int]) -> str:
    """GraphQL cannot select by a list of numbers, so each pull request is a field of its own."""
    field = "pull{0:d}: pullRequest(number: {0:d})"
    return document("look").replace(field.format(0), " { ...Pull }\n    ".join(map(field.format, pulls)))
