"""Walks a graph file with the engine and its journal alone, and prints the milliseconds that a step took."""

import sys
import time
from pathlib import Path

from bot.engine.events import Leased, Started, StepFinished, StepStarted
from bot.engine.fold import apply, replay
from bot.engine.ready import ready
from bot.engine.result import Result
from bot.graph.load import load_graph
from bot.journal.journal import Journal


def main(name, size):
    started = Started(run="bench", title="Bench", graph=load_graph(Path(name).read_bytes(), name))
    path = Path("events.jsonl").absolute()
    Journal.create(path, started, Leased(nonce="bench", holder="bench", expires=0))
    journal = Journal(path)
    run = replay(journal.events)  # as in work, which keeps a run of its own and hands events to the journal
    began, ended, count = time.perf_counter(), [], 0
    while steps := ready(run, "work"):
        apply(run, start := StepStarted(step=steps[0].id))
        journal.append(*ended, start)
        ended, count = [StepFinished(step=steps[0].id, result=Result(summary="Done."))], count + 1
        apply(run, ended[0])
    journal.append(*ended)
    seconds = time.perf_counter() - began
    if count != size or Journal(path).run.status != "done":
        raise SystemExit(f"{count} of {size} steps ran.")
    print(seconds * 1000 / size)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
