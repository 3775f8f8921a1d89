"""Runs a chain or a fan-out in LangGraph, checkpointed in SQLite, and prints the milliseconds that a step took."""

import operator
import sqlite3
import sys
import time
from itertools import pairwise
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class Tally(TypedDict):
    steps: Annotated[int, operator.add]


def step(_):
    return {"steps": 1}


def chain(graph, size):
    names = [f"n{number}" for number in range(size)]
    for name in names:
        graph.add_node(name, step)
    for link in pairwise([START, *names, END]):
        graph.add_edge(*link)


def fanout(graph, size):
    graph.add_node("work", step)
    graph.add_node("join", lambda _: {})
    graph.add_conditional_edges(START, lambda _: [Send("work", {"steps": item}) for item in range(size)], ["work"])
    graph.add_edge("work", "join")
    graph.add_edge("join", END)


def main(shape, size):
    graph = StateGraph(Tally)
    {"chain": chain, "fanout": fanout}[shape](graph, size)
    database = sqlite3.connect("checkpoints.db", check_same_thread=False)
    database.execute("PRAGMA synchronous=FULL")
    app = graph.compile(checkpointer=SqliteSaver(database))
    options = {"configurable": {"thread_id": "bench"}, "recursion_limit": size + 10}
    began = time.perf_counter()
    tally = app.invoke({"steps": 0}, options, durability="sync")
    seconds = time.perf_counter() - began
    database.close()
    if tally["steps"] != size:
        raise SystemExit(f"{tally['steps']} of {size} steps ran.")
    print(seconds * 1000 / size)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
