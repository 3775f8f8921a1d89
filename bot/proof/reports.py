"""Reads runners' reports. The code under test could have written them, so nothing about their form is assumed."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

from bot.proof.results import SEVERITY, Case, Outcome
from bot.proof.wording import clip, printable, tail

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
            case = Case(file, name, raw.outcome, clip(_COLOUR.sub("", detail).strip(), 400))
            known = cases.get(case.id)
            if known is None or SEVERITY.index(case.outcome) > SEVERITY.index(known.outcome):
                cases[case.id] = case
    return cases


def parse(name: str, text: str) -> Report:
    """A probe names each report `<runner>.<anything>`."""
    runner = name.partition(".")[0]
    return _FORMATS.get(runner, _probe)(Report(runner), text)


def _probe(report: Report, text: str) -> Report:
    for event in _events(text):
        report.finished = event.get("finished") is True
        if event.get("outcome") in SEVERITY:
            file, name, detail = (str(event.get(key) or "") for key in ("file", "name", "detail"))
            report.cases.append(Case(file, name, event["outcome"], detail))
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


def _numbered(report: Report) -> Report:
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
    for event in _events(text):
        key = str(event.get("Package", "")), str(event.get("Test", ""))
        said[key] = tail(said.get(key, "") + str(event.get("Output", "")), 300)
        if outcome := _GO.get(str(event.get("Action"))):
            outcomes[key] = outcome
    for package in re.findall(r"^FAIL\s+(\S+) \[\w+ failed\]", text, re.MULTILINE):  # plain text before Go 1.24
        outcomes[package, ""] = "failed"
    explained = {package for (package, test), outcome in outcomes.items() if test and outcome == "failed"}
    for (package, test), outcome in outcomes.items():
        if test:
            report.cases.append(Case(package, test, outcome, said[package, test] if outcome == "failed" else ""))
        elif outcome == "failed" and package not in explained:
            report.cases.append(Case(package, "", "unloaded", said.get((package, ""), "")))
    return replace(report, finished=True)


_CARGO_TARGET = re.compile(r"^ +(Running .*\)|Doc-tests \S+)$", re.MULTILINE)
_CARGO_TEST = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ignored)?", re.MULTILINE)


def _cargo(report: Report, text: str) -> Report:
    _, *parts = _CARGO_TARGET.split(_COLOUR.sub("", text))
    folder = text.partition("\n")[0]  # where cargo was started
    report.finished = True
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        # The closing list decides, since with --nocapture a test's own output comes before its `ok`.
        failed = {line.strip() for line in body.rpartition("\nfailures:\n")[2].split("\n") if line.startswith("    ")}
        for name, ignored in _CARGO_TEST.findall(body):
            file, title = _cargo_place(heading, name)
            outcome: Outcome = "failed" if name in failed else "skipped" if ignored else "passed"
            report.cases.append(Case(f"{folder}/{file}", title, outcome))
        if re.search(r"^running \d+ tests?$", body, re.MULTILINE) and "\ntest result: " not in body:
            report.finished = False
    return _numbered(report)


def _cargo_place(heading: str, name: str) -> tuple[str, str]:
    if unit := re.fullmatch(r"Running unittests (\S+) \(.*/(\w+)-\w+\)", heading):
        return unit[1], f"{unit[2]}::{name}"
    if heading.startswith("Running"):
        return heading.split()[1], name
    file, _, item = re.sub(r" ?\(line \d+\)", "", name).partition(" -")  # an edit above it must not rename a doctest
    return file, f"doctest {item.strip()}".strip()


_FORMATS: dict[str, Callable[[Report, str], Report]] = {"go": _go, "cargo": _cargo}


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
    for fault in (*test.findall("failure"), *test.findall("error")):
        return Case(group, name, "failed", fault.get("message") or fault.text or "")
    return Case(group, name, "passed" if test.find("skipped") is None else "skipped")
