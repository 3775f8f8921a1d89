"""Playing schedules, and gathering what came of them."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.simulation.invariants import Broken
from tests.simulation.world import World

PER_WORLD = 10  # schedules in a row on one repository, so that later ones meet runs at every stage


@dataclass
class Outcome:
    seed: int
    tally: Counter
    broken: str | None
    story: list


def play(machines, seed, schedules=PER_WORLD, sabotage=None):
    broken = None
    with tempfile.TemporaryDirectory() as folder, World(Path(folder), seed, machines, sabotage) as world:
        try:
            for number in range(schedules):
                world.story.append(f"--- schedule {number + 1}")
                world.play()
        except Broken as fault:
            broken = str(fault)
        ends = Counter(f"runs {run['status']}" for run in world.invariants.runs())
        merges = {
            "merges": len(world.invariants.merged),
            "merges that needed a later proof": len(world.invariants.owed_reports),
            "merges in a batch": world.invariants.in_batches,
        }
        return Outcome(seed, world.tally + ends + Counter(merges), broken, world.story)
