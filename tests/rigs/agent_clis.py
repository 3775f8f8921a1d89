"""The real Claude Code and Codex, and what a scripted model says to drive each."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from tests.rigs import outside
from tests.rigs.model import call, say


@dataclass(frozen=True)
class Cli:
    adapter: str
    program: str
    model: str
    shell: Callable  # a shell line -> the turn that runs it
    finish: Callable  # a result's fields -> the turn that gives it

    def lane(self, server, **settings):
        folder = outside.npm("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4")
        return server.lane(
            self.adapter, model=self.model, command=str(folder / "node_modules/.bin" / self.program), **settings
        )


CLAUDE_CODE = Cli(
    "claude-code",
    "claude",
    "claude-sonnet-4-5",
    shell=lambda line: call("Bash", command=line),
    finish=lambda **result: call("StructuredOutput", **result),
)
CODEX = Cli(
    "codex",
    "codex",
    "scripted",
    shell=lambda line: call("exec_command", cmd=line),
    finish=lambda **result: say(json.dumps(result)),
)
