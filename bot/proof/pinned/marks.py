"""Finds out which tests reach a line, by running them once with a mark before each changed statement.

A mark appends its number and the running test to a log. It is written into the source, so it works under any runner,
after any build step, and in the programs that a test starts.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from string import Template

from tree_sitter import Node

from bot.proof.pinned.breakages import Breakage
from bot.proof.pinned.nodes import BLOCKS, function_around, parse_bytes
from bot.proof.pinned.values import OTHER
from bot.proof.results import Case
from bot.proof.syntax import language_of, text_of

LOADING = -1  # in place of an offset, for the mark that a file leaves when it is loaded
_GO_IMPORTS = "".join(f'; import autodev_{name} "{name}"' for name in ("os", "runtime", "strconv", "sync"))
_NO_CHECKS = "// @ts-nocheck\n"

Insertion = tuple[int, str]


def place_for_mark(node: Node) -> int | None:
    """The offset of the innermost statement around a node. None outside functions, where code runs only once."""
    while node.parent and not (node.parent.type in BLOCKS and _is_step(node)):
        node = node.parent
    function = function_around(node)
    if function is None or node.type == "explicit_constructor_invocation":
        return None
    is_constant = function.type == "function_item" and "const" in text_of(function).partition("fn ")[0].split()
    while node.prev_sibling and node.prev_sibling.type == "attribute_item":  # or the mark would take its `#[cfg]`
        node = node.prev_sibling
    return None if is_constant else node.start_byte


def _is_step(node: Node) -> bool:
    is_label = node.type in ("switch_label", "case_clause") or (
        node.parent and node.parent.child_by_field_name("value") == node
    )
    return node.is_named and node.type != "statement_list" and not is_label


def can_mark_loading(path: str) -> bool:
    return family(path) in ("python", "javascript", "go")


def marked(path: str, data: bytes, numbers: Mapping[int, int], log: str) -> bytes:
    """The file with a mark at each offset of `numbers`."""
    language, file = family(path), numbers.get(LOADING, 0)
    insertions = _helpers(path, data, log, file)
    for offset, number in numbers.items():
        if offset == LOADING:
            continue
        if language == "python":
            lead = data[data.rfind(b"\n", 0, offset) + 1 : offset].decode(errors="replace")
            mark = f"_autodev_mark({number})" + ("; " if lead.strip() else f"\n{lead}")
        elif language in ("rust", "java"):
            mark = " ".join(_template(language).substitute(NUMBER=number, LOG=log).split())
        else:
            mark = f"_autodev_mark{file}({number}); " if language == "go" else f";_autodev_mark({number}); "
        insertions.append((offset, mark))
    return _spliced(data, [(offset, offset, code.encode()) for offset, code in insertions])


def broken(path: str, data: bytes, *breakages: Breakage) -> bytes:
    """The file with these breakages, and with what they need in order to run."""
    needs_helpers = family(path) == "javascript" or any(OTHER.encode() in one.text for one in breakages)
    insertions = _helpers(path, data, "", 0) if needs_helpers else []
    edits = [(offset, offset, code.encode()) for offset, code in insertions]
    return _spliced(data, [*edits, *((one.start, one.end, one.text) for one in breakages)])


def reached(log: str, tests: Sequence[Case]) -> dict[int, list[Case]]:
    """For each mark that was passed, the tests that may have passed it."""
    places: dict[int, set[str]] = {}
    for number, place in re.findall(r"^(\d{1,9}) (.*)$", log, re.MULTILINE):
        places.setdefault(int(number), set()).add(place)
    by_name: dict[str, list[Case]] = {}
    for test in tests:
        for name in {"", test.name, test.name.partition("::")[2]}:  # cargo puts the crate's name first
            by_name.setdefault(name, []).append(test)

    everything = frozenset(tests)

    @cache
    def tests_at(place: str) -> frozenset[Case]:
        file, name = _file_and_name(place)
        found = (test for test in by_name.get(name, ()) if test.file.endswith(file) or file.endswith(f"/{test.file}"))
        return frozenset(found) or everything

    order = {test: index for index, test in enumerate(tests)}
    in_order = cache(lambda found: sorted(found, key=order.__getitem__))
    return {number: in_order(frozenset().union(*set(map(tests_at, names)))) for number, names in places.items()}


def _file_and_name(place: str) -> tuple[str, str]:
    """Either is empty where the mark cannot tell."""
    if place.startswith("go:"):
        found = re.search(r"\.((?:Test|Example|Fuzz)\w*)", place.rpartition("/")[2])
        return "", found[1] if found else ""
    file, _, name = place.partition("::")
    # What a fixture makes may serve the later tests of its file too.
    return file, "" if name.endswith((" (setup)", " (teardown)")) else name.removesuffix(" (call)")


def _helpers(path: str, data: bytes, log: str, file: int) -> list[Insertion]:
    """The functions that marks and breakages call. `file` is the number of its mark for loading, or 0 for none."""
    language, root = family(path), parse_bytes(path, data)
    if root is None or language in ("rust", "java"):
        return []
    code = _template(language).substitute(LOG=log, FILE=file)
    load_mark = f"_autodev_mark({file})\n" if file else ""
    first = next((node.start_byte for node in root.named_children if not _must_come_first(node)), len(data))
    if language == "python":
        return [(first, f"\n{code}{load_mark}")]
    if language == "go":
        package = next((node.end_byte for node in root.named_children if node.type == "package_clause"), 0)
        return [(package, _GO_IMPORTS), (len(data), code)]
    top = data.find(b"\n") + 1 if data.startswith(b"#!") else 0
    return [(top, _NO_CHECKS if path.endswith(("ts", "tsx")) else ""), (first, f";{load_mark};"), (len(data), code)]


def _must_come_first(node: Node) -> bool:
    is_directive = node.type == "expression_statement" and node.named_children[0].type == "string"
    return is_directive or node.type in ("comment", "hash_bang_line", "future_import_statement")


def _spliced(data: bytes, edits: list[tuple[int, int, bytes]]) -> bytes:
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        if start >= done:  # or it lies within the edit before
            parts += [data[done:start], new]
            done = end
    return b"".join([*parts, data[done:]])


def family(path: str) -> str:
    """The language, with TypeScript counted as JavaScript."""
    language = language_of(path) or ""
    return "javascript" if language in ("typescript", "tsx") else language


@cache
def _template(language: str) -> Template:
    return Template(files("bot.proof.pinned").joinpath(f"snippets/{language}.txt").read_text())
