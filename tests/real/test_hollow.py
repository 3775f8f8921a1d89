"""Every change of tests/rigs/hollow.yaml, under the real pytest, Node and Go."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.rigs import hollow
from tests.rigs.proof import project, verdicts

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with ExitStack() as stack:

        @cache
        def of(language):
            base = hollow.SHOPS[language]
            return stack.enter_context(project(tmp_path_factory.mktemp(language), base.files, test=base.command))

        yield of


@pytest.mark.parametrize("change", hollow.HOLLOW, ids=str)
def test_the_line_that_no_test_holds_is_listed(shop, change):
    proof = shop(change.language).prove(change.files)
    assert any(found.line <= change.line <= found.end for found in proof.unpinned), proof
    assert verdicts(proof)["Pinned"] != "passed"


@pytest.mark.parametrize("change", hollow.WELL_TESTED, ids=str)
def test_a_well_tested_change_has_nothing_listed(shop, change):
    proof = shop(change.language).prove(change.files)
    assert proof.unpinned == ()
    assert set(verdicts(proof).values()) == {"passed"}, proof.rows
