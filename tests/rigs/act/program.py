"""Calling `act`, with nothing of this machine's environment but the way to its packages."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.rigs import outside

_PASSED = re.compile(r"PIP_|UV_|SSL_CERT_|REQUESTS_CA_BUNDLE|(?i:(https?|no)_proxy)")
_OFFLINE = ("--container-daemon-socket", "-", "--no-cache-server", "--artifact-server-addr", "127.0.0.1")
_RUNNERS = ("-P", "ubuntu-24.04=-self-hosted", "-P", "self-hosted=-self-hosted")


def programs():
    """The folder that holds act, actionlint and shellcheck."""
    return outside.conda("act=0.2.87", "actionlint", "shellcheck") / "bin"


@dataclass(frozen=True)
class Played:
    jobs: dict  # id -> success or failure. A skipped job is not here
    log: str


def play(folder, workflow, event, payload, *options):
    """`workflow` is the file's text. act 0.2.87 refuses a file with the newer key `cache-mode`, so that line goes."""
    (folder / "home").mkdir(parents=True)
    (folder / "workflow.yml").write_text(workflow.replace("\ncache-mode: none\n", "\n"))
    (folder / "event.json").write_text(json.dumps(payload))
    # A job must find no autodev but the one that it installs.
    path = [entry for entry in os.environ["PATH"].split(":") if not Path(entry, "autodev").exists()]
    env = {name: value for name, value in os.environ.items() if _PASSED.match(name)} | {
        "PATH": ":".join([f"{sys.base_prefix}/bin", *path]),
        "HOME": str(folder / "home"),
        "ACT_DISABLE_VERSION_CHECK": "1",
    }
    command = [programs() / "act", event, "-W", "workflow.yml", "-e", "event.json", "--json", "--no-skip-checkout"]
    ran = subprocess.run(
        [*command, *_OFFLINE, *_RUNNERS, *options],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    lines = [json.loads(line) for line in ran.stdout.splitlines() if line.startswith("{")]
    jobs = {line["jobID"]: line["jobResult"] for line in lines if line.get("jobResult") not in (None, "skipped")}
    log = "\n".join(f"{line['time'][11:19]} [{line.get('jobID', '')}] {line['msg'].rstrip()}" for line in lines)
    assert not ran.returncode or "failure" in jobs.values(), f"act itself failed:\n{log}\n{ran.stderr}"
    return Played(jobs, log)
