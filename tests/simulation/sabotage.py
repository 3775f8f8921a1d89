"""Faults put into the bot on purpose, to show that the simulation notices them."""

from contextlib import nullcontext
from unittest import mock

from bot.proof.model import Proof

SABOTAGES = {
    "no-consent": ("bot.loop.gate._consent", lambda *_: None),
    "no-proof": ("bot.loop.tick.landing.proof_of", lambda *_: Proof(tree="", base="", passed=True)),
    "any-head": ("bot.loop.gate.current_reviews", lambda candidate: list(candidate.pull.reviews)),
    "no-report": ("bot.forge.wording.pull.moved_under", lambda *_: None),
    "blind-comments": ("bot.forge.github.conversation.Conversation._ours", lambda *_: None),
    "lost-parcels": ("bot.forge.github.jobs.Jobs.parcel", lambda *_: False),
    "eternal-leases": ("bot.loop.jobs.Dead", lambda **_: None),
}


def sabotaged(name):
    return mock.patch(*SABOTAGES[name]) if name else nullcontext()
