"""Finds tests in source text, to see what no run can: that one no longer checks anything.

It reads Python, JavaScript, Go and Rust as they are usually laid out. What it does not recognise, it does not judge.
"""

import re
from collections.abc import Iterator

_HEAD = re.compile(
    r"""(?:async\ )?def\ (?P<python>test\w*)\(
      | func\ (?P<go>Test\w*)\(
      | (?:await\ )?(?:\w+\.)?(?:it|test)(?:\.\w+)?\(\s*(?P<quote>['"`])(?P<js>(?:\\.|[^\\])*?)(?P=quote)
      | (?:pub\ )?(?:async\ )?fn\ (?P<rust>\w+)\(""",
    re.VERBOSE,
)
_CHECK = re.compile(
    r"assert|expect|should|verify|check|raises|warns|throws|rejects|snapshot|panic|unwrap|\b(?:fail|raise|throw)\b"
    r"|\brequire\.|\b\w?t\.(?!end|plan|log|skip|pass|parallel|helper|comment)\w+\(",
    re.IGNORECASE,
)
_VACUOUS = re.compile(
    r"\bassert (?:True|1)\b(?: ?== ?1)?\s*(?:$|[,#])|\bassert.* or True\b|\bassert(?:True|!|\.ok)?\((?:[Tt]rue|1)\)"
    r"|\bexpect\((?:true|1)\)|\bt\.ok\(true\)",
)
_NOT_CODE = re.compile(r'"""(?s:.*?)"""|^\s*/\*(?s:.*?)\*/|^\s*(?:#|//).*', re.MULTILINE)
_LEAVES = re.compile(r"\s*return(?: None)?;?\s*")


def bodies(text: str) -> dict[str, list[str]]:
    """The text of each test after its name. Names repeat, in different classes or suites."""
    found: dict[str, list[str]] = {}
    lines = text.split("\n")
    for number, line in enumerate(lines):
        head = _HEAD.match(line, _indent(line))
        if head and (not head["rust"] or any("test]" in above for above in lines[max(number - 3, 0) : number])):
            name = head["python"] or head["go"] or head["rust"] or head["js"]
            found.setdefault(name, []).append("\n".join([line[head.end() :], *_block(lines, number)]).rstrip())
    return found


def checks(body: str) -> int:
    """How many lines that can be reached look as if they could fail the test."""
    first, *rest = _NOT_CODE.sub("", body).split("\n")
    lines = [line for line in rest if line.strip()]
    top = min((_indent(line) for line in lines if line.strip()[0] not in ")}"), default=0)
    end = next((n for n, line in enumerate(lines) if _indent(line) == top and _LEAVES.fullmatch(line)), len(lines))
    return sum(bool(_CHECK.search(line)) and not _VACUOUS.search(line) for line in (first, *lines[:end]))


def _block(lines: list[str], start: int) -> Iterator[str]:
    depth, quoted = _indent(lines[start]), False
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if line.strip() and _indent(line) <= depth and not quoted and line.strip()[0] not in ")]}#":
            return
        quoted ^= (line.count('"""') + line.count("'''") + line.count("`")) % 2 == 1
        yield line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
