"""Faults put into the bot on purpose, to show that the simulation notices them."""

from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

from bot.forge.snapshot import Review
from bot.proof.model import Proof

YES = {"state": "approved", "can_write": True}
SABOTAGES = {
    "unpaid-leases": ("bot.loop.loop_state.Control.spend", lambda *_: None),
    "any-review": ("bot.forge.github.pulls.Review", lambda **fields: Review(**fields | YES)),
    "no-consent": ("bot.loop.gate._consent", lambda *_: None),  # shows only in a rare race
    "no-proof": (
        "bot.loop.tick.merge_state._with_proof",
        lambda *given: replace(given[-1], proof=Proof(tree="", base="", passed=True)),
    ),
    "lost-parcels": ("bot.forge.github.jobs.GitHubJobs.parcel", lambda *_: False),
}


def sabotaged(name):
    return mock.patch(*SABOTAGES[name]) if name else nullcontext()
