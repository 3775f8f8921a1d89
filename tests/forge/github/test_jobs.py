"""Work in Actions, and the parcels that come back."""

import pytest

from bot.forge.github import jobs
from bot.forge.protocol import ForgeRefused, ForgeUnavailable
from tests.rigs.github.traffic import Response

NONCE = "0123456789abcdef"
PARCEL = f"parcel-{NONCE}"


@pytest.fixture(autouse=True)
def workflow(github):
    github.add_workflow(jobs.WORKFLOW, inputs=("run", "nonce"), run_name="${{ inputs.run }} (${{ inputs.nonce }})")


@pytest.fixture
def run(github, forge):
    forge.jobs.dispatch("slugify", NONCE)
    return github.dispatches()[0]


def test_a_job_is_pending_until_its_run_has_completed(github, forge, run, tmp_path):
    dest = tmp_path / "parcel"
    assert (forge.jobs.state(NONCE), forge.jobs.state(NONCE[:8])) == ("pending", "unknown")
    assert not forge.jobs.parcel(NONCE, dest)
    artifact = github.upload_artifact(run, PARCEL, {"events.jsonl": "{}", "inner/bundle": b"\0"})
    assert forge.jobs.parcel(NONCE, dest)
    assert (dest / "inner/bundle").read_bytes() == b"\0"
    assert forge.jobs.state(NONCE) == "pending"
    assert forge.jobs.alive(str(run.id)) is True
    github.finish_run(run, "cancelled")
    assert forge.jobs.state(NONCE) == "over"
    assert forge.jobs.alive(str(run.id)) is False
    assert forge.jobs.alive("1") is False
    artifact.expired = True
    assert not forge.jobs.parcel(NONCE, dest)


def test_one_request_tells_the_state_of_every_lease(github, forge):
    nonces = [f"{index:016x}" for index in range(20)]
    for nonce in nonces:
        forge.jobs.dispatch("slugify", nonce)
    assert {forge.jobs.state(nonce) for nonce in nonces} == {"pending"}
    assert len(github.api_requests("GET")) == 1


def test_a_dispatch_whose_answer_was_lost_starts_one_job(github, forge):
    github.fail("dispatches", 502, after=True)
    forge.jobs.dispatch("slugify", NONCE)
    assert [run.inputs for run in github.dispatches()] == [{"run": "slugify", "nonce": NONCE}]


@pytest.mark.parametrize("field", ["event", "branch", "workflow", "commit"])
def test_a_parcel_from_any_other_run_is_not_taken(github, forge, run, tmp_path, field):
    other = github.commit({"a": "a"}, branch="other")
    setattr(run, field, {"event": "pull_request", "branch": "other", "workflow": "ci.yml", "commit": other}[field])
    github.upload_artifact(run, PARCEL, {"events.jsonl": "{}"})
    assert not forge.jobs.parcel(NONCE, tmp_path / "parcel")


@pytest.mark.parametrize(
    ("files", "reason"),
    [({"../escaped": ""}, "outside itself"), ({"big": bytes(2 << 20)}, "limit of 1 MB"), (None, "not a sound zip")],
)
def test_a_bad_parcel_is_refused_before_anything_is_unpacked(github, forge, run, tmp_path, monkeypatch, files, reason):
    monkeypatch.setattr(jobs, "PARCEL_BYTES", 1 << 20)
    artifact = github.upload_artifact(run, PARCEL, files or {})
    artifact.archive = artifact.archive if files else b"not a zip"
    with pytest.raises(ForgeRefused, match=reason):
        forge.jobs.parcel(NONCE, tmp_path / "parcel")
    assert not (tmp_path / "parcel").exists()
    assert not (tmp_path / "escaped").exists()


def test_a_workflow_runs_once_for_each_merge_and_a_missing_one_says_so(github, connect):
    first = github.add_workflow("deploy.yml")
    github.fail("dispatches", 502, after=True)
    with pytest.raises(ForgeUnavailable):
        connect().run_workflow("deploy.yml", "main", first)
    second = github.commit({"a": "a"})
    connect().run_workflow("deploy.yml", "main", first)
    assert len(github.dispatches("deploy.yml")) == 1
    connect().run_workflow("deploy.yml", "main", second)
    assert len(github.dispatches("deploy.yml")) == 2
    with pytest.raises(ForgeRefused, match="Commit that workflow"):
        connect().run_workflow("absent.yml", "main", second)


def test_a_job_is_found_although_filtered_lists_of_runs_are_stale(github, forge, run):
    github.settings.stale_run_lists = True
    github.finish_run(run)
    assert forge.jobs.state(NONCE) == "over"


def test_a_parcel_is_found_although_no_list_has_its_run(github, forge, run, tmp_path):
    github.upload_artifact(run, PARCEL, {"events.jsonl": "{}"})
    github.before("GET /actions/workflows/.*/runs", lambda _: Response(200, {"workflow_runs": []}), times=None)
    assert forge.jobs.parcel(NONCE, tmp_path / "parcel")


@pytest.mark.parametrize(("token", "watchers"), [("token", 1), ("app_token", 0)])
def test_a_rerun_by_the_default_token_starts_a_job_that_waits_for_its_end(github, connect, propose, token, watchers):
    github.add_workflow(jobs.TICK_WORKFLOW, inputs=("watch",))
    forge, number = connect(getattr(github, token)), propose()
    failed = github.report_check(number, "build", "failure")
    assert forge.rerun(*forge.pull(number).checks)
    assert [run.inputs for run in github.dispatches()] == [{"watch": str(failed.run.id)}] * watchers
