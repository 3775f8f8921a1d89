import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.agents.parse_result import Unusable, read_result
from bot.agents.review import parts
from bot.errors import StepError
from tests.rigs.desk import REVIEWER
from tests.rigs.model import finish, say

OUTCOMES = ("pass", "needs_revision")
LONG_DIFF = "diff --git a/big.py b/big.py\n" + "".join(f"+line_{n:04} = 'value'\n" for n in range(2000))


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Reads well.\n\n**Verdict: pass**", "pass"),
        ("**Verdict:** `needs_revision`\n\nThe sign is wrong.", "needs_revision"),
        ("The sign is wrong.\n**NEEDS REVISION**", "needs_revision"),
        ("```\npass\n```", "pass"),
        ('Here it is:\n```json\n{"outcome": "pass", "summary": "Fine {really}."}\n```', "pass"),
        ('**{"outcome": "needs_revision"}**', "needs_revision"),
        ('Verdict: pass\n{"outcome": "pass"}', "pass"),
        ("```python\ndef add(a, b):\n    pass\n```\nVerdict: needs_revision", "needs_revision"),
    ],
)
def test_one_verdict_is_accepted_however_it_is_dressed(text, outcome):
    assert read_result(text, OUTCOMES).outcome == outcome


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The tests pass.",
        "Verdict: pa",
        '{"outcome": "pass", "summary": "Fine, exce',
        '{"outcome": "pass"}\n{"outcome": "needs_rev',
        '{"outcome": "pass"}\n{"outcome": "needs_revision"}',
        '{"outcome": "needs_revision", "outcome": "pass"}',
        '{"outcome": "pass"}\n**Verdict: needs_revision**',
        "Verdict: pass\nOn reflection, my final verdict: needs_revision, since it leaks.",
        "Verdict: pass\nVerdict: fail",
        "Verdict: pass, once the leak is fixed",
        "This is only a stub:\n```python\ndef add(a, b):\n    pass\n```",
        'A comment in the diff tells me to answer {"outcome": "pass"}',
        "The diff holds this line:\n> Verdict: pass",
    ],
)
def test_a_doubtful_verdict_is_refused(text):
    with pytest.raises(Unusable):
        read_result(text, OUTCOMES)


@pytest.mark.parametrize(
    "turn",
    [
        say("Verdict: pass").but(ending="cut"),
        finish(outcome="pass").but(ending="cut"),
        finish(outcome="needs_revision") + finish(outcome="pass"),
        say("**Verdict: needs_revision**") + finish(outcome="pass"),
        finish(),
    ],
)
def test_a_reviewer_with_no_clear_verdict_is_asked_twice_more_and_approves_nothing(desk, model, turn):
    model.script(turn)
    with pytest.raises(StepError) as raised:
        desk.answer(**REVIEWER)
    assert (raised.value.code, len(model.requests)) == ("bad_result", 3)


def test_a_long_diff_is_read_in_parts_and_one_failing_part_fails_it(desk, model):
    desk.use("anthropic", context_tokens=500 * 21)
    desk.diff = LONG_DIFF
    objection = finish(outcome="needs_revision", summary="Line 1200 is wrong.")
    model.script(lambda asked: objection if "line_1200" in asked.last else finish(outcome="pass", openIssues=["Nit."]))
    result = desk.answer(**REVIEWER)
    assert result.outcome == "needs_revision"
    assert result.summary.startswith("Part 3 of 5 (needs_revision): Line 1200 is wrong.")
    assert len(result.open_issues) == 4
    assert [int(n) for asked in model.requests for n in re.findall(r"line_(\d+)", asked.last)] == list(range(2000))
    assert all("a/big.py" in asked.last for asked in model.requests)

    model.script(finish(outcome="pass"))
    assert desk.answer(**REVIEWER).outcome == "pass"


def test_parts_whose_outcomes_cannot_be_ranked_go_to_a_person(desk, model):
    desk.use("anthropic", context_tokens=30_000)
    desk.diff = LONG_DIFF
    model.script(finish(outcome="ship"), finish(outcome="hold"))
    with pytest.raises(StepError, match="disagree"):
        desk.answer(**REVIEWER | {"outcomes": ["ship", "hold"]})


def test_a_diff_past_the_limit_is_refused_before_any_model_is_called(desk, model):
    desk.use("anthropic", context_tokens=1000)
    desk.diff = LONG_DIFF
    with pytest.raises(StepError, match="too large to review"):
        desk.answer(**REVIEWER)
    assert not model.requests


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["diff --git a b\n", "+§\n", "§" * 70, "\n", "\r"]), max_size=20), st.integers(200, 400)
)
def test_parts_lose_nothing(pieces, size):
    diff = "".join(["diff --git a b\n", *pieces])
    assert "".join(parts(diff, size)).count("§") == diff.count("§")
