"""The part of a failed check's output that says why."""

import re

from bot.forge.github.api import Api
from bot.forge.markup import legible
from bot.forge.snapshot import Check

LIMIT = 12_000  # characters
_WINDOW = 1 << 20  # bytes at the end of a job's log in which to look for its last error


def log_of(api: Api, check: Check) -> str:
    kind, _, number = check.id.partition(" ")
    text = _job_log(api, number) if kind == "job" else _check_output(api, number) if kind == "check" else check.detail
    return legible(text).strip()[-LIMIT:] or f"GitHub has no log for this check. {check.url}".strip()


def _job_log(api: Api, job: str) -> str:
    tail = b""
    with api.download(f"actions/jobs/{job}/logs") as chunks:
        for chunk in chunks or ():
            tail = (tail + chunk)[-_WINDOW:]
    text = re.sub(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ", "", tail.decode("utf-8-sig", errors="replace"))
    before, error, after = text.rpartition("##[error]")  # what follows is the runner tidying up
    return before + "Error: " + after.partition("\n")[0] if error else text


def _check_output(api: Api, check_run: str) -> str:
    reply = api.get(f"check-runs/{check_run}", expect=(404,))
    output = reply.data["output"] if reply.ok else {}
    return "\n\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
