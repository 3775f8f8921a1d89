"""What a code pull request says, and what is said of its review and merge."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.forge.markup import code, fit, inert, inline
from bot.forge.wording.parts import bullets, section
from bot.graph.model import Node
from bot.proof.model import Declaration, Proof

_MARKS = {"passed": "✅", "weaker": "⚠️", "declared": "📣", "skipped": "➖", "undeclared": "❌", "failed": "❌"}


@dataclass(frozen=True)
class Description:
    title: str
    summary: str
    why: str
    acceptance: tuple[str, ...]
    review: str
    proof: Proof
    issue: int | None


def pull_body(change: Description) -> str:
    """Declarations come first: they are where the proof rests on the agent's word."""
    proof = change.proof
    parts = [
        section("Declared by the agent, for you to judge", bullets(map(_declaration, proof.declares))),
        section("What", inert(change.summary)),
        section("Why", "\n\n".join(filter(None, [_why(change), bullets(map(inline, change.acceptance))]))),
        section("Proof", proof_table(proof)),
        section("Noticed by the system", bullets(map(inline, proof.notices))),
        section("Agent review", inert(change.review)),
        "---\n**Approve** to have this exact commit merged. **Request changes** to send it back with your comments.",
    ]
    return fit("\n\n".join(filter(None, parts)))


def proof_table(proof: Proof) -> str:
    rows = [
        f"| {inline(row.name)} | {_MARKS[row.verdict]} {row.verdict} | {inline(row.detail)} |" for row in proof.rows
    ]
    observed = f"autodev ran these itself, in a clean checkout of tree `{proof.tree[:10]}`."
    return "\n".join(["| Check | Result | Observed |", "| --- | --- | --- |", *rows, "", observed])


def awaiting_review(node: Node, held: Sequence[str]) -> str:
    click = ' GitHub is holding its checks until a maintainer clicks "Approve workflows to run".' if held else ""
    return f"It needs a maintainer's review: {' or '.join(getattr(node, 'outcomes', ()))}.{click}"


def conflict(with_what: str, paths: Sequence[str]) -> str:
    return (
        f"The change conflicts with {with_what} in {', '.join(paths[:20])}. Both sides are merged into the workspace, "
        "with conflict markers. Resolve them, and keep what both sides meant."
    )


def red_check(name: str, log: str) -> str:
    return f'The check "{name}" fails on the pull request. The end of its log:\n{log[-8_000:] or "(none to be had)"}'


def lost_races(count: int, target: str) -> str:
    return (
        f"{target} has moved {count} times while this merge was being proved. autodev keeps trying; "
        "a merge queue would end the race."
    )


def moved_under(target: str, passed: bool | None) -> str:
    outcome = {
        None: "It is being proved now.",
        True: "It has been proved since, and passes.",
        False: f"Its tests FAIL, so {target} needs a fix or a revert.",
    }[passed]
    return f"{target} moved during the merge, so the tree that landed is not the one that was proved. {outcome}"


def _declaration(declared: Declaration) -> str:
    what = (
        "No test fails without this change" if declared.kind == "no-failing-test" else f"Changes {code(declared.test)}"
    )
    covers = f" (covers {declared.covered}: {', '.join(map(code, declared.covers))})" if declared.covered > 1 else ""
    return f"{what}{covers}: {inline(declared.reason)}"


def _why(change: Description) -> str:
    # Not a closing keyword: the system closes the issue itself, once the merge is real.
    return f"Asked for in #{change.issue}." if change.issue else fit(inert(change.why), 1_500)
