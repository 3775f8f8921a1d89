"""REST: statuses, checks, workflow runs, logs and artifacts."""

from tests.rigs.github import actions, shapes
from tests.rigs.github.model import Job, Refusal, WorkflowRun, not_found
from tests.rigs.github.routing import route
from tests.rigs.github.traffic import Response
from tests.rigs.github.world import found


@route("POST /statuses/{sha}", "statuses", 201)
def create_status(call, sha):
    body = call.body
    details = (body.get("context", "default"), call.need("state"), body.get("description"), body.get("target_url"))
    return shapes.status(call.world, actions.post_status(call.world, call.account, sha, *details))


@route("POST /check-runs", "checks", 201)
def create_check_run(call):
    """It is kept apart from the commit's other checks: only its annotations are of interest."""
    world, output = call.world, call.body.get("output", {})
    if not call.account.is_bot:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    if len(output.get("annotations", ())) > 50:
        raise Refusal(422, "Invalid request.\n\nNo more than 50 items are allowed.")
    commit = call.need("head_sha")
    world.annotations.setdefault(commit, []).extend(output.get("annotations", ()))
    run = WorkflowRun(world.new_id(), "", "", "", "", commit, None, call.account, world.now())
    job = Job(world.new_id(), run, call.need("name"), world.now(), 1, "completed", call.body.get("conclusion"))
    return shapes.check_run(world, job)


@route("GET /check-runs/{check_run_id}", "checks")
def get_check_run(call, id):
    return shapes.check_run(call.world, found(call.world.jobs, id))


@route("GET /actions/permissions/workflow", "administration")
def get_workflow_permissions(call):
    if not (call.account.is_bot or call.account.role == "admin"):
        raise Refusal(403, "Must have admin rights to Repository.")
    may = call.world.settings.actions_may_open_pulls
    return {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": may}


@route("POST /actions/workflows/{workflow_id}/dispatches", "actions", 204)
def dispatch(call, file):
    run = actions.dispatch(call.world, call.account, file, call.need("ref"), call.body.get("inputs") or {})
    if not call.body.get("return_run_details"):
        return None
    shown = shapes.workflow_run(call.world, run)
    return Response(200, {"workflow_run_id": run.id, "run_url": shown["url"], "html_url": shown["html_url"]})


@route("GET /actions/workflows/{workflow_id}/runs", "actions")
def list_workflow_runs(call, file):
    runs = [run for run in reversed(call.world.runs.values()) if run.workflow == file]
    if not runs and file not in actions.workflow_files(call.world):
        raise not_found()
    if call.world.settings.stale_run_lists and call.query.keys() - {"page", "per_page"}:
        runs = []
    for key, field in (("event", "event"), ("branch", "branch"), ("head_sha", "commit")):
        runs = [run for run in runs if call.query.get(key) in (None, getattr(run, field))]
    runs = [run for run in runs if call.query.get("status", run.status) in (run.status, run.conclusion)]
    return call.counted_page("workflow_runs", runs, shapes.workflow_run)


@route("GET /actions/runs/{run_id}", "actions")
def get_run(call, id):
    return shapes.workflow_run(call.world, found(call.world.runs, id))


@route("POST /actions/runs/{run_id}/rerun-failed-jobs", "actions", 201)
def rerun_failed_jobs(call, id):
    run = found(call.world.runs, id)
    actions.rerun(call.world, run, [job for job in run.jobs if job.conclusion not in actions.PASSING])
    return {}


@route("GET /actions/jobs/{job_id}/logs", "actions")
def download_log(call, id):
    job = found(call.world.jobs, id)
    if job.status != "completed":
        raise not_found()
    prefix = shapes.stamp(job.started).replace("Z", ".0000000Z ")
    text = "\ufeff" + "".join(f"{prefix}{line}\n" for line in job.log.splitlines())
    return _redirect(call.world, text.encode(), "text/plain")


@route("GET /actions/runs/{run_id}/artifacts", "actions")
def list_artifacts(call, id):
    shown = [each for each in found(call.world.runs, id).artifacts if call.query.get("name") in (None, each.name)]
    return call.counted_page("artifacts", shown, shapes.artifact)


@route("GET /actions/artifacts", "actions")
def list_all_artifacts(call):
    shown = [each for each in call.world.artifacts.values() if call.query.get("name") in (None, each.name)]
    return call.counted_page("artifacts", shown[::-1], shapes.artifact)


@route("GET /actions/artifacts/{artifact_id}/{archive_format}", "actions")
def download_artifact(call, id, form):
    artifact = found(call.world.artifacts, id)
    if form != "zip":
        raise not_found()
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    return _redirect(call.world, artifact.archive, "application/zip")


def _redirect(world, data, kind):
    path = f"/download/{world.new_id()}"
    world.downloads[path] = (data, kind, world.now() + 60)
    return Response(302, None, {"Location": world.storage_url + path})
