"""Parsing a JSON or YAML file into a `Document`."""

from collections.abc import Mapping

from bot.document.json_text import read_json
from bot.document.model import MAX_BYTES, Document
from bot.errors import Invalid, Problem


def parse(data: bytes, name: str) -> Document:
    """Reads a `.json` file as JSON and any other as YAML. An empty file holds None."""
    document = parse_with_flaws(data, name)
    if document.flaws:
        raise Invalid(problem for _, problem in document.flaws)
    return document


def parse_with_flaws(
    data: bytes, name: str, *, as_text: bool = False, max_items: Mapping[str, int] | None = None
) -> Document:
    """Like `parse`, for callers that list a document's flaws beside problems of their own.

    For YAML, `as_text` keeps every scalar as it is spelled, and `max_items` limits the lists under some keys.
    """
    if len(data) > MAX_BYTES:
        raise Invalid([Problem(name, f"The file is larger than {MAX_BYTES >> 20} MB.", "Split or shorten it.")])
    if name.lower().endswith(".json"):
        return read_json(data, name)
    from bot.document.yaml_text import read_yaml  # reading the backlog must not pay for this import

    return read_yaml(data, name, as_text, max_items or {})
