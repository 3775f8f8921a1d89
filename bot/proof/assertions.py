"""Finds the tests in a source file, and the assertions in each."""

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
    r"assert|expect|should|verify|check|equal|raises|warns|throws|rejects|snapshot|panic|unwrap|\b(?:fail|raise|throw)\b"
    r"|\brequire\.|\b\w?t\.(?!end|plan|log|skip|pass|parallel|helper|comment)\w+\(",
    re.IGNORECASE,
)
_VACUOUS = re.compile(
    r"\bassert (?:True|1)\b(?: ?== ?1)?\s*(?:$|[,#])|\bassert.* or True\b|\bassert(?:True|!|\.ok)?\((?:[Tt]rue|1)\)"
    r"|\bexpect\((?:true|1)\)|\bt\.ok\(true\)|\bexpect\([^()]*(?:\([^()]*\))?\);?\s*$"  # no matcher
    r"|\bassert (?:[-+*=<>!\d .]|\"\")+$|\bassert \([^()]*(?:\([^()]*\))?[^()]*, \"\"\)\s*$"  # constants; a tuple
    r"|\bassert ([^\"]+) == \1\s*$|[eE]qual\(([^\"]+), \2\);?\s*$|\bexpect\(([^\"]+)\)\.to\w+\(\3\)",  # with itself
)
_FUNCTION = re.compile(r"(?:async )?(?:def|function|func|fn) (\w+) ?\(|(?:const|let|var) (\w+) = .*(?:=>|function)")
_IMPORT = re.compile(
    r"""^(?:import|const|let|var)\b(?P<js>[\w\s,{}*:]{1,500}?)(?:\bfrom|=\s*require\()\s*["'](?P<package>[^"']+)
      | ^from\ (?P<module>\S+)\ import\ (?P<python>\([^)]*\)|.*)""",
    re.VERBOSE | re.MULTILINE,
)
_HOLDS_CHECKS = re.compile(r"assert|chai|helper|support|conftest|\btests?[./]|testing|testutil")
_STRING = re.compile(r"""(["'])(?:\\.|(?!\1)[^\\])*\1""")
_NEVER = re.compile(r"\s*(?:if|while) \(?(?:False|false|0)\)?\s*[:{]|.*\bsuppress\((?:Assertion|Base|Exception)")
_SWALLOWS = re.compile(
    r"except(?: (?:AssertionError|(?:Base)?Exception)(?: as \w+)?)?:\s*(?:pass|\.\.\.|return)\s*$"
    r"|catch\s*(?:\(\w+\))?\s*\{\s*\}",
    re.MULTILINE,
)
_NOT_CODE = re.compile(r'"""(?s:.*?)"""|^\s*/\*(?s:.*?)\*/|^\s*(?:#|//).*', re.MULTILINE)
_LONGEST = 500  # of a line, which keeps the patterns quick on generated files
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


def checkers(text: str) -> frozenset[str]:
    """The file's own and imported functions that check something, so that a test may do so by calling one."""
    imports = (found for found in _IMPORT.finditer(text) if _HOLDS_CHECKS.search(found["package"] or found["module"]))
    imported = frozenset(name for found in imports for name in re.findall(r"\w+", found["js"] or found["python"]))
    lines = text.split("\n")
    heads = ((number, _FUNCTION.match(line, _indent(line))) for number, line in enumerate(lines))
    return imported.union(
        head[1] or head[2]
        for number, head in heads
        if head and checks("\n".join([lines[number][head.end() :], *_block(lines, number)]))
    )


def checks(body: str, checkers: frozenset[str] = frozenset()) -> list[str]:
    """The lines that look as if they could fail the test."""
    found = []
    for line in _effective(body):
        code = re.sub(r"\s(?:#|//) .*", "", _STRING.sub('""', line[:_LONGEST]))
        calls = re.findall(r"(\w+)(?=[\w.]*\()", code)
        if (_CHECK.search(code) or not checkers.isdisjoint(calls)) and not _VACUOUS.search(code):
            found.append(line)
    return found


def _effective(body: str) -> Iterator[str]:
    """The lines that are reached, and whose failure is not thrown away."""
    first, *rest = _NOT_CODE.sub("", body).split("\n")
    lines = [line for line in rest if line.strip()]
    top = min((_indent(line) for line in lines if line.strip()[0] not in ")}"), default=0)
    yield first
    resume = 0
    for number, line in enumerate(lines):
        if _indent(line) == top and _LEAVES.fullmatch(line):
            return
        if number < resume:
            continue
        if _NEVER.match(line) or line.strip() in ("try:", "try {"):
            end = next((n for n in range(number + 1, len(lines)) if _indent(lines[n]) <= _indent(line)), len(lines))
            if _NEVER.match(line) or _SWALLOWS.match("\n".join(lines[end : end + 2]).lstrip("} \t")):
                resume = end
        else:
            yield line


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
