"""Every comment and pull request text, as a snapshot. After a change, read the files in tests/snapshots whole."""

from dataclasses import replace

from bot.engine import events
from bot.engine.result import Budget, Finding, Result, Usage
from bot.forge.snapshot import Comment, Issue
from bot.forge.wording import comments, dashboard, merging, pull_request, replies
from bot.forge.wording.description import Description, new_body, parts_of
from bot.proof.model import Declaration, Proof, Row
from tests.rigs.engine import PERSON, Walk, graph, node
from tests.rigs.snapshots import assert_snapshot

LEDGER = "https://github.example/ledger"
ISSUE = Issue(7, "", "Add two()", "", "stranger", ("autodev",), "maintainer", 1, None, covered_by=(8,))
ASKED = node("ask", "human", title="Ship it?", outcomes=["approve", "reject", "later"])
CHANGE = Description(
    summary="Adds `two()`.\n\n## Design\n\n- One function\n- No state",
    why="Callers add one twice.\n\nThat is slow.",
    acceptance=("two() is 2",),
    review="Sound. The declaration holds.",
    proof=Proof(
        tree="a" * 40,
        base="b" * 40,
        passed=True,
        rows=[Row(name="Green", verdict="passed", detail="3 tests passed.")],
        declares=[Declaration(kind="changed-test", test="test_one", reason="It expected 1.")],
        notices=["Changes a dependency manifest: pyproject.toml"],
    ),
    issue=None,
    size=(2, 12, 1),
    results=[
        ("implementer", Result(warnings=["Breaking: `one()` raises.\n\n```py\none('a')\n```"], not_checked=["tsc"])),
        ("reviewer", Result(open_issues=["No docstring."], decisions=[Finding(title="Passed", body="It is small.")])),
    ],
    notices=("Has commits by colleague.",),
    unplanned=("setup.cfg",),
    course="`verify` sent it back once.",
)


def runs():
    walks = {name: Walk(graph("work", ASKED, edges="work>ask work:fail>work")) for name in STATES}
    for name, walk in walks.items():
        STATES[name](walk)
    return {name: walk.run for name, walk in walks.items()}


STATES = {
    "queued for a job": lambda walk: None,
    "working": lambda walk: walk.lease(),
    "waiting": lambda walk: (walk.finish("work"), walk.begin("ask")),
    "paused": lambda walk: walk.emit(events.Paused(actor=PERSON)),
    "blocked": lambda walk: (walk.finish("work", "fail", summary="2 tests fail."), walk.fail("work", "budget")),
    "blocked for good": lambda walk: walk.emit(events.Blocked(code="stuck", reason="No step can run.")),
    "no change": lambda walk: walk.fail("work", comments.NEEDS_NO_CHANGE),
    "done": lambda walk: walk.emit(events.Settled(reason="maintainer merged the pull request.")),
    "cancelled": lambda walk: walk.emit(events.Cancelled(reason="The issue lost its label.")),
}


def test_status_comments():
    texts = {name: comments.status(run, [], [], LEDGER, of_issue=True) for name, run in runs().items()}
    warned = comments.status(runs()["waiting"], [comments.EDIT_NOT_TAKEN], ["https://pull"], LEDGER, of_issue=True)
    texts |= {"with a warning": warned, "answered": comments.answered("two", LEDGER), "queued": comments.QUEUED}
    texts |= {f"held: {hold}": comments.held(ISSUE, hold) for hold in ("covered", "unvouched", "edited", "over")}
    texts["overtaken"] = comments.overtaken([8])
    texts["question on an issue"] = comments.question_on_issue("Which base?")
    texts["question on the dashboard"] = comments.question_on_dashboard("Which base?", "two", "Add two()")
    assert_snapshot("status_comments", texts)


def test_answers_to_commands():
    texts = {verb: comments.done(verb, "two") for verb in ("resume", "pause", "cancel", "note", "start", "include")}
    texts |= {f"unknown: {verb}": comments.unknown(verb) for verb in ("frobnicate", "approve")}
    texts |= {f"loop on: {on}": comments.switched(on=on) for on in (True, False)}
    texts |= {name: getattr(comments, name) for name in ("NOT_A_MAINTAINER", "NO_RUN_YET", "NOTED_FOR_LATER", "STARTS")}
    reasons = [comments.which_run("note"), comments.no_such_run("x"), comments.needs_label("autodev")]
    reasons += [comments.ON_OR_OFF, comments.NOTHING_TO_INCLUDE, comments.WHICH_COMMENT, comments.EDITED_SINCE]
    reasons += [replies.NO_QUESTION, replies.FIX_NEEDS_A_PULL, replies.FROM_A_FORK, replies.NO_TEST_COMMAND]
    texts["refusals"] = "\n\n".join(map(comments.refused, [*reasons, replies.not_a_work_branch("main")]))
    asked = Comment(1, 2, "maintainer", "", 0, url="https://comment")
    texts["whole"] = comments.reply(asked, [comments.not_stopped(runs()["waiting"]), replies.GOES_BACK])
    assert_snapshot("command_answers", texts)


def test_pull_requests():
    asked = graph(ASKED).nodes[0]
    inputs = {"problem": "It is **slow**.", "steps": ["Measure", "Mend"], "risk": {"level": "low", "score": 1}}
    texts = {
        "code": new_body(parts_of(CHANGE)),
        "for an issue": parts_of(replace(CHANGE, issue=7))["summary"],
        pull_request.question_title(asked, "Add two()"): pull_request.question(asked, "Add two()", inputs, None, "+2"),
        "records": pull_request.RECORDS,
    }
    assert_snapshot("pull_requests", texts)


def test_reasons_and_warnings():
    causes = ("title", "commits", "sign-off", "pull request", "unchanged")
    lines = [
        pull_request.awaiting_review(graph(ASKED).nodes[0], ["CI"], "the review by colleague was dismissed"),
        pull_request.PUSHED_WITHOUT_ROUTE,
        pull_request.retargeted("develop"),
        pull_request.conflict("main", ["a.py"]),
        pull_request.red_checks(["build"], [("build", "1 failed")]),
        pull_request.run_again("build"),
        *(pull_request.needs_a_person("lint", cause) for cause in causes),
        *(merging.landed_unproved("main", *why) for why in [("moved", None), ("prose", True), ("batch", False)]),
        merging.outrun("main", "/autodev merge"),
        merging.base_rewritten("main"),
        merging.rebase_it_yourself("autodev/two", "main"),
        merging.thrown_out(2),
        merging.taken_out("colleague"),
    ]
    assert_snapshot("reasons", {"each on its own": "\n\n".join(lines)})


def test_replies():
    unchanged, points = replies.changes("a", "a", ""), [("maintainer", "Rename it", "")]
    texts = {
        "nothing changed": replies.reworked(unchanged, points, in_threads=0, report=""),
        "in the terminal": replies.changes("a" * 40, "b" * 40, ""),
        "no answer": replies.answer(None, "The day's budget is spent.", "Why 2?", "https://comment"),
    }
    assert_snapshot("replies", texts)


def test_the_dashboard():
    rows = [dashboard.Row(run, "Add two()", (), LEDGER) for run in runs().values() if not run.ended]
    busy = dashboard.Dashboard(
        on=True,
        day="2027-01-02",
        spent=Usage(input_tokens=1200, usd=0.5),
        budget=Budget(usd=50),
        runs=rows,
        closed="More is queued.",
        queue=[("three", "Add three()"), ("issue-9", 9)],
        needing=[("four", "Add four()", ["three"])],
        held=[(ISSUE, "edited")],
        seeds=[("idea", "Speed it up")],
        problems=["requirements.json:3: a title is missing."],
        records_pull=5,
        state="https://state",
    )
    empty = {name: [] for name in ("runs", "queue", "needing", "held", "seeds", "problems")}
    idle = replace(busy, on=False, day="", records_pull=None, **empty)
    assert_snapshot(
        "dashboard", {"busy": dashboard.dashboard(busy), "idle": dashboard.dashboard(idle).partition("<d")[0]}
    )
