"""Pull requests that are approved at once."""

import pytest

from tests.rigs.sample import BACKLOG, TEST, adds, forbids
from tests.rigs.web import web

NAMES = ("two", "three", "four", "five", "six")
MERGE = "PUT .*/merge"


def approve_all(team):
    for name in NAMES:
        team.github.approve(team.pull(name))


def merged(team):
    return [name for name in NAMES if team.pull(name).merged]


def merge_proofs(team):
    return [result for name in NAMES for result in team.results("reprove", name)]


def order(team):
    """The names as the bot takes them: its runs began in one tick, so by the time that each was admitted."""
    return sorted(NAMES, key=lambda name: team.runner.laptop.events(name)[0]["at"])


def test_they_land_on_one_proof_with_one_commit_to_the_backlog(team):
    before, jobs = team.github.tip(), len(team.github.dispatches())
    approve_all(team)
    team.settle()
    assert merged(team) == list(NAMES)
    assert len(team.github.dispatches()) == jobs + 1
    (proof,) = merge_proofs(team)
    assert "6 tests passed" in proof.output["rows"][0]["detail"]
    assert team.github.world.git.git("rev-list", "--count", f"{before}..main", "--", BACKLOG).stdout.strip() == b"1"
    assert {run["status"] for run in team.runner.laptop.runs().values()} == {"done"}


@pytest.mark.real
def test_the_one_that_is_red_with_another_goes_back_and_the_rest_land(team):
    first, _, culprit, *_ = order(team)
    team.github.push(team.pull(culprit), {"test_alone.py": forbids(first)})
    team.settle()
    approve_all(team)
    team.then({**adds(culprit), "status": "failed"}, run=culprit)
    team.settle()
    assert set(merged(team)) == set(NAMES) - {culprit}
    assert "test_alone" in team.results("merge", culprit)[-1].summary
    assert len(merge_proofs(team)) <= 4


def test_each_member_passes_the_gate_afresh_and_a_batch_that_is_cut_short_is_proved(team):
    *earlier, last_in, withdrawn, after = order(team)
    approve_all(team)
    team.tick()
    pull = team.pull(last_in)
    team.github.before(f"PUT /pulls/{pull.number}/merge", lambda _: team.github.set_draft(team.pull(withdrawn)))
    team.settle()
    assert set(merged(team)) == {*earlier, last_in, after}
    assert "not all of them could be merged. What landed has been proved since, and passes." in team.says(last_in)
    assert "is a draft" in team.says(withdrawn)


@pytest.mark.real
def test_a_tick_that_is_cut_off_half_way_leaves_the_batch_to_the_next(team):
    approve_all(team)
    team.tick()
    outage = team.github.fail(f"PUT /pulls/{team.pull(order(team)[3]).number}/merge", 502, times=None)
    team.runner.work(*team.runner.queued())
    assert len(merged(team)) == 3

    outage.cancel()
    team.settle()
    assert merged(team) == list(NAMES)
    assert len(merge_proofs(team)) == 1


def test_a_proof_is_not_used_for_a_batch_that_has_lost_a_member(team):
    gone = order(team)[2]
    approve_all(team)
    team.tick()
    team.github.close(team.pull(gone))
    team.runner.work(*team.runner.queued())
    assert len(merged(team)) == 1

    team.settle()
    assert set(merged(team)) == set(NAMES) - {gone}


@pytest.mark.real
def test_a_merge_that_comes_too_soon_after_the_one_before_does_not_cut_the_batch_short(team, monkeypatch):
    monkeypatch.setattr("bot.loop.tick.batches.TOO_SOON_SECONDS", 0)
    approve_all(team)
    team.github.fail(MERGE, 405, "Base branch was modified. Review and try the merge again.", skip=2, times=2)
    team.settle()
    assert merged(team) == list(NAMES)
    assert len(merge_proofs(team)) == 1


@pytest.mark.real
def test_a_batch_that_timed_out_once_sends_nobody_back(pair):
    with web(pages := {"/": (200, {}, "slow")}) as server:
        ask = f"import urllib.request as web; exit(web.urlopen('{server.url}/').read() == b'slow')"
        test = f'if [ -f two.py ] && ! python -c "{ask}"; then sleep 60; fi; {TEST}'
        pair.configure(test=test, test_timeout=3, services={"pace": server.server_port})
        for name in ("two", "three"):
            pair.github.approve(pair.pull(name))
        pair.tick()
        pair.runner.work(*pair.runner.queued())
        pages.clear()
        pair.settle()
    assert [pair.pull(name).merged for name in ("two", "three")] == [True, True]
    assert [len(pair.results("implement", name)) for name in ("two", "three")] == [1, 1]
