"""The repositories and the history that benchmarks start from."""

import json
import re
import tempfile
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.rigs.bot import Bot
from tests.rigs.model import ModelServer, delivers, finish
from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG, answers, backlog, project, settings


def instant_project(*names, **config):
    """Its tests are shell lines, which take a millisecond."""
    files = {"src/one": "", "tests/one": "[ -f src/one ]\n", BACKLOG: backlog(*names)}
    return files | {CONFIG: settings(test='for test in tests/*; do . "./$test" || exit 1; done', **config)}


def adds(name):
    return {"summary": f"Added {name}.", "files": {f"src/{name}": "", f"tests/{name}": f"[ -f src/{name} ]\n"}}


@contextmanager
def model(delay=0):
    """It plans, implements and reviews in one reply each."""

    def implement(asked):
        return delivers(adds(re.search(r"Add (\w+)\(\)", asked.text)[1])).but(delay=delay)

    with ModelServer() as server:
        server.script(finish().but(delay=delay), role="planner")
        server.script(implement, role="implementer")
        server.script(finish(outcome="pass").but(delay=delay), role="reviewer")
        yield server


@cache
def _merged_run():
    with tempfile.TemporaryDirectory() as folder:
        bot = Bot(Repo.create(folder, project("pattern")).path, answers("pattern"))
        bot.run()
        bot("decide", "pattern", "approve")
        bot.run()
        return [Path(folder, ".autodev/runs/pattern", name).read_text() for name in ("events.jsonl", "summary.json")]


def finished_run(name):
    """The journal and the summary of a merged run, under another name."""
    events, summary = (text.replace("pattern", name) for text in _merged_run())
    checked = json.loads(summary) | {"checksum": zlib.crc32(events.encode())}
    return {"events.jsonl": events, "summary.json": json.dumps(checked)}


def with_history(folder, runs):
    entries = [{"id": f"done{number}", "title": f"Add done{number}()", "status": "done"} for number in range(runs)]
    repo = Repo.create(folder, project(*entries))
    for entry in entries:
        repo.write({f".autodev/runs/{entry['id']}/{page}": text for page, text in finished_run(entry["id"]).items()})
    return repo
