"""The `autodev` command, called as a user would call it, but inside the test's process so that it starts at once."""

import contextlib
import io
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from bot.cli.main import invoke
from bot.engine.names import safe_name

AUTODEV = Path(sys.executable).with_name("autodev")
_AMBIENT = ("GITHUB_", "GH_", "ACTIONS_", "ANTHROPIC_", "OPENAI_", "PYTEST_")


@dataclass(frozen=True)
class Said:
    code: int
    text: str  # both streams

    def __contains__(self, words):
        return words in self.text


def environment(**given):
    """This machine's, without its CI's variables, and with the Python that runs these tests first on PATH."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_AMBIENT)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**kept, "PATH": path, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | given


class Bot:
    """`answers` is the `nodes` of a `--fake` script. With None, the config's lanes answer."""

    def __init__(self, path, answers=None, env=None):
        self.path, self.answers, self.env = Path(path), answers, env or {}

    def __call__(self, *arguments):
        output = io.StringIO()
        with (
            contextlib.chdir(self.path),
            mock.patch.dict(os.environ, environment(**self.env), clear=True),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            code = invoke([str(argument) for argument in arguments])
        print(f"$ autodev {' '.join(map(str, arguments))}\n{output.getvalue()}")  # shown when a test fails
        return Said(code, output.getvalue())

    def scripted(self, verb, *arguments):
        if self.answers is None:
            return self(verb, *arguments)
        with tempfile.NamedTemporaryFile("w", suffix=".json") as script:
            json.dump({"nodes": self.answers}, script)
            script.flush()
            return self(verb, "--fake", script.name, *arguments)

    def run(self, *arguments):
        return self.scripted("run", *arguments)

    def resume(self, run):
        return self.scripted("resume", "--", run)

    def runs(self):
        """id -> its entry in `status --json`"""
        return {run["id"]: run for run in json.loads(self("status", "--json").text)["runs"]}

    def status(self, run):
        return json.loads(self("status", "--json", "--", run).text)["runs"][0]

    def events(self, run, kind=None):
        self.status(run)  # on GitHub, this fetches the journal
        lines = (self.path / ".autodev/runs" / safe_name(run) / "events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if kind in (None, event["type"])]

    def results(self, run, node):
        """What each finished step of a node gave, oldest first."""
        from bot.engine.fold import replay
        from bot.journal.journal import Journal

        self.status(run)
        journal = Journal(self.path / ".autodev/runs" / safe_name(run) / "events.jsonl")
        return [step.result for step in replay(journal.events).steps.values() if step.path == node and step.result]
