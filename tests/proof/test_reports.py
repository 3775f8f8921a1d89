"""Reading runners' reports, whole and damaged."""

import json
import random

import pytest

from bot.proof import reports


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def go(action, test=None, **more):
    return {"Action": action, "Package": "calc", **({"Test": test} if test else {}), **more}


# Each has a test that passes, one that fails and one that is skipped.
SAMPLES = {
    "pytest": lines(
        {"file": "/root/a.py", "name": "good", "outcome": "passed", "seconds": 0.5},
        {"file": "/root/a.py", "name": "bad", "outcome": "failed", "detail": "no"},
        {"file": "/root/a.py", "name": "later", "outcome": "skipped"},
        {"finished": True},
    ),
    "go": lines(go("pass", "good", Elapsed=1), go("run", "bad"), go("skip", "later"), go("fail")),
    "cargo": "/root\n     Running tests/a.rs (target/a-1)\nrunning 3 tests\ntest good ... ok\ntest bad ... FAILED\n"
    "test later ... ignored, slow\n\nfailures:\n    bad\n\ntest result: FAILED.\n",
    "nextest": "/root\n  PASS [  0.1s] (1/2) calc::a good\n  FAIL [  0.1s] calc::a bad\n  SKIP [      ] calc::a later\n"
    "     Summary [  0.2s] 2 tests run\n  FAIL [  0.1s] calc::a bad\n",
    "JUnit": '<testsuite name="A"><testcase name="good" time="1"/><testcase name="bad"><error type="E"/></testcase>'
    '<testcase name="later"><skipped/></testcase></testsuite>\0',
    "TAP": "TAP version 14\nok 1 - good\nnot ok 2 - bad\n"
    "  ---\n  ok: 3 quoted\n  ...\nok 3 - later # SKIP slow\n1..3\n",
}
JUNK = ["\0", "\n", "<", "[" * 2000, '"', "NaN", "-1e999", "\x1b[0m", "é", " " * 500, "null", "{}", "ok", "# Subtest: "]


def read(runner, text):
    return reports.tap(text) if runner == "TAP" else reports.parse(f"{runner}.1", text.encode())


@pytest.mark.parametrize("runner", SAMPLES)
def test_a_whole_report(runner):
    report = read(runner, SAMPLES[runner])
    assert report.finished
    assert {case.name: case.outcome for case in report.cases} == {"good": "passed", "bad": "failed", "later": "skipped"}


@pytest.mark.parametrize("runner", SAMPLES)
def test_a_report_that_is_cut_short_before_its_failure_is_not_finished(runner):
    text = SAMPLES[runner]
    assert not read(runner, text[: text.index("bad")]).finished


@pytest.mark.parametrize("runner", SAMPLES)
def test_a_damaged_report_gives_results_that_can_be_stored(runner):
    chance = random.Random(runner)
    for _ in range(300):
        text = SAMPLES[runner]
        for _ in range(chance.randint(1, 4)):
            start = chance.randrange(len(text) + 1)
            text = text[:start] + chance.choice(JUNK) + text[start + chance.randrange(12) :]
        for case in reports.merge(filter(None, [read(runner, text)]), "/root").values():
            assert len(case.detail) <= 400
            assert 0 <= case.seconds < 1e9


@pytest.mark.parametrize("runner", ["pytest", "jest", "go"])
def test_events_may_hold_values_of_any_type(runner):
    chance = random.Random(runner)
    keys = [
        "file",
        "name",
        "outcome",
        "detail",
        "seconds",
        "finished",
        "Action",
        "Package",
        "Test",
        "Output",
        "Elapsed",
    ]
    values = [None, True, -1, 1e308, [], {}, ["passed"], "", "passed", "fail", "\ud800"]
    events = [{key: chance.choice(values) for key in keys} for _ in range(500)]
    cases = reports.merge([read(runner, lines(*events))], "/root")
    assert cases
    assert "".join(case.id + case.detail for case in cases.values()).encode()


def test_tap_subtests_are_tests_and_their_assertions_are_not():
    output = """TAP version 14
# Subtest: test/a.js
    # Subtest: sums
        ok 1 - should be equal
        not ok 2 - should be equal
        1..2
    not ok 1 - sums # time=1ms
    1..1
not ok 1 - test/a.js # time=9ms
1..1
"""
    assert [(case.id, case.outcome) for case in reports.tap(output).cases] == [("test/a.js::sums", "failed")]


def test_other_output_is_not_taken_for_tap():
    assert reports.tap("ok  \tcalc\t0.1s\nok 1\n") is None
