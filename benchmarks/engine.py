"""Times the engine beside LangGraph. Both run steps that do nothing, and sync every step to disk.

    python -m benchmarks.engine [--quick]

Each figure is the best of a few runs, and each run is a process of its own, in a fresh folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.rigs import outside

ROOT = Path(__file__).resolve().parents[1]
LANGGRAPH = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.2.0")
SHAPES = ("chain", "fanout")
SIZE, LARGE = 1_000, 10_000
SETTINGS = {
    "PYTHONPATH": str(ROOT),
    "PYTHONDONTWRITEBYTECODE": "",  # both start from compiled modules, as an installed program does
    "PYTHONPYCACHEPREFIX": str(outside.TOOLS / "bytecode"),
    "LANGSMITH_TRACING": "false",  # or LangGraph reports to a service
    "LANGCHAIN_TRACING_V2": "false",
}


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu: float
    megabytes: float
    said: str


def graph_file(shape, size):
    if shape == "chain":
        nodes = [{"id": f"n{number}"} for number in range(size)]
        edges = [{"from": f"n{number - 1}", "to": f"n{number}"} for number in range(1, size)]
        return {"entry": "n0", "nodes": nodes, "edges": edges}
    split = {"id": "split", "type": "fanout", "items": list(range(size)), "target": "work", "join": "join"}
    return {"entry": "split", "nodes": [split, {"id": "work"}, {"id": "join", "type": "join"}]}


def measure(words, folder):
    """The whole process, from before its interpreter starts."""
    environment = {**os.environ, **SETTINGS}
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"{words} failed:\n{output.read()[-2000:]}")
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return Measure(seconds, usage.ru_utime + usage.ru_stime, kilobytes / 1024, output.read())


def whole_command(shape, size, folder):
    (folder / "graph.json").write_text(json.dumps(graph_file(shape, size)))
    (folder / "script.json").write_text(json.dumps({"nodes": {"*": [{"summary": "Done."}]}}))
    taken = measure([Path(sys.executable).with_name("autodev"), "run", "graph.json", "--fake", "script.json"], folder)
    (run,) = folder.glob(".autodev/runs/*")
    finished = (run / "events.jsonl").read_text().count('"type":"step_finished"')
    if finished != size or "**done**" not in (run / "README.md").read_text():
        raise SystemExit(f"{finished} of {size} steps finished, or the ledger does not say done.")
    return taken


def engine_alone(shape, size, folder):
    (folder / "graph.json").write_text(json.dumps(graph_file(shape, size)))
    return measure([sys.executable, "-m", "benchmarks.engine_ours", "graph.json", str(size)], folder)


def langgraph(shape, size, folder):
    python = outside.pip(*LANGGRAPH) / "bin/python"
    return measure([python, "-m", "benchmarks.engine_langgraph", shape, str(size)], folder)


def best(subject, shape, size, rounds):
    taken = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            taken.append(subject(shape, size, Path(folder)))
    return min(taken, key=lambda each: each.seconds)


def one_sync():
    """Milliseconds. No engine that syncs every step can be faster."""
    with tempfile.TemporaryFile(buffering=0) as file:
        began = time.perf_counter()
        for _ in range(SIZE):
            file.write(b"x" * 200)
            os.fsync(file.fileno())
        return (time.perf_counter() - began) * 1000 / SIZE


def rows(shape, rounds):
    theirs, engine, ours = (best(subject, shape, SIZE, rounds) for subject in (langgraph, engine_alone, whole_command))
    large = best(whole_command, shape, LARGE, rounds)
    yield compared(f"{shape}: engine and journal, ms a step", float(engine.said), float(theirs.said))
    yield compared(f"{shape} of {SIZE:,}: whole command, s", ours.seconds, theirs.seconds)
    yield compared(f"{shape} of {SIZE:,}: whole command, CPU s", ours.cpu, theirs.cpu)
    yield compared(f"{shape} of {SIZE:,}: peak memory, MB", ours.megabytes, theirs.megabytes)
    yield f"{shape} of {LARGE:,}: whole command, s", f"{large.seconds:.2f}", "", ""
    yield f"{shape} of {LARGE:,}: times as long as {SIZE:,}", f"{large.seconds / ours.seconds:.1f}", "", ""
    yield f"{shape} of {LARGE:,}: peak memory, MB", f"{large.megabytes:.0f}", "", ""


def compared(name, ours, theirs):
    return name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}"


def main():
    rounds = 1 if "--quick" in sys.argv else 3
    for subject in (langgraph, engine_alone, whole_command):
        best(subject, "chain", 1, rounds=1)  # installs and compiles
    line = "| {:<42} | {:>7} | {:>9} | {:>5} |".format
    print(line("", "autodev", "LangGraph", "ratio"), line("---", "---:", "---:", "---:"), sep="\n")
    for shape in SHAPES:
        for row in rows(shape, rounds):
            print(line(*row), flush=True)
    print(f"\nOne sync: {one_sync():.2f} ms. Load: {os.getloadavg()[0]:.1f}. Against {', '.join(LANGGRAPH)}.")


if __name__ == "__main__":
    main()
