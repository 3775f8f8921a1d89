"""How Pinned spends its time and what it concludes, against a suite that is only a rule."""

import random
import re
from itertools import pairwise

import pytest

from bot.proof.pinned.row import Pinning, pinned
from bot.proof.pinned.search import Search
from bot.proof.pinned.targets import Hunk, Source, targets
from bot.proof.results import Case, Observation

ONE, TWO = Case("test_a.py", "test_one", "passed"), Case("test_b.py", "test_two", "passed")


class Suite:
    """Each run takes a second. `reaches` and `checks` give, for each test, the names of the functions."""

    log_path = "/log"

    def __init__(self, reaches, checks, needs_company=(), broken_outcome="failed"):
        self.reaches, self.checks, self.needs_company = reaches, checks, needs_company
        self.broken_outcome = broken_outcome
        self.now, self.tries = 0, []

    def survey(self, files, tests, timeout):
        marks = dict(re.findall(r"def (\w+)\(\):\n +_autodev_mark\((\d+)\)", files["a.py"].decode()))
        hits = [f"{marks[name]} {test.id}" for test in tests for name in self.reaches[test] if name in marks]
        return self._seen(tests, ()), "\n".join(hits)

    def run(self, files, tests, timeout, bail):
        broken = re.findall(r"def (\w+)\(\):\n +return 2", files.get("a.py", b"").decode())
        self.tries += [(name, list(tests)) for name in broken]
        alone = [test for test in self.needs_company if list(tests) == [test]]
        return self._seen(tests, [*alone, *(test for test in tests if set(broken) & set(self.checks[test]))])

    def _seen(self, tests, failing):
        self.now += 1
        cases = {test.id: Case(test.file, test.name, "failed") if test in failing else test for test in tests}
        if failing and self.broken_outcome == "unloaded":
            cases = {test.file: Case(test.file, "", "unloaded") for test in failing}
        return Observation(0, runners=("pytest",), cases=cases, seconds=1)


def searched(suite, hunks, rounds=((ONE, TWO),), budget=1000):
    """Each hunk is a string of one-letter functions, which return 1."""
    source = "".join(f"def {name}():\n    return 1\n" for name in "".join(hunks)).encode()
    starts = [2 * len("".join(hunks[:number])) for number in range(len(hunks) + 1)]
    added = [Hunk(range(0), range(start, stop)) for start, stop in pairwise(starts)]
    search = Search(
        targets(Source("a.py", b""), Source("a.py", source), added), {"a.py": source}, suite, lambda: suite.now
    )
    search.run(rounds, budget)
    return Pinning(search.results, {"a.py": source}, search.ran_last_round, doubt=search.doubt)


def statuses(pinning):
    return [one.status for one in pinning.lines]


def test_a_line_is_tried_only_under_the_tests_that_reach_it():
    suite = Suite(reaches={ONE: "a", TWO: "b"}, checks={ONE: "a", TWO: ""})
    pinning = searched(suite, ["abcd"])
    assert suite.tries == [("a", [ONE]), ("b", [TWO]), ("b", [ONE, TWO])]  # the last confirms the survivor
    assert [str(lines) for lines in pinning.unpinned] == [
        "a.py:4: No test fails when `1` becomes `2`.",
        "a.py:6-8: No test runs these lines.",
    ]
    assert pinned(pinning, declared=False).row.detail == "1 of 4 changed lines is pinned."


def test_what_the_changes_own_tests_miss_goes_on_to_the_others():
    suite = Suite(reaches={ONE: "ab", TWO: "ab"}, checks={ONE: "a", TWO: "b"})
    assert statuses(searched(suite, ["ab"], rounds=[[ONE], [ONE, TWO]])) == ["pinned", "pinned"]
    assert suite.tries == [("a", [ONE]), ("b", [ONE]), ("b", [TWO])]


def test_a_short_budget_is_spread_over_the_hunks_and_the_rest_is_not_called_pinned():
    suite = Suite(reaches={ONE: "abcdefg", TWO: ""}, checks={ONE: "abcdefg", TWO: ""})
    pinning = searched(suite, ["abcd", "ef", "g"], budget=4)
    assert [name for name, _ in suite.tries] == ["a", "e", "g"]
    assert [lines.place for lines in pinning.untried] == ["a.py:4-8", "a.py:12"]
    row = pinned(pinning, declared=False).row
    assert (row.verdict, row.detail) == ("weaker", "3 of 7 changed lines are pinned. There was no time for 4.")


def test_a_test_that_fails_whenever_it_runs_alone_pins_nothing():
    suite = Suite(reaches={ONE: "", TWO: "a"}, checks={ONE: "", TWO: ""}, needs_company=[TWO])
    assert statuses(searched(suite, ["a"])) == ["survived"]


def test_a_test_may_check_what_a_line_left_behind_without_reaching_it():
    suite = Suite(reaches={ONE: "ab", TWO: ""}, checks={ONE: "", TWO: "a"})
    assert statuses(searched(suite, ["ab"])) == ["pinned", "survived"]


def test_marks_that_leave_no_trace_do_not_fail_a_tested_change():
    suite = Suite(reaches={ONE: "", TWO: ""}, checks={ONE: "a", TWO: ""})
    assert statuses(searched(suite, ["ab"])) == ["pinned", "survived"]


def test_a_breakage_that_does_not_load_shows_nothing():
    suite = Suite(reaches={ONE: "a", TWO: ""}, checks={ONE: "a", TWO: ""}, broken_outcome="unloaded")
    assert pinned(searched(suite, ["a"]), declared=False).row.verdict == "skipped"


@pytest.mark.parametrize(
    ("declared", "budget", "verdict"), [(False, 100, "undeclared"), (True, 100, "declared"), (False, 2, "weaker")]
)
def test_nothing_pinned_fails_unless_it_is_declared_or_time_ran_out(declared, budget, verdict):
    suite = Suite(reaches={ONE: "ab", TWO: ""}, checks={ONE: "", TWO: ""})
    assert pinned(searched(suite, ["ab"], budget=budget), declared).row.verdict == verdict


@pytest.mark.parametrize("seed", range(30))
def test_no_budget_makes_a_verdict_wrong(seed):
    pick = random.Random(seed)
    reaches = {test: pick.sample("abcdef", 4) for test in (ONE, TWO)}
    checks = {test: pick.sample(names, 2) for test, names in reaches.items()}
    pinning = searched(Suite(reaches, checks), ["abc", "def"], [[ONE], [ONE, TWO]], budget=pick.randint(1, 16))
    for name, status in zip("abcdef", statuses(pinning), strict=True):
        is_checked = name in checks[ONE] + (checks[TWO] if pinning.whole_suite else [])
        assert status == "untried" or (status == "pinned") == is_checked
