"""The engine beside LangGraph. Both run steps that do nothing, and sync every step to disk."""

import json
import sys
from functools import partial

from benchmarks.timing import best, measure, one_sync, require
from tests.rigs import outside
from tests.rigs.bot import AUTODEV

LANGGRAPH = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.2.0")
SIZE, LARGE = 1_000, 10_000


def write_graph(shape, size, folder):
    if shape == "chain":
        nodes = [{"id": f"n{number}"} for number in range(size)]
        edges = [{"from": f"n{number - 1}", "to": f"n{number}"} for number in range(1, size)]
        graph = {"entry": "n0", "nodes": nodes, "edges": edges}
    else:
        split = {"id": "split", "type": "fanout", "items": list(range(size)), "target": "work", "join": "join"}
        graph = {"entry": "split", "nodes": [split, {"id": "work"}, {"id": "join", "type": "join"}]}
    (folder / "graph.json").write_text(json.dumps(graph))


def whole_command(shape, size, folder):
    write_graph(shape, size, folder)
    (folder / "script.json").write_text(json.dumps({"nodes": {"*": [{"summary": "Done."}]}}))
    taken = measure([AUTODEV, "run", "graph.json", "--fake", "script.json"], folder)
    (run,) = folder.glob(".autodev/runs/*")
    require((run / "events.jsonl").read_text().count('"type":"step_finished"') == size, "not every step finished")
    require("**done**" in (run / "README.md").read_text(), "the ledger does not say done")
    return taken


def engine_alone(shape, size, folder):
    write_graph(shape, size, folder)
    return measure([sys.executable, "-m", "benchmarks.engine_ours", "graph.json", str(size)], folder)


def langgraph(shape, size, folder):
    python = outside.pip(*LANGGRAPH) / "bin/python"
    return measure([python, "-m", "benchmarks.engine_langgraph", shape, str(size)], folder)


def rows():
    for shape in ("chain", "fanout"):
        theirs, engine, ours = (best(partial(each, shape, SIZE)) for each in (langgraph, engine_alone, whole_command))
        large = best(partial(whole_command, shape, LARGE), rounds=2)
        beside = f"LangGraph {float(theirs.said):.2f} ms; one sync {one_sync():.2f} ms"
        yield f"Engine and journal, a step of a {shape}", f"{float(engine.said):.2f} ms", beside
        beside = f"LangGraph {theirs.seconds:.2f} s: {theirs.seconds / ours.seconds:.1f}×"
        yield f"`run`, a {shape} of {SIZE:,} with its ledger", f"{ours.seconds:.2f} s", beside
        beside = f"{large.seconds / ours.seconds:.1f}× the time of {SIZE:,}"
        yield f"`run`, a {shape} of {LARGE:,}", f"{large.seconds:.1f} s, {large.megabytes:.0f} MB", beside
