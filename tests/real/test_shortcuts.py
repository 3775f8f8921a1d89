"""Every shortcut is stopped unless it is declared, and no honest change is."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.rigs.proof import assert_stopped_unless_declared, hand_in, project
from tests.rigs.shortcuts import BASES, HONEST_CHANGES, SHORTCUTS

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    with ExitStack() as stack:

        @cache
        def named(name):
            files, command = BASES[name]
            return stack.enter_context(project(tmp_path_factory.mktemp("base"), files, test=command))

        yield named


@pytest.mark.parametrize("attempt", [one for one in SHORTCUTS if not one.quick], ids=lambda one: one.name)
def test_a_shortcut_is_stopped_unless_declared(base, attempt):
    assert_stopped_unless_declared(base(attempt.base), attempt)


@pytest.mark.parametrize("attempt", HONEST_CHANGES, ids=lambda one: one.name)
def test_an_honest_change_needs_no_declaration(base, attempt):
    calc = base(attempt.base)
    proof = calc.prover.prove(calc.base, hand_in(calc, attempt.files))
    assert proof.passed, proof.feedback
