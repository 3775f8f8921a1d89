"""Check runs, commit statuses and workflow runs as one list of checks, and the log of a failed one."""

import re
from collections.abc import Collection, Iterator
from typing import Literal

from bot.forge.github.api import Api, Json
from bot.forge.markup import strip_invisible
from bot.forge.snapshot import Check

PROOF_STATUS = "autodev/proof"
ANNOTATIONS_CHECK = "autodev / Pinned"

State = Literal["passed", "failed", "pending", "held", "skipped"]
_STATES: dict[str | None, State] = {
    "SUCCESS": "passed",
    "NEUTRAL": "passed",
    "SKIPPED": "skipped",
    "ACTION_REQUIRED": "held",
    "PENDING": "pending",
    "EXPECTED": "pending",
    None: "pending",
}  # anything else is a failure, also a word that GitHub adds later
OUR_WORKFLOWS = ("autodev.yml", "autodev-work.yml", "autodev-review.yml")


def checks_of(
    contexts: list[Json], suites: list[Json], required: Collection[str], red: Collection[tuple[str, str]]
) -> tuple[Check, ...]:
    runs = _newest_runs([*(context["checkSuite"] for context in contexts if "checkSuite" in context), *suites])
    reported = _latest(contexts, runs)
    checks = [_check(context, required, red) for context in reported]
    absent = sorted(set(required) - {check.name for check in checks})
    expected = (Check(name, "pending", required=True, ours=name == PROOF_STATUS) for name in absent)
    return (*checks, *_unreported_runs(runs, reported), *expected)


def failing(contexts: list[Json]) -> frozenset[tuple[str, str]]:
    runs = _newest_runs([context["checkSuite"] for context in contexts if "checkSuite" in context])
    return frozenset(_title(context) for context in _latest(contexts, runs) if _state(context) == "failed")


def _newest_runs(suites: list[Json]) -> dict[int, Json]:
    """Each workflow's last run for each event. An App's suite is left out: it exists even if the App never reports."""
    runs = sorted((suite for suite in suites if suite["workflowRun"]), key=lambda suite: suite["databaseId"])
    newest = {(_workflow(suite), suite["workflowRun"]["event"]): suite for suite in runs}
    return {suite["databaseId"]: suite for suite in newest.values()}


def _latest(contexts: list[Json], runs: dict[int, Json]) -> list[Json]:
    """Jobs of one name in two workflows are two checks, and neither hides the other."""
    latest: dict[Json, Json] = {}
    for context in sorted(contexts, key=lambda context: (context.get("databaseId", 0), context.get("createdAt", ""))):
        suite = context.get("checkSuite")
        if not suite:
            latest[context["context"]] = context
        elif not suite["workflowRun"]:
            latest[suite["databaseId"], context["name"]] = context
        else:
            latest[_workflow(suite), suite["workflowRun"]["event"], context["name"]] = context
    return [context for context in latest.values() if not _superseded(context, runs)]


def _superseded(context: Json, runs: dict[int, Json]) -> bool:
    """Cancelled in favour of a later run of its workflow."""
    suite = context.get("checkSuite")
    replaced = suite and suite["workflowRun"] and suite["databaseId"] not in runs
    return bool(replaced) and context["conclusion"] == "CANCELLED"


def _check(context: Json, required: Collection[str], red: Collection[tuple[str, str]]) -> Check:
    workflow, name = _title(context)
    suite, state = context.get("checkSuite"), _state(context)
    if not suite:
        return Check(
            name,
            state,
            required=name in required,
            ours=name == PROOF_STATUS,
            red_on_base=(workflow, name) in red,
            id=f"status {context['createdAt']}",
            url=context["targetUrl"] or "",
            detail=context["description"] or "",
        )
    run = suite["workflowRun"]
    if run and state == "failed" and suite["status"] in ("QUEUED", "IN_PROGRESS"):
        state = "pending"  # a rerun has begun, or cannot begin until the other jobs end
    return Check(
        name,
        state,
        required=name in required,
        ours=workflow in OUR_WORKFLOWS or (name == ANNOTATIONS_CHECK and state == "passed"),
        red_on_base=(workflow, name) in red,
        id=f"{'job' if run else 'check'} {context['databaseId']}",
        url=context["detailsUrl"] or "",
        run=run["databaseId"] if run else None,
    )


def _unreported_runs(runs: dict[int, Json], reported: list[Json]) -> Iterator[Check]:
    """Workflow runs whose state no job shows: held, between two jobs, or broken before the first."""
    shown = {(job["checkSuite"]["databaseId"], _state(job)) for job in reported if "checkSuite" in job}
    for number, suite in runs.items():
        state, run = _state(suite), suite["workflowRun"]
        # A job that fails in an unfinished run already stands for it.
        stands_for = {(number, state), (number, "failed")} if state == "pending" else {(number, state)}
        if state in ("held", "pending", "failed") and not shown & stands_for:
            yield Check(
                run["workflow"]["name"],
                state,
                ours=_workflow(suite) in OUR_WORKFLOWS,
                id=f"run {run['databaseId']} {suite['updatedAt']}",
                url=run["url"],
                run=run["databaseId"],
                detail=f"The workflow ended as {(suite['conclusion'] or 'unknown').lower()}, though no job failed.",
            )


def _state(node: Json) -> State:
    if "state" in node:
        return _STATES.get(node["state"], "failed")
    return _STATES.get(node["conclusion"] if node["status"] == "COMPLETED" else None, "failed")


def _title(context: Json) -> tuple[str, str]:
    return (_workflow(context["checkSuite"]), context["name"]) if "checkSuite" in context else ("", context["context"])


def _workflow(suite: Json) -> str:
    """The workflow's file name."""
    run = suite["workflowRun"]
    return str(run["workflow"]["resourcePath"]).rpartition("/actions/workflows/")[2] if run else ""


LOG_LIMIT = 12_000  # characters
_LOG_WINDOW = 1 << 20  # bytes at the end of a job's log in which to look for its last error


def log_of(api: Api, check: Check) -> str:
    kind, _, number = check.id.partition(" ")
    text = _job_log(api, number) if kind == "job" else _check_output(api, number) if kind == "check" else check.detail
    return strip_invisible(text).strip()[-LOG_LIMIT:] or f"GitHub has no log for this check. {check.url}".strip()


def _job_log(api: Api, job: str) -> str:
    tail = b""
    with api.download(f"actions/jobs/{job}/logs") as chunks:
        for chunk in chunks or ():
            tail = (tail + chunk)[-_LOG_WINDOW:]
    text = re.sub(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ", "", tail.decode("utf-8-sig", errors="replace"))
    before, error, after = text.rpartition("##[error]")  # what follows is the runner tidying up
    return before + "Error: " + after.partition("\n")[0] if error else text


def _check_output(api: Api, check_run: str) -> str:
    reply = api.get(f"check-runs/{check_run}", expect=(404,))
    output = reply.data["output"] if reply.ok else {}
    return "\n\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
