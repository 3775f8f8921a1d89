"""A few schedules, and a few more with the bot broken on purpose. `make simulate` plays thousands."""

import pytest

from tests.simulation.machines import Machines
from tests.simulation.schedules import play

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def machines():
    yield (made := Machines())
    made.close()


@pytest.mark.parametrize(("seed", "schedules"), [(0, 1), (1, 8)])
def test_every_invariant_holds(machines, seed, schedules):
    outcome = play(machines, seed, schedules)
    assert outcome.broken is None, "\n".join([*outcome.story, outcome.broken])
    assert outcome.tally["jobs"] > 3 * schedules


@pytest.mark.parametrize(
    ("sabotage", "invariant"),
    [("any-review", "approval"), ("no-proof", "proof"), ("lost-parcels", "paid-twice"), ("unpaid-leases", "spend")],
)
def test_a_broken_bot_is_caught(machines, sabotage, invariant):
    # Another invariant may break first: under a daily budget, lost parcels use up the day before a step can repeat.
    found = (play(machines, seed, sabotage=sabotage).broken or "" for seed in range(20))
    assert any(broken.startswith(f"{invariant}:") for broken in found)
