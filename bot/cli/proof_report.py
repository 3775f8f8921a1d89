"""Shows the proof of `autodev prove`: in a terminal, and in Actions as a job summary and annotations."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import click

from bot.cli.terminal import escape_controls, say
from bot.forge.markup import code_block, escape_line
from bot.forge.wording.proof import UNPINNED, unpinned_section
from bot.proof.anyones_change import CHANGED_TEST, NO_FAILING_TEST
from bot.proof.model import Declaration, Lines, Proof
from bot.text import bullets, clip, paragraphs, plural, section, some

_COLOURS = {"passed": "green", "weaker": "yellow", "declared": "yellow", "undeclared": "red", "failed": "red"}
_WIDTH = 118
_CONTEXT = 2  # lines above and below
_SHOWN, _SHOWN_LINES = 30, 8  # findings, and lines of each


def print_proof(proof: Proof, read: Callable[[str], bytes | None]) -> None:
    """`read` gives a file as the change leaves it."""
    width = max(len(row.name) for row in proof.rows)
    for row in proof.rows:
        head = f"{row.name:{width}}  {row.verdict:10}  "
        click.secho(escape_controls(head), fg=_COLOURS.get(row.verdict), nl=False)
        lines = textwrap.wrap(row.detail, _WIDTH - len(head), break_long_words=False, break_on_hyphens=False)
        say(f"\n{' ' * len(head)}".join(lines))
    if proof.unpinned:
        say(f"\n{UNPINNED}:")
    for found in proof.unpinned[:_SHOWN]:
        say(f"\n{found}", "yellow")
        _print_in_context(found, read(found.path) or b"")
    rest = [f"{plural(len(proof.unpinned) - _SHOWN, 'more place')}: see --json."] * (len(proof.unpinned) > _SHOWN)
    untried = [f"Not tried: {some([found.place for found in proof.untried], 10)}."] * bool(proof.untried)
    if notes := [*rest, *untried, *map(_declaration, proof.declares), *proof.notices]:
        say("\n" + "\n".join(notes))
    if advice := _advice(proof):
        say(f"\n{advice}")
    say(f"\n{_verdict(proof)}.", "green" if proof.passed else "red")


def _verdict(proof: Proof) -> str:
    if proof.passed and proof.unpinned:
        return f"Proved, except for {plural(len(proof.unpinned), 'place')} that no test pins"
    return "Proved" if proof.passed else "Not proved"


def _print_in_context(found: Lines, source: bytes) -> None:
    lines = source.decode(errors="replace").removesuffix("\n").split("\n")
    last = min(found.end + _CONTEXT, found.line + _SHOWN_LINES, len(lines))
    for number in range(max(found.line - _CONTEXT, 1), last + 1):
        is_listed = found.line <= number <= found.end
        text = clip(lines[number - 1].rstrip().expandtabs(4), _WIDTH - 10)
        say(f"{'>' if is_listed else ' '} {number:4} | {text}".rstrip(), None if is_listed else "bright_black")


def _declaration(declared: Declaration) -> str:
    return f"Declared {' '.join(filter(None, (declared.kind, declared.test)))}: {declared.reason}"


def _advice(proof: Proof) -> str:
    """What a person can do. The proof's own feedback on declarations is worded for an agent."""
    if not proof.undeclared:
        return "" if proof.passed or proof.rows[0].name == "Change" else proof.feedback
    return "\n".join(_ways_to_declare({row.name for row in proof.rows if row.verdict == "undeclared"}))


def _ways_to_declare(rows: set[str]) -> Iterator[str]:
    if rows & {"Red", "Pinned"}:
        yield "Add a test that checks what the change does. If none can, as with a refactor, end a commit message with"
        yield f"    {NO_FAILING_TEST}: REASON\nor pass --no-failing-test REASON."
    if "Kept" in rows:
        yield "If a test is meant to change or go, name it or its file at the end of a commit message with"
        yield f"    {CHANGED_TEST}: TEST -- REASON\nor pass --changed-test TEST REASON."


def report_to_actions(proof: Proof, environ: Mapping[str, str]) -> None:
    """Does nothing outside a job. Annotations go to standard error, which leaves --json whole."""
    if not (summary := environ.get("GITHUB_STEP_SUMMARY")):
        return
    with Path(summary).open("a", errors="replace") as file:
        file.write(_job_summary(proof) + "\n")
    for row in proof.rows:
        if row.verdict in ("failed", "undeclared"):
            click.echo(_annotation("error", row.detail, title=f"Not proved: {row.name}"), err=True)
    for found in proof.unpinned[:_SHOWN]:
        place = {"file": found.path, "line": str(found.line), "endLine": str(found.end)}
        click.echo(_annotation("warning", found.detail, title="Not pinned by a test", **place), err=True)


def _job_summary(proof: Proof) -> str:
    from bot.forge.wording.description import proof_table

    advice = _advice(proof)
    return paragraphs(
        f"## {_verdict(proof)}",
        section("### Declared, for you to judge", bullets(escape_line(_declaration(one)) for one in proof.declares)),
        proof_table(proof),
        unpinned_section(proof),
        section("### Noticed", bullets(map(escape_line, proof.notices))),
        section("### What to do", advice and code_block(advice)),
    )


def _annotation(level: str, message: str, **properties: str) -> str:
    """A workflow command, escaped as GitHub's own toolkit does it."""
    in_message = {ord(sign): f"%{ord(sign):02X}" for sign in "%\r\n"}
    in_property = in_message | {ord(sign): f"%{ord(sign):02X}" for sign in ":,"}
    listed = ",".join(f"{name}={escape_controls(value).translate(in_property)}" for name, value in properties.items())
    return f"::{level} {listed}::{escape_controls(message).translate(in_message)}"
