import json
from pathlib import Path

from bot.graph.load import load_graph
from tests.rigs.engine import Walk

GRAPHS = Path(__file__).parents[2] / "graphs"


def test_the_script_shows_a_provided_and_a_declined_rework():
    walk = Walk(load_graph((GRAPHS / "feature-delivery.yaml").read_bytes(), "feature-delivery.yaml"))
    script = json.loads((GRAPHS / "feature-delivery.fake.json").read_bytes())["nodes"]
    answered = []
    while walk.offered:
        step = walk.offered[0]
        result = script[step.path].pop(0)
        result.pop("files", None)
        walk.finish(step.path, **result)
        if step.request:
            answered.append((step.path, step.result.rework_outcome))
    assert answered == [("design", "provided"), ("cases", "declined")]
    assert walk.run.status == "done"
    assert not any(script.values())
