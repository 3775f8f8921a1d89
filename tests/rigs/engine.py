"""A run driven by hand, in the verbs of the loop, and short ways to write its graph."""

from bot.engine import events
from bot.engine.briefing import briefing
from bot.engine.fold import apply, start
from bot.engine.ready import ready
from bot.engine.result import Result
from bot.graph.actions import side
from bot.graph.model import Graph

PERSON = "person:maintainer"


def node(id, type="agent", **fields):
    return {"id": id, "type": type, **fields}


def graph(*nodes, edges="", **fields):
    """Edges read `a>b a:fail>c`. With edges or without `needs`, the first node is the entry."""
    nodes = [node(each) if isinstance(each, str) else each for each in nodes]
    links = []
    for edge in edges.split():
        origin, target = edge.split(">")
        source, _, on = origin.partition(":")
        links.append({"source": source, "target": target, "on": on or "complete"})
    entry = nodes[0]["id"] if edges or not any("needs" in each for each in nodes) else None
    return Graph.model_validate({"name": "test", "nodes": nodes, "edges": links, "entry": entry, **fields})


def fanout(id="split", items="$input.items", target="work", join="join"):
    return node(id, "fanout", items=items, target=target, join=join)


class Walk:
    def __init__(self, graph, **input):
        self.events = [events.Started(seq=1, at=1, run="demo", title="Demo", graph=graph, input=input)]
        self.run = start(self.events[0])

    def emit(self, event):
        event = event.model_copy(update={"seq": self.run.seq + 1, "at": self.run.seq + 1.0})
        apply(self.run, event)
        self.events.append(event)

    def lease(self):
        self.emit(events.Leased(nonce="nonce", holder="work", expires=60))

    def release(self, **fields):
        self.emit(events.Released(nonce="nonce", **fields))

    def take_turn(self, step):
        """Work's steps move under a lease, and a tick's without one."""
        if side(step.node) == "work" and not self.run.lease:
            self.lease()
        elif side(step.node) == "tick" and self.run.lease:
            self.release()

    def start(self, step, **fields):
        self.take_turn(step)
        self.emit(events.StepStarted(step=step.id, **fields))

    def resume(self):
        self.emit(events.Resumed(actor=PERSON))

    @property
    def offered(self):
        return [*ready(self.run, "work"), *ready(self.run, "tick")]

    @property
    def next(self):
        return [step.path for step in self.offered]

    def step(self, path, index=None):
        return next(step for step in self.run.open.values() if step.path == path and index in (None, step.frame.index))

    def told(self, path, index=None):
        return briefing(self.run, self.step(path, index))

    def begin(self, path, index=None, **fields):
        step = self.step(path, index)
        self.take_turn(step)
        if step.status == "ready":
            self.start(step, **fields)
            if side(step.node) == "tick":
                self.emit(events.StepWaiting(step=step.id, reason=f"Waiting for {path}."))
        return step

    def finish(self, path, outcome="complete", index=None, event=(), **result):
        step = self.begin(path, index)
        self.emit(events.StepFinished(step=step.id, result=Result(outcome=outcome, **result), **dict(event)))
        return step

    def fail(self, path, code="timeout", index=None):
        self.emit(events.StepFailed(step=self.begin(path, index).id, code=code, reason="It broke."))

    def decide(self, path, outcome="approve", **fields):
        self.emit(events.Decided(step=self.begin(path).id, outcome=outcome, actor=PERSON, **fields))

    def ask(self, path, target, problem="The interface is missing."):
        self.finish(path, status="needs_rework", rework={"target": target, "problem": problem})

    def finish_all(self):
        """Complete whatever is offered, one step at a time, and say in what order."""
        order = []
        while offered := self.offered:
            order.append(offered[0].path)
            self.start(offered[0])
            self.emit(events.StepFinished(step=offered[0].id, result=Result(output=offered[0].frame.item)))
        return order
