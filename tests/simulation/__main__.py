"""python -m tests.simulation --schedules 2000 --jobs 2"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from tests.simulation.machines import Machines
from tests.simulation.sabotage import SABOTAGES
from tests.simulation.schedules import PER_WORLD, play

machines = cache(Machines)  # one set for each worker, which ends with it


def play_world(seed, sabotage):
    return play(machines(), seed, sabotage=sabotage)


def main():
    parser = argparse.ArgumentParser(description="Drive the bot through seeded faults and races.")
    parser.add_argument("--schedules", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help=f"of the first repository; each has {PER_WORLD} schedules")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--sabotage", choices=SABOTAGES, help="break the bot on purpose")
    parser.add_argument("--stories", type=Path, default=Path(".tools/stories"), help="where a failure's story goes")
    given = parser.parse_args()

    began, tally, failures = time.monotonic(), Counter(), 0
    seeds = range(given.seed, given.seed - (-given.schedules // PER_WORLD))
    with ProcessPoolExecutor(given.jobs) as pool:
        for outcome in pool.map(partial(play_world, sabotage=given.sabotage), seeds):
            tally += outcome.tally
            failures += bool(outcome.broken)
            if outcome.broken:
                given.stories.mkdir(parents=True, exist_ok=True)
                (given.stories / f"{outcome.seed}.txt").write_text("\n".join([*outcome.story, outcome.broken, ""]))
            elapsed = time.monotonic() - began
            print(
                f"seed {outcome.seed}: {outcome.broken or 'ok'} ({tally['schedules']} in {elapsed:.0f} s)", flush=True
            )
    for name, count in sorted(tally.items()):
        print(f"{count:>8,}  {name}")
    print(f"{failures} broke an invariant." + (f" Their stories are in {given.stories}." if failures else ""))
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
