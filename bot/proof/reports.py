"""Reads runners' reports. The code under test could have written them, so nothing about their form is assumed."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

from bot.proof.results import SEVERITY, Case, Outcome, printable
from bot.text import clip, tail

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class Report:
    """What one process reported."""

    runner: str
    finished: bool = False
    cases: list[Case] = field(default_factory=list)


def merge(reports: Iterable[Report], root: str) -> dict[str, Case]:
    """Every test once, with its worst outcome. `root` is where the checkout was, as the runner saw it."""
    cases: dict[str, Case] = {}
    for report in reports:
        for raw in report.cases:
            file, name, detail = (printable(text.replace(f"{root}/", "")) for text in (raw.file, raw.name, raw.detail))
            case = Case(file, name, raw.outcome, clip(_COLOUR.sub("", detail).strip(), 400), raw.seconds)
            known = cases.get(case.id)
            if known is None or SEVERITY.index(case.outcome) > SEVERITY.index(known.outcome):
                cases[case.id] = case
    return cases


def parse(name: str, data: bytes) -> Report:
    """A probe names each report `<runner>.<anything>`."""
    runner = name.partition(".")[0]
    if runner == "JUnit":
        return junit(data.removesuffix(b"\0").split(b"\0"))
    return _FORMATS.get(runner, _probe)(Report(runner), data.decode(errors="replace"))


def _probe(report: Report, text: str) -> Report:
    for event in _events(text):
        report.finished = event.get("finished") is True
        if event.get("outcome") in SEVERITY:
            file, name, detail = (str(event.get(key) or "") for key in ("file", "name", "detail"))
            report.cases.append(Case(file, name, event["outcome"], detail, _seconds(event.get("seconds"))))
    # Python's runners report one test several times, where JavaScript's allow two tests of one name.
    return report if report.runner in ("pytest", "unittest") else _numbered(report)


def _events(text: str) -> Iterator[dict[str, Any]]:
    for line in text.split("\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict):
            yield event


def _seconds(value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        return 0
    return seconds if 0 <= seconds < 1e9 else 0


def _numbered(report: Report) -> Report:
    """Tells namesakes apart as `name`, `name [2]` and so on."""
    seen: Counter[str] = Counter()
    cases = []
    for case in report.cases:
        seen[case.id] += 1
        cases.append(replace(case, name=f"{case.name} [{seen[case.id]}]") if case.name and seen[case.id] > 1 else case)
    return replace(report, cases=cases)


# A test that began and never ended has failed.
_GO: dict[str, Outcome] = {"run": "failed", "fail": "failed", "pass": "passed", "skip": "skipped"}


def _go(report: Report, text: str) -> Report:
    outcomes: dict[tuple[str, str], Outcome] = {}
    said: dict[tuple[str, str], str] = {}
    seconds: dict[tuple[str, str], float] = {}
    for event in _events(text):
        key = str(event.get("Package", "")), str(event.get("Test", ""))
        output = str(event.get("Output", ""))
        if not output.lstrip().startswith(("=== ", "--- ")):
            said[key] = tail(said.get(key, "") + output, 300)
        seconds[key] = _seconds(event.get("Elapsed"))
        if outcome := _GO.get(str(event.get("Action"))):
            outcomes[key] = outcome
    for package in re.findall(r"^FAIL\s+(\S+) \[\w+ failed\]", text, re.MULTILINE):  # plain text before Go 1.24
        outcomes[package, ""] = "failed"
    explained = {package for (package, test), outcome in outcomes.items() if test and outcome == "failed"}
    for (package, test), outcome in outcomes.items():
        if test:
            detail = "" if outcome == "passed" else said.get((package, test), "")
            own_seconds = 0 if "/" in test else seconds[package, test]  # a subtest's time is in its parent's
            report.cases.append(Case(package, test, outcome, detail, own_seconds))
        elif outcome == "failed" and package not in explained:
            report.cases.append(Case(package, "", "unloaded", said.get((package, ""), "")))
    # Every package that began has to end, or `go test` itself was killed.
    return replace(report, finished=bool(text) and all((package, "") in outcomes for package, _ in outcomes))


_CARGO_TARGET = re.compile(r"^ +(Running .*\)|Doc-tests \S+)$", re.MULTILINE)
_CARGO_TEST = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ignored.*)?", re.MULTILINE)
_CARGO_PANIC = re.compile(r"^---- (.+) stdout ----\n+((?:.+\n){1,6})", re.MULTILINE)


def _cargo(report: Report, text: str) -> Report:
    _, *parts = _CARGO_TARGET.split(_COLOUR.sub("", text))
    folder = text.partition("\n")[0]  # where cargo was started
    report.finished = bool(folder)
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        # The closing list decides, since with --nocapture a test's own output comes before its `ok`.
        failed = {line.strip() for line in body.rpartition("\nfailures:\n")[2].split("\n") if line.startswith("    ")}
        errors = dict(_CARGO_PANIC.findall(body))
        for name, ignored in _CARGO_TEST.findall(body):
            file, title = _cargo_place(heading, name)
            outcome: Outcome = "failed" if name in failed else "skipped" if ignored else "passed"
            report.cases.append(Case(f"{folder}/{file}", title, outcome, errors.get(name, ignored[9:])))
        if re.search(r"^running \d+ tests?$", body, re.MULTILINE) and "\ntest result: " not in body:
            report.finished = False
    return _numbered(report)


def _cargo_place(heading: str, name: str) -> tuple[str, str]:
    if unit := re.fullmatch(r"Running unittests (\S+) \(.*/(\w+)-\w+\)", heading):
        return unit[1], f"{unit[2]}::{name}"
    if heading.startswith("Running"):
        return heading.split()[1], name
    # Neither an edit above a doctest nor its `no_run` may rename it.
    file, _, item = re.sub(r" ?\(line \d+\)( - compile( fail)?)?", "", name).partition(" -")
    return file, f"doctest {item.strip()}".strip()


_NEXTEST = re.compile(
    r"^ *(?:TRY \d+ )?([A-Z][A-Z+ -]{2,12}) \[ *([\d.]*)s? *\] (?:\([^)\n]*\) )?(\S+) +(\S+)$", re.MULTILINE
)
_NEXTEST_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}


def _nextest(report: Report, text: str) -> Report:
    results, summary, _ = text.partition("     Summary [")  # it repeats the failures
    cases = {
        (binary, name): Case(
            binary.replace("::", "/"), name, _NEXTEST_OUTCOMES.get(status, "failed"), "", _seconds(time)
        )
        for status, time, binary, name in _NEXTEST.findall(results)
        if status not in ("START", "SLOW", "RETRY")
    }
    return replace(report, cases=list(cases.values()), finished=bool(summary) or (bool(text) and not cases))


def _bun(report: Report, text: str) -> Report:
    folder, _, xml = text.partition("\n")  # where bun was started
    found = junit([xml.encode()])
    cases = [replace(case, file=f"{folder}/{case.file}") for case in found.cases]
    return replace(report, finished=found.finished, cases=cases)


_FORMATS: dict[str, Callable[[Report, str], Report]] = {"go": _go, "cargo": _cargo, "nextest": _nextest, "bun": _bun}


def junit(files: Iterable[bytes]) -> Report:
    """All of a run's files as one report, since namesakes in two of them are two tests."""
    report = Report("JUnit", finished=True)
    for data in files:
        try:
            root = ElementTree.fromstring(data)
        except (ElementTree.ParseError, LookupError, ValueError):
            report.finished = False
        else:
            report.cases += (_junit_case(test, suite) for suite in root.iter() for test in suite.findall("testcase"))
    return _numbered(report)


def _junit_case(test: ElementTree.Element, suite: ElementTree.Element) -> Case:
    group, name = test.get("classname") or suite.get("name", ""), test.get("name", "")
    if file := test.get("file") or suite.get("file"):
        group, name = file, name if group in (name, file) else f"{group}::{name}"
    seconds = _seconds(test.get("time"))
    for fault in (*test.findall("failure"), *test.findall("error")):
        detail = ": ".join(filter(None, (fault.get("type"), fault.get("message") or fault.text)))
        return Case(group, name, "failed", detail, seconds)
    for skip in test.findall("skipped"):
        return Case(group, name, "skipped", skip.get("message") or skip.text or "")
    return Case(group, name, "passed", "", seconds)


_TAP_PLAN = re.compile(r"^1\.\.(\d{1,9})(?: *#.*)?\r?$", re.MULTILINE)
_TAP_RESULT = re.compile(r"(not )?ok\b(?: \d+)?(?: -)? ?(.*)")
_TAP_DIRECTIVE = re.compile(r"(?:^| )# (?:(skip|todo)\S* ?|time=)(.*)", re.IGNORECASE)
_TEST_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")


def tap(output: str) -> Report | None:
    """The results in a command's output, if that is in the Test Anything Protocol.

    Subtests are indented, and come before their parent's result. An indented result with no `# Subtest` line of its
    own is an assertion, and counts as part of its parent.
    """
    plans = _TAP_PLAN.findall(output)
    if not plans and not re.search(r"^TAP version \d", output, re.MULTILINE):
        return None
    report = Report("TAP")
    subtests: list[tuple[int, str]] = []  # the indentation and name of each that is open
    top_level = 0
    for depth, line in _tap_lines(output):
        if line.startswith("# Subtest: "):
            subtests = [*(one for one in subtests[:20] if one[0] < depth), (depth, line.removeprefix("# Subtest: "))]
        elif result := _TAP_RESULT.fullmatch(line):
            is_subtest = any(at == depth for at, _ in subtests)
            subtests = [one for one in subtests if one[0] < depth]
            case = _tap_case([name for _, name in subtests], result[2], failed=bool(result[1]))
            top_level += depth == 0
            if is_subtest or depth == 0 or case.outcome == "skipped":
                report.cases.append(case)
    report.finished = bool(plans) and top_level == sum(map(int, plans)) and "\nBail out!" not in output
    # A file has a result of its own only if its tests do not explain it.
    named = {case.file for case in report.cases if case.name}
    failing = {case.file for case in report.cases if case.name and case.bad}
    report.cases = [case for case in report.cases if case.name or case.file not in (failing if case.bad else named)]
    return _numbered(report)


def _tap_lines(output: str) -> Iterator[tuple[int, str]]:
    """Each line with its indentation, leaving out the YAML blocks, which may quote anything."""
    block_depth = None
    for raw in _COLOUR.sub("", output).split("\n"):
        depth, line = len(raw) - len(raw.lstrip(" ")), raw.strip()
        if block_depth is not None and line and depth < block_depth:
            block_depth = None
        if block_depth is None and line == "---" and depth:
            block_depth = depth
        elif block_depth is None:
            yield depth, line
        elif line == "..." and depth == block_depth:
            block_depth = None


def _tap_case(parents: list[str], text: str, failed: bool) -> Case:
    directive = _TAP_DIRECTIVE.search(text)
    titles = [*parents, text[: directive.start()] if directive else text]
    file = titles.pop(0) if _TEST_FILE.fullmatch(titles[0]) else ""
    name = " > ".join(titles) or ("" if file else "unnamed")
    if directive and directive[1]:
        return Case(file, name, "skipped", directive[2])
    return Case(file, name, "passed" if not failed else "failed" if name else "unloaded")
