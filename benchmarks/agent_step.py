"""What one shell tool step costs each agent, with a model that answers at once.

Every agent runs in our sandbox. Its cost is the median time between two of its requests, which leaves start-up out.
The built-in agent starts a sandbox for each command; the others start one for the whole run, and pay for our proxy.
"""

import os
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.rigs import outside
from tests.rigs.agent_clis import CLAUDE_CODE, CODEX
from tests.rigs.desk import open_desk
from tests.rigs.model import call, finish

STEPS = 30
MINI_SWE_AGENT = "mini-swe-agent==2.4.6"
MINI_WORDS = (
    "MSWEA_CONFIGURED=true MSWEA_COST_TRACKING=ignore_errors LITELLM_LOCAL_MODEL_COST_MAP=True "
    "mini -y --exit-immediately --agent-class default -m openai/scripted -t Go -o ~/trajectory.json -c mini.yaml "
    '-c model.model_kwargs.api_base="$OPENAI_BASE_URL"'
)
MINI = f"""{MINI_WORDS} && echo '{{"summary": "Done."}}' > "$AUTODEV_RESULT" """
SUBMIT = call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")


def agents():
    """Each one's lane, how it runs a shell line, and how it ends."""
    yield "built-in", lambda model: model.lane(), lambda line: call("run", command=line), finish()
    for cli in (CLAUDE_CODE, CODEX):
        yield cli.adapter, cli.lane, cli.shell, cli.finish(summary="Done.")
    os.environ["PATH"] += f":{outside.pip(MINI_SWE_AGENT) / 'bin'}"
    yield (
        "mini-swe-agent",
        lambda model: model.lane("command", command=MINI),
        lambda line: call("bash", command=line),
        SUBMIT,
    )


def milliseconds_a_step(lane, shell, ending):
    asked = []

    def turn(_):
        asked.append(time.perf_counter())
        return shell(f"echo {len(asked)} >> steps.txt") if len(asked) <= STEPS else ending

    with tempfile.TemporaryDirectory() as folder, open_desk(Path(folder)) as desk:
        desk.config["lanes"]["default"] = lane(desk.model)
        desk.model.script(turn)
        desk.answer(timeout=120)
        assert len(desk.read("steps.txt").split()) == STEPS
    return 1000 * statistics.median(later - earlier for earlier, later in pairwise(asked))


def rows():
    (_, ours), *peers = [(name, milliseconds_a_step(*agent)) for name, *agent in agents()]
    beside = "; ".join(f"{name} {theirs:.0f} ms: {theirs / ours:.1f}×" for name, theirs in peers)
    yield "Built-in agent, one sandboxed shell step", f"{ours:.0f} ms", beside
