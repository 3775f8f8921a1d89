"""Finds the tests that a change has only renamed or moved, which need no declaration.

Kept still runs the old version of each on the new code.
"""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from bot.proof.change import Change
from bot.proof.outline import Function
from bot.proof.results import Case, leaf

_ALIKE = 0.8  # of the tokens of a test that was edited as well


def renames(change: Change, gone: Collection[Case], arrived: Collection[Case]) -> dict[Case, Case]:
    """For each test that is gone, the new one that took its place. No new test stands for two old ones."""
    waiting: dict[tuple[str, ...], list[Case]] = {}
    for case in arrived if gone else ():
        for key in {("name", case.name), *_keys(case, change.sources(case)[1])}:
            waiting.setdefault(key, []).append(case)
    found: dict[Case, Case] = {}
    taken: set[Case] = set()
    for case in (case for case in gone if case.name):
        old = change.sources(case)[0]
        moved = waiting.get(("name", case.name), [])
        alike = (new for key in list(_keys(case, old))[:1] for new in waiting.get(key, ()) if new not in taken)
        renamed = (new for new in alike if _continues(old, case, change.sources(new)[1], new))
        if successor := next((new for new in moved if new not in taken), None) or next(renamed, None):
            found[case] = successor
            taken.add(successor)
    return found


def without_formatting(test: Function) -> set[str]:
    return {re.sub(r"""[\s'";,]""", "", one.text) for one in test.assertions}


def _keys(case: Case, versions: list[Function]) -> Iterator[tuple[str, ...]]:
    """What a test shares with its successor: its parameters, and any one of its assertions."""
    parameters = case.name.rpartition(leaf(case.name))[2]
    for test in versions:
        yield from (("assertion", parameters, text) for text in sorted(without_formatting(test)) or [""])


def _continues(old: list[Function], old_case: Case, new: list[Function], new_case: Case) -> bool:
    """Whether the new test has every assertion of the old, and is much the same otherwise."""
    for before, after in ((before, after) for before in old for after in new):
        words = before.text.replace(leaf(old_case.name), "", 1).split()
        new_words = after.text.replace(leaf(new_case.name), "", 1).split()
        keeps_assertions = before.assertions and without_formatting(before) <= without_formatting(after)
        if words == new_words or (keeps_assertions and _share_kept(words, new_words) >= _ALIKE):
            return True
    return False


def _share_kept(old: list[str], new: list[str]) -> float:
    return sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks()) / len(old)
