"""`/autodev` comments: each is answered once, whatever happens to events, ticks and requests."""

import json

import pytest

from tests.rigs.sample import BACKLOG, backlog, project

pytestmark = pytest.mark.real

ASKS = {"name": "asks", "nodes": [{"id": "ok", "type": "human", "title": "Go ahead?"}]}


def asking(*ids, **config):
    """Requirements whose runs wait on a question at once, with no work to do."""
    entries = ({"id": name, "title": f"Do {name}", "graph": "asks"} for name in ids)
    return {**project(*entries, **config), "graphs/asks.json": json.dumps(ASKS)}


def notes(runner, run):
    return [(event["actor"], event["text"]) for event in runner.laptop.events(run, "noted")]


def test_a_run_is_steered_from_its_pull_request_and_from_the_dashboard(hosted):
    github, runner = hosted(asking("a", "a b"))
    runner.tick()
    (first, second), dashboard = github.pulls(), runner.dashboard()

    assert "Paused `a`" in runner.command(first, "/autodev pause")
    assert "`/autodev resume a`" in dashboard.body
    answer = runner.command(dashboard, "Thanks.\r\n/autodev note `a` Mind\r\nthe gap.\r\n/autodev resume a")
    assert "Noted" in answer and "Resumed `a`" in answer
    assert notes(runner, "a") == [("person:maintainer", "Mind\nthe gap.")]

    assert "Cancelled `a b`" in runner.command(dashboard, "/autodev cancel a b", by="colleague")
    assert (first.state, second.state) == ("open", "closed")
    assert runner.laptop.status("a b")["reason"] == "colleague cancelled it."


def test_every_refusal_is_answered_and_changes_nothing(hosted):
    github, runner = hosted(asking("a"))
    runner.tick()
    (pull,), dashboard, before = github.pulls(), runner.dashboard(), runner.laptop.events("a")
    cases = [
        (pull, "/autodev cancel", "outsider", "write access"),
        (pull, "/autodev loop off", "triager", "write access"),
        (pull, "/autodev cancel b", "maintainer", 'no unfinished run "b"'),
        (pull, "/autodev note", "maintainer", "needs between 1 and"),
        (pull, "/autodev resume", "maintainer", "neither blocked nor paused"),
        (pull, "/autodev decide approve", "maintainer", "a review of one exact commit"),
        (pull, "/autodev start", "maintainer", 'with the label "autodev"'),
        (pull, "/autodev include", "maintainer", "an issue whose run is under way"),
        (dashboard, "/autodev cancel", "maintainer", "`/autodev cancel RUN`"),
        (dashboard, "/autodev note b hello", "maintainer", "`/autodev note RUN TEXT`"),
        (dashboard, "/autodev loop maybe", "maintainer", "`/autodev loop on` or"),
        (dashboard, "/autodev @everyone", "maintainer", "There is no command"),
        (dashboard, "/autodev", "maintainer", "What it does"),
    ]
    asked = [github.comment(where, text, by=by) for where, text, by, _ in cases]
    assert runner.tick().code == 0
    runner.tick()
    for comment, (where, _, _, words) in zip(asked, cases, strict=True):
        (answer,) = runner.said(where, f"answer:{comment.id} ")
        assert words in answer
    assert runner.laptop.events("a") == before
    assert "The loop is on" in dashboard.body


def test_quoted_commands_and_bots_wake_nothing(hosted):
    github, runner = hosted(asking("a"))
    runner.token = github.mint("maintainer")  # so that our own comments have every right
    runner.tick()
    (pull,) = github.pulls()
    runner.command(pull, "/autodev help")
    github.comment(pull, "/autodev cancel", by="other[bot]")
    for talk in ("> /autodev cancel", "```\n/autodev cancel\n```", "Try /autodev cancel", "<!--\n/autodev cancel\n-->"):
        github.comment(pull, talk)
    writes = len(github.writes())
    for _ in range(10):
        runner.tick()
    assert (len(github.writes()), runner.queued(), pull.state) == (writes, [], "open")


def test_a_command_is_obeyed_and_answered_once_through_faults(hosted):
    github, runner = hosted(asking("a"))
    runner.tick()
    (pull,) = github.pulls()
    github.comment(pull, "/autodev note Once.")
    faults = [
        lambda: github.fail("GET /collaborators", 502, times=None),
        lambda: github.fail("git push", 500, skip=1, times=None),  # after the lock, so the answer is out
        lambda: github.fail("GET /issues/.*/comments", 502, times=None),
    ]
    for fault in faults:
        hook = fault()
        assert runner.tick().code == 1
        hook.cancel()
    github.before("git push", lambda _: runner.tick())  # a doubled event, whose tick gets there first
    runner.tick()
    runner.tick()
    assert notes(runner, "a") == [("person:maintainer", "Once.")]
    assert len(runner.said(pull, "answer")) == 1


def test_a_command_whose_event_was_lost_is_found_days_later_and_old_talk_is_not_read_for_ever(hosted):
    github, runner = hosted(asking("a"))
    runner.tick()
    (pull,) = github.pulls()
    for _ in range(120):
        github.comment(pull, "Chatter.", by="outsider")
    github.comment(pull, "/autodev note Late.")
    runner.wait(3 * 86_400)
    runner.tick()
    assert len(runner.said(pull, "answer")) == 1

    for _ in range(120):
        github.comment(pull, "Chatter.", by="outsider")
    runner.wait(86_400)
    runner.tick()
    github.log.clear()
    runner.tick()
    assert (len(github.api_requests()), github.writes()) == (2, [])
    assert notes(runner, "a") == [("person:maintainer", "Late.")]


def test_the_switch_holds_the_queue(hosted):
    github, runner = hosted(asking())
    runner.tick()
    dashboard = runner.dashboard()
    assert "The loop is off" in runner.command(dashboard, "/autodev loop off")
    github.commit({BACKLOG: backlog("two")})
    issue, dropped = (github.open_issue(title, labels=["autodev"]) for title in ("Add three()", "Add four()"))
    github.comment(dropped, "/autodev cancel")
    runner.command(issue, "/autodev note Make it odd.")
    assert runner.queued() == []
    assert "**The loop is off.**" in dashboard.body
    assert f"## Queue (2)\n\n1. `two` Add two()\n1. `issue-{issue.number}` #{issue.number}" in dashboard.body
    assert "**Queued.**" in runner.said(issue)[0]

    runner.command(dashboard, "/autodev loop on")
    assert [run.inputs["run"] for run in runner.queued()] == ["two", f"issue-{issue.number}"]
    (start,) = runner.laptop.events(f"issue-{issue.number}", "started")
    assert start["input"]["requirement"]["comments"] == [{"by": "maintainer", "text": "Make it odd."}]
