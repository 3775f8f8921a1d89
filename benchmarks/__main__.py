"""python -m benchmarks [PART...] prints the table in docs/performance.md."""

import contextlib
import io
import sys
from importlib import import_module

PARTS = (
    "commands",
    "loop",
    "environment",
    "proof",
    "ticks",
    "batches",
    "install",
    "engine",
    "agent_step",
    "board",
    "pinned",
)

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(PARTS)}.")

table = sys.stdout
print("| Case | autodev | Beside |\n| --- | --- | --- |")
for part in sys.argv[1:] or PARTS:
    with contextlib.redirect_stdout(io.StringIO()):  # the rigs print every command
        for row in import_module(f"benchmarks.{part}").rows():
            print(f"| {' | '.join(row)} |", file=table, flush=True)
