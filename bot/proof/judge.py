"""Turns what was observed into a proof. It runs nothing."""

from collections.abc import Sequence

from pydantic import JsonValue

from bot.proof import declarations
from bot.proof.evidence import Evidence, Finding, listing
from bot.proof.kept import kept
from bot.proof.model import Declaration, Proof, Row
from bot.proof.pinned.row import Pinning, pinned
from bot.proof.red import red
from bot.proof.results import printable
from bot.text import some


def refusal_by_paths(paths: Sequence[str], forbidden: Sequence[str]) -> Finding | None:
    """A fault that needs no run to be seen, and that no declaration excuses."""
    if not paths:
        row = Row(name="Change", verdict="failed", detail="Nothing was changed.")
        return Finding(row, "Nothing was changed. Edit the workspace's files; those that git ignores do not count.")
    if forbidden:
        row = Row(name="Change", verdict="failed", detail=f"Touches protected paths: {some(forbidden)}.")
        return Finding(
            row, f"No agent may change these protected paths. Put them back as they were:\n{listing(forbidden)}"
        )
    return None


def declares_no_failing_test(declares: JsonValue) -> bool:
    return any(one.kind == "no-failing-test" for one in declarations.read(declares)[0])


def after_green(evidence: Evidence, pinning: Pinning, declares: JsonValue) -> tuple[list[Finding], list[Declaration]]:
    usable, faults = declarations.read(declares)
    kept_finding, declared = kept(evidence, usable)
    untestable = declares_no_failing_test(declares)
    findings = [red(evidence, untestable, pinning.pins_something), kept_finding, pinned(pinning, untestable)]
    if faults:
        forms = "\n".join(declarations.FORMS)
        reminder = f"{listing(faults)}\noutput.declares is a list, and each item has one of these forms:\n{forms}"
        findings.append(Finding(Row(name="Declarations", verdict="undeclared", detail=faults[0]), reminder))
    return findings, declared


def conclude(
    tree: str, base: str, findings: Sequence[Finding], declared: Sequence[Declaration] = (), notices: Sequence[str] = ()
) -> Proof:
    verdicts = {finding.row.verdict for finding in findings}
    return Proof(
        tree=tree,
        base=base,
        passed=verdicts.isdisjoint({"failed", "undeclared"}),
        undeclared="undeclared" in verdicts and "failed" not in verdicts,
        rows=tuple(one.row.model_copy(update={"detail": printable(one.row.detail)}) for one in findings),
        declares=tuple(one.model_copy(update={"covers": tuple(map(printable, one.covers))}) for one in declared),
        notices=tuple(map(printable, (*(notice for one in findings for notice in one.notices), *notices))),
        feedback=printable("\n\n".join(one.feedback for one in findings if one.feedback)),
    )
