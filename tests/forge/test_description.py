"""A pull request's description: the template, the limits, and what a rework keeps of a person's edits."""

from dataclasses import replace

import pytest

from bot.engine.result import Result
from bot.forge.markup import BODY_LIMIT
from bot.forge.wording.description import Description, new_body, parts_of, updated_body, without_markers
from bot.proof.model import Proof, Row

PROOF = Proof(
    tree="a" * 40, base="0" * 40, passed=True, rows=[Row(name="Green", verdict="passed", detail="3 tests passed.")]
)
FIRST = Description("Adds two.", "We need it.", (), "Sound.", PROOF, None, (1, 2, 0))
SECOND = replace(
    FIRST,
    summary="Adds twenty-two.",
    proof=PROOF.model_copy(update={"tree": "b" * 40}),
    results=[("implementer", Result(warnings=("It is 22 now.",)))],
)
BEFORE, AFTER = parts_of(FIRST), parts_of(SECOND)
EDITS = {
    "a line on top": lambda body: f"MINE\n\n{body}",
    "a line at the end": lambda body: f"{body}\n\nMINE",
    "the summary": lambda body: body.replace("Adds two.", "MINE"),
    "a line in the proof": lambda body: body.replace("### Proof", "### Proof\n\nMINE"),
    "everything": lambda body: "MINE",
    "half a marker": lambda body: body.replace("<!-- /autodev-part:summary -->", "MINE"),
    "in a browser": lambda body: f"MINE\n{body}".replace("\n", "\r\n"),
    "at the limit": lambda body: "x" * (BODY_LIMIT - len(body) - 100) + f"\n\n{body}\n\nMINE",
}


def test_an_unedited_description_is_simply_replaced():
    assert updated_body(new_body(BEFORE), BEFORE, AFTER) == new_body(AFTER)


@pytest.mark.parametrize("edit", EDITS)
def test_a_rework_keeps_a_persons_words_and_shows_all_that_is_new(edit):
    body = updated_body(EDITS[edit](new_body(BEFORE)), BEFORE, AFTER)
    assert body.count("MINE") == 1
    assert "It is 22 now." in body
    assert "Adds twenty-two." in body
    assert "a" * 10 not in body
    assert len(body) < BODY_LIMIT
    if edit != "at the limit":
        assert updated_body(body, BEFORE, AFTER) == body  # as after a crash
        assert updated_body(body, AFTER, AFTER) == body


def test_a_description_by_the_first_release_is_kept_whole():
    old = "**What:** x\n\nMINE\n\n**Request changes** to send it back with your comments."
    assert old in updated_body(old, {}, AFTER)


def test_no_amount_of_agents_text_crowds_out_the_proof():
    flood = "<" * 70_000
    result = Result(warnings=[f"{n} {flood}" for n in range(30)], not_checked=[flood], open_issues=[flood])
    change = replace(FIRST, summary=flood, why=flood, review=flood, acceptance=[flood] * 9, results=[("a", result)])
    body = new_body(parts_of(change))
    assert len(body) < BODY_LIMIT
    assert "more, in the run's ledger" in body
    assert "| Green |" in body


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("## Motivation\n<!-- Why? -->\n## Solution\nSay how.", "## Motivation|We need it.|## Solution|Adds two."),
        (
            "# Summary\r\n\r\nFixes #\r\n# Checklist\r\n- [ ] CLA",
            "# Summary|Adds two.|**Why:** We need it.|# Checklist|- [ ] CLA",
        ),
        ("Thanks!\n\n* \n* ", "Adds two.|**Why:** We need it.|Thanks!"),
        ("**Type of change**\n- [ ] Bug", "Adds two.|**Why:** We need it.|**Type of change**|- [ ] Bug"),
    ],
)
def test_a_template_that_the_agent_did_not_fill_in_is_filled_by_its_headings(template, filled):
    assert parts_of(replace(FIRST, template=template))["summary"].split("\n\n") == filled.split("|")


def test_the_agents_own_filling_of_the_template_is_shown_and_acts_on_nothing():
    change = replace(FIRST, template="## What", filled_template="## What\n- [x] Tested, cc @team", issue=7)
    assert (
        without_markers(parts_of(change)["summary"]) == "### What\n\n- [x] Tested, cc @\u200bteam\n\nAsked for in #7."
    )
