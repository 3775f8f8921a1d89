"""One agent step outside the loop: a real engine, a real sandbox and a folder to work in."""

import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace

from bot.agents.client import Timeouts
from bot.agents.lane_failover import Lanes
from bot.agents.memory import Memory, Topic
from bot.agents.meter import Meter
from bot.agents.task import Task
from bot.config.model import Config
from bot.engine.briefing import briefing, earlier_results
from bot.engine.events import Leased, Started, StepFinished, StepStarted
from bot.engine.fold import apply, start
from bot.engine.ready import ready
from bot.engine.result import Budget, Result
from bot.engine.result_checks import violation
from bot.graph.model import Graph
from bot.sandbox.box import Sandbox
from bot.sandbox.redact import Redactor
from tests.rigs.model import ModelServer

WIRES = ("anthropic", "openai", "openai-chat")
REVIEWER = {"role": "reviewer", "outcomes": ["pass", "needs_revision"], "writes": []}


def begin(*nodes, **graph):
    graph = Graph.model_validate({"name": "test", "nodes": [{"type": "agent", **node} for node in nodes], **graph})
    run = start(Started(run="slugify", title="Test", graph=graph))
    apply(run, Leased(nonce="test", holder="test", expires=0))
    return run


def deliver(run, **result):
    """Finish the run's next step."""
    step = ready(run, "work")[0]
    apply(run, StepStarted(step=step.id))
    apply(run, StepFinished(step=step.id, actor=f"agent:{step.id}", result=Result(**result)))


class Desk:
    def __init__(self, folder, sandbox, model):
        self.folder, self.sandbox, self.model = folder, sandbox, model
        self.root, self.ledger = folder / "workspace", folder / "ledger"
        self.config = {"lanes": {"default": model.lane()}, "grants": {"command": {"mode": "full"}}}
        self.timeouts = Timeouts(tries=3, backoff=0.001)
        self.default_branch, self.diff, self.budget, self.pages = {}, "", {}, {}
        self.version, self.planned = "first", []
        self.stop = threading.Event()
        self.root.mkdir()
        self.ledger.mkdir()
        subprocess.run(["git", "init", "-q", "--template=", self.root], check=True)

    def use(self, adapter, **settings):
        self.config["lanes"]["default"] = self.model.lane(adapter, **settings)

    def wait(self, **timeouts):
        self.timeouts = replace(self.timeouts, **timeouts)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def give(self, run=None, notes=(), **node):
        """The task for the next step of `run`, or for a lone node."""
        run = run or begin({"id": "implement", "role": "implementer", **node})
        step = ready(run, "work")[0]
        self.task = Task(
            run=run.id,
            step=step,
            briefing=briefing(run, step),
            earlier=earlier_results(run, step),
            notes=lambda: notes,
            box=lambda: self.sandbox.box(self.root, self.folder / "home"),
            read=self.default_branch.get,
            files_under=lambda folder: [path for path in self.default_branch if path.startswith(f"{folder}/")],
            version=lambda: self.version,
            diff=lambda: self.diff,
            ledger=lambda: self.ledger,
            memory=lambda: Memory(self.pages),
            topic=lambda: Topic(run.id, files=tuple(self.planned)),
            check=lambda result: violation(step, result),
            meter=Meter(Budget(**self.budget), "step"),
            stop=self.stop,
            transcript=self.folder / "transcript.jsonl",
        )
        return self.task

    def lanes(self):
        config = Config.model_validate(self.config)
        return Lanes(config, Redactor.from_environment(config), self.timeouts)

    def answer(self, run=None, **task):
        return self.lanes().answer(self.give(run, **task))


@contextmanager
def open_desk(folder, sandboxed=True):
    with ModelServer() as model, Sandbox(Config(), folder / "scratch", sandboxed) as sandbox:
        yield Desk(folder, sandbox, model)
