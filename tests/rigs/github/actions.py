"""Workflow runs, their jobs and artifacts, and commit statuses. Nothing is executed: tests say how a job ends."""

import io
import zipfile
from functools import lru_cache

import yaml

from tests.rigs.github.expressions import interpolate
from tests.rigs.github.model import Artifact, Job, Refusal, Status, WorkflowRun, invalid, not_found

WORKFLOWS = ".github/workflows"
PASSING = ("success", "neutral", "skipped")


def workflow_files(world, commit=None):
    """file name -> blob"""
    commit = commit or world.tip(world.default_branch)
    folder = commit and world.git.entry(commit, WORKFLOWS)
    return {name: sha for name, (_, sha) in world.git.entries(folder[1]).items()} if folder else {}


@lru_cache
def _parse(data):
    return yaml.load(data, yaml.BaseLoader) or {}  # all text, so that `on` stays "on"


def definition(world, file, commit=None):
    data = world.git.file(commit or world.tip(world.default_branch), f"{WORKFLOWS}/{file}")
    return _parse(data) if data else {}


def start_run(world, workflow, event, commit, branch, account, name=None, title=None, inputs=None):
    name = name or definition(world, workflow).get("name") or f"{WORKFLOWS}/{workflow}"
    run = WorkflowRun(
        world.new_id(), workflow, name, title or name, event, commit, branch, account, world.now(), inputs or {}
    )
    world.runs[run.id] = run
    world.runs_on.setdefault(commit, []).append(run)
    return run


def _inputs(workflow, given):
    triggers = workflow.get("on", ())
    if "workflow_dispatch" not in ([triggers] if isinstance(triggers, str) else triggers):
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    trigger = triggers["workflow_dispatch"] if isinstance(triggers, dict) else None
    declared = {name: spec or {} for name, spec in ((trigger or {}).get("inputs") or {}).items()}
    if unexpected := [name for name in given if name not in declared]:
        raise Refusal(422, f"Unexpected inputs provided: {unexpected}".replace("'", '"'))
    inputs = {name: spec["default"] for name, spec in declared.items() if "default" in spec} | given
    for name, spec in declared.items():
        if spec.get("required") == "true" and name not in inputs:
            raise Refusal(422, f"Required input '{name}' not provided")
    return inputs


def dispatch(world, account, file, ref, given):
    if file not in workflow_files(world):
        raise not_found()
    branch = ref.removeprefix("refs/heads/")
    if not (commit := world.tip(branch)):
        raise Refusal(422, f"No ref found for: {ref}")
    workflow = definition(world, file, commit)
    inputs = _inputs(workflow, given)
    context = {f"{prefix}.{k}": v for prefix in ("inputs", "github.event.inputs") for k, v in inputs.items()}
    context |= {"github.event_name": "workflow_dispatch", "github.actor": account.login, "github.ref_name": branch}
    title = interpolate(workflow.get("run-name", ""), context | {"github.workflow": workflow.get("name", "")}).strip()
    return start_run(world, file, "workflow_dispatch", commit, branch, account, title=title, inputs=inputs)


def start_ci(world, token, event, commit, branch, hold=False):
    """The default token's pushes start nothing, and its pull requests' runs wait for a person."""
    if token.is_default and event == "push":
        return
    for workflow in world.ci:
        run = start_run(world, workflow, event, commit, branch, token.account)
        if hold or token.is_default:
            run.status, run.conclusion = "completed", "action_required"
        else:
            release(world, run)


def release(world, run):
    _start_jobs(world, run, world.ci[run.workflow][0])


def _start_jobs(world, run, names):
    _, result = world.ci.get(run.workflow, ((), None))
    for job in [add_job(world, run, name) for name in names]:
        conclusion = result(job) if callable(result) else result
        set_job(world, job, conclusion, job.log)


def add_job(world, run, name):
    job = Job(world.new_id(), run, name, world.now(), run.attempt)
    run.attempts.append(job)
    world.jobs[job.id] = job
    return job


def set_job(world, job, conclusion, log=""):
    """With no conclusion the job is running."""
    job.status, job.conclusion, job.log = "completed" if conclusion else "in_progress", conclusion, log
    run, conclusions = job.run, [each.conclusion for each in job.run.jobs]
    run.updated = world.now()
    if all(conclusions):
        run.status, run.conclusion = "completed", next((c for c in conclusions if c not in PASSING), "success")
    else:
        run.status, run.conclusion = "in_progress", None


def finish(world, run, conclusion):
    for job in run.jobs:
        set_job(world, job, job.conclusion or conclusion, job.log)
    run.status, run.conclusion, run.updated = "completed", conclusion, world.now()


def rerun(world, run, jobs):
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if not jobs:
        raise Refusal(403, "This workflow run cannot be retried")
    run.attempt += 1
    _start_jobs(world, run, [job.name for job in jobs])


def upload(world, run, name, files):
    if any(artifact.name == name for artifact in run.artifacts):
        raise Refusal(409, "an artifact with this name already exists on the workflow run")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    artifact = Artifact(world.new_id(), run, name, buffer.getvalue(), world.now())
    run.artifacts.append(artifact)
    world.artifacts[artifact.id] = artifact
    return artifact


def post_status(world, account, commit, context, state, description=None, url=None):
    if world.git.kind(commit) != "commit":
        raise Refusal(422, f"No commit found for SHA: {commit}")
    if state not in ("error", "failure", "pending", "success"):
        raise invalid("Status", "state is not included in the list", "state")
    if description and len(description) > 140:
        raise invalid("Status", "description is too long (maximum is 140 characters)", "description")
    if description and max(description) > "\uffff":
        raise invalid("Status", "description doesn't accept 4-byte Unicode", "description")
    status = Status(world.new_id(), commit, context, state, description, url, account, world.now())
    world.statuses_on.setdefault(commit, []).append(status)
    return status


def statuses(world, commit):
    """The latest of each context."""
    return list({status.context.lower(): status for status in world.statuses_on.get(commit, ())}.values())


def jobs(world, commit):
    return [job for run in world.runs_on.get(commit, ()) for job in run.jobs]


def results(world, commit):
    """name -> passed, pending or failed, as rules see it: a dispatched run's checks do not count."""
    words = {None: "pending", "pending": "pending"} | dict.fromkeys(PASSING, "passed")
    named = {job.name: job.conclusion for job in jobs(world, commit) if job.run.event != "workflow_dispatch"}
    named |= {status.context: status.state for status in statuses(world, commit)}
    return {name: words.get(result, "failed") for name, result in named.items()}
