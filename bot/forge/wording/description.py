"""The description of a code pull request.

It has three parts, each between markers: what a reviewer must know first, the summary, and the proof. A rework
rewrites the parts and keeps what people wrote in and around them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.engine.result import Result
from bot.forge.markup import BODY_LIMIT, code, escape_line, escape_markdown, fit
from bot.forge.wording.comments import prose
from bot.forge.wording.proof import unpinned_section, with_its_tests
from bot.journal.markdown import table
from bot.proof.model import Declaration, Proof
from bot.text import bullets, clip, fair_share, paragraphs, plural, section

Parts = Mapping[str, str]

_MARKS = {"passed": "✅", "weaker": "⚠️", "declared": "📣", "skipped": "➖", "undeclared": "❌", "failed": "❌"}
_SECTION_LIMIT, _SUMMARY_LIMIT, _ITEM_LIMIT, _WHY_LIMIT = 4_000, 12_000, 1_500, 400  # characters
_HOW_TO_ANSWER = (
    "---\n**Approve** to have this exact commit merged. **Request changes** to send it back with your comments. "
    "Ask a question in a comment, and it is answered without a new commit."
)
_LATEST = "The agent's summary of the latest commit"
_RELEASED_ENDING = "**Request changes** to send it back with your comments."

# What a heading of a pull request template asks for. The first match counts.
_TOPICS = {
    "": r"type|kind|check ?list|screenshot|release|change ?log",
    "tests": r"\btest|verif|validat",
    "issue": r"issue|ticket|relate[ds]|fixes|closes|link|reference",
    "summary": r"descri|summary|\bwhat\b|overview|\bchanges?\b|about|solution|approach",
    "why": r"\bwhy\b|motivation|context|reason|background|problem|rationale|purpose",
}
# Comments, empty list items and lines such as `Fixes #`.
_PLACEHOLDER = re.compile(r"(?im)(?s:<!--.*?(?:-->|\Z))|^[-*] *$|^(?:fixes|closes|resolves):? *#(?!\d).*$")
_TEMPLATE_HEADING = re.compile(r"(?m)^(#{1,6} .+|\*\*[^*\n]+\*\*:?|\S.*\n[-=]{3,}) *$")


@dataclass(frozen=True)
class Description:
    summary: str
    why: str
    acceptance: tuple[str, ...]
    review: str
    proof: Proof
    issue: int | None
    size: tuple[int, int, int]  # files, lines added and lines removed
    results: Sequence[tuple[str, Result]] = ()  # the agents' results whose warnings count, each with who gave it
    notices: tuple[str, ...] = ()  # the system's own, besides those of the proof
    template: str = ""  # the repository's
    filled_template: str = ""  # as the agent filled it in
    unplanned: tuple[str, ...] = ()  # paths outside a plan that a person approved
    course: str = ""  # how it got here


def parts_of(change: Description) -> Parts:
    return {"notes": read_first(change), "summary": _summary(change), "proof": _proof(change)}


def read_first(change: Description) -> str:
    """Everything that the green ticks do not cover."""
    return paragraphs(
        cautions(change.results),
        _list("Declared by the agent, for you to judge", list(map(_declaration, change.proof.declares))),
        _list("Changed outside the plan", list(map(code, change.unplanned)), "Approving confirms that these belong."),
    )


def cautions(results: Sequence[tuple[str, Result]]) -> str:
    def listed(heading: str, items: Iterable[tuple[str, str]]) -> str:
        return _list(heading, [_attributed(text, by) for text, by in dict(items).items() if text.strip()])

    decisions = ((f"{d.title}: {d.body}" if d.body else d.title, by) for by, each in results for d in each.decisions)
    return paragraphs(
        listed("⚠️ Warnings", ((text, by) for by, each in results for text in each.warnings)),
        listed("Not checked", ((text, by) for by, each in results for text in each.not_checked)),
        listed("Open issues", ((text, by) for by, each in results for text in (*each.open_issues, *each.todo))),
        listed("Decisions", decisions),
    )


def proof_table(proof: Proof) -> str:
    rows = [
        (escape_line(row.name), f"{_MARKS[row.verdict]} {row.verdict}", fit(escape_line(row.detail), _ITEM_LIMIT))
        for row in proof.rows
    ]
    observed = f"autodev ran these itself, in a clean checkout of tree `{proof.tree[:10]}`."
    return paragraphs(table(("Check", "Result", "Observed"), rows), observed)


def new_body(parts: Parts) -> str:
    return paragraphs(*(_marked(name, text) for name, text in parts.items()))


def updated_body(body: str, before: Parts, parts: Parts) -> str:
    """The description after a rework. `before` holds the parts as the bot last wrote them.

    A summary that a person has edited is theirs from then on. The other parts must be true of the new commit, so they
    are rewritten, and the lines that a person put there follow them.
    """
    body = body.replace("\r\n", "\n")
    if not before and _RELEASED_ENDING in body and not _find("proof", body):
        # Version 0.1.0 kept no copy of its text, so there is no telling what a person has added.
        return fit(paragraphs(new_body(parts), _folded("The description before this rework", body)))
    merged = _merge(body, before, parts)
    if (excess := len(merged) + 100 - BODY_LIMIT) > 0:  # people's text is never what is cut
        share = fair_share([len(text) for text in parts.values()], max(sum(map(len, parts.values())) - excess, 0))
        return _merge(body, before, {name: fit(text, share) for name, text in parts.items()})
    return merged


def without_markers(body: str) -> str:
    return re.sub(r"<!-- /?autodev-part:\w+ -->\n*", "", body).strip()


def _merge(body: str, before: Parts, parts: Parts) -> str:
    summary = _find("summary", body)
    is_ours = summary and summary[1].strip() in (before.get("summary", "").strip(), parts["summary"].strip())
    if not without_markers(body):
        return new_body(parts)
    if summary and is_ours:
        body = body[: summary.start()] + _marked("summary", parts["summary"]) + body[summary.end() :]
    elif parts["summary"] != before.get("summary") or _find("latest", body):
        # The person's text stays, and the agent's goes beside it, since it may say something new.
        old, new = (_folded(_LATEST, each.get("summary", "")) for each in (before, parts))
        if not _find("latest", body):
            at = proof.start() if (proof := _find("proof", body)) else len(body)
            body = paragraphs(body[:at].strip(), _marked("latest", ""), body[at:])
        body = _rewrite(body, "latest", old, new)
    body = body if _find("notes", body) else paragraphs(_marked("notes", ""), body)
    body = body if _find("proof", body) else paragraphs(body, _marked("proof", ""))
    for name in ("notes", "proof"):
        body = _rewrite(body, name, before.get(name, ""), parts[name])
    return body


def _rewrite(body: str, name: str, old: str, new: str) -> str:
    """Replaces one part. The lines in it that the bot did not write are put after it."""
    found = _find(name, body)
    assert found
    ours = {*old.split("\n"), *new.split("\n")} - {""}
    theirs = "\n".join(line for line in found[1].split("\n") if line not in ours)
    kept = re.sub(r"\n{3,}", "\n\n", theirs).strip()
    return body[: found.start()] + paragraphs(_marked(name, new), kept) + body[found.end() :]


def _marked(name: str, text: str) -> str:
    return paragraphs(f"<!-- autodev-part:{name} -->", text, f"<!-- /autodev-part:{name} -->")


def _find(name: str, body: str) -> re.Match[str] | None:
    start = f"<!-- autodev-part:{name} -->"
    return re.search(rf"(?s){start}((?:(?!<!-- autodev-part:).)*?)<!-- /autodev-part:{name} -->", body)


def _summary(change: Description) -> str:
    summary, opening = prose(change.summary, _SUMMARY_LIMIT), change.why.strip().partition("\n\n")[0]
    # Not a closing keyword: the system closes the issue itself, once the merge is real.
    issue = f"Asked for in #{change.issue}." if change.issue else ""
    why = issue or escape_line(clip(opening, _WHY_LIMIT))
    if change.template and change.filled_template:
        return paragraphs(prose(change.filled_template, _SUMMARY_LIMIT, top_heading=3), issue)
    if change.template:
        tests = f"{escape_line(change.proof.headline)} The proof is below."
        return _fill(change.template, {"summary": summary, "why": why, "issue": issue, "tests": tests})
    return paragraphs(section("### Summary", summary), why and f"**Why:** {why}")


def _fill(template: str, answers: dict[str, str]) -> str:
    """Puts each answer under the heading that asks for it. Boxes stay unticked: nobody has vouched for them."""
    template = _PLACEHOLDER.sub("", template.replace("\r\n", "\n"))
    opening, *rest = _TEMPLATE_HEADING.split(template)
    topics = [next((t for t, words in _TOPICS.items() if re.search(words, each.lower())), "") for each in rest[::2]]
    if answers["why"] and "why" not in topics and not (answers["issue"] and "issue" in topics):
        answers["summary"] = paragraphs(answers["summary"], f"**Why:** {answers['why']}")
    sections = [answers["summary"] if "summary" not in topics else "", opening.strip()]
    for heading, text, topic in zip(rest[::2], rest[1::2], topics, strict=True):
        if answer := answers.pop(topic, ""):  # it takes the place of the instructions
            text = "\n".join(line for line in text.split("\n") if re.match(r"\s*[-*] \[[ xX]\]", line))
        sections += [heading, answer, re.sub(r"\n{3,}", "\n\n", fit(text.strip(), _SECTION_LIMIT))]
    return paragraphs(*sections)


def _proof(change: Description) -> str:
    proof, (files, added, removed) = change.proof, change.size
    notices = [text for text in proof.notices if not (change.unplanned and text.startswith("Outside the plan"))]
    listed = map(escape_line, change.acceptance)  # a proof by version 0.1.0 has no criteria
    is_long = "\n\n" in change.why.strip() or len(change.why) > _WHY_LIMIT
    return paragraphs(
        section("### Proof", proof_table(proof), f"**Size:** {plural(files, 'file')}, +{added:,} −{removed:,}"),
        fit(unpinned_section(proof), _SECTION_LIMIT),
        _list("Noticed by the system", list(map(escape_line, [*notices, *change.notices]))),
        _list("Acceptance criteria", list(map(with_its_tests, proof.criteria) if proof.criteria else listed)),
        section("### The agent reviewer's opinion", prose(change.review, _SECTION_LIMIT)),
        section("### How it got here", fit(escape_markdown(change.course), _SECTION_LIMIT)),
        _folded("The whole requirement", prose(change.why, _SECTION_LIMIT)) if is_long and not change.issue else "",
        _HOW_TO_ANSWER,
    )


def _attributed(text: str, by: str) -> str:
    """A list item. One of several paragraphs, or with a code block, is indented to stay one item."""
    rendered = prose(text, _ITEM_LIMIT).replace("\n", "\n  ")
    is_sentence = "\n" not in rendered and not rendered.startswith("#")
    return f"{rendered} _({escape_line(by)})_" if is_sentence else f"_({escape_line(by)})_\n\n  {rendered}"


def _list(heading: str, items: Sequence[str], lead: str = "") -> str:
    """What does not fit is counted, never dropped in silence."""
    room = _SECTION_LIMIT
    kept = [item for item in (fit(item, 2 * _ITEM_LIMIT) for item in items) if (room := room - len(item) - 3) >= 0]
    more = f"…and {len(items) - len(kept):,} more, in the run's ledger." if len(kept) < len(items) else ""
    return section(f"### {heading}", lead, bullets(kept), more) if items else ""


def _declaration(declared: Declaration) -> str:
    what = (
        "No test fails without this change" if declared.kind == "no-failing-test" else f"Changes {code(declared.test)}"
    )
    covers = f" (covers {declared.covered}: {', '.join(map(code, declared.covers))})" if declared.covered > 1 else ""
    return f"{what}{covers}: {escape_line(declared.reason)}"


def _folded(heading: str, markdown: str) -> str:
    return f"<details><summary>{heading}</summary>\n\n{markdown}\n\n</details>"
