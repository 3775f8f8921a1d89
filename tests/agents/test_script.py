import json
import subprocess
import sys

import pytest

from bot.agents.script import Script
from bot.errors import Invalid, StepError
from tests.rigs.desk import REVIEWER, begin, deliver


def script(**nodes):
    return Script.load(json.dumps({"nodes": nodes}).encode(), "fake.json")


def test_answers_come_in_order_and_the_last_repeats(desk):
    fake, said = script(a=[{"summary": "one"}, {"summary": "two"}]), []
    run = begin({"id": "a"}, entry="a", edges=[{"source": "a", "target": "a"}])
    for _ in range(3):
        said.append(fake.answer(desk.give(run)).summary)
        deliver(run)
    assert said == ["one", "two", "two"]


def test_the_most_specific_key_wins_in_a_subworkflow_too(desk):
    inner = {"name": "inner", "nodes": [{"id": "child", "type": "agent"}]}
    run = begin({"id": "parent", "type": "subworkflow", "graph": inner})
    keys = ["slugify/parent/child", "slugify/child", "parent/child", "child", "*"]
    for first, key in enumerate(keys):
        fake = script(**{name: [{"summary": name}] for name in ["other/child", *reversed(keys[first:])]})
        assert fake.answer(desk.give(run)).summary == key


def test_an_unscripted_node_is_an_error_that_names_it(desk):
    with pytest.raises(StepError, match='no answer for node "implement"'):
        script(other=[{}]).answer(desk.give())


def test_a_bad_answer_is_asked_again_twice_and_never_defaulted(desk):
    bad = [{"outcome": "maybe"}, {"status": 7}]
    assert script(implement=[*bad, {"outcome": "pass"}]).answer(desk.give(**REVIEWER)).outcome == "pass"
    assert desk.task.trace.asked_again == 2
    with pytest.raises(StepError) as raised:
        script(implement=[*bad, {}, {"outcome": "pass"}]).answer(desk.give(**REVIEWER))
    assert raised.value.code == "bad_result"


def test_files_are_written_and_deleted_before_the_shell_line_runs(desk):
    desk.write({"old.txt": "old"})
    script(implement=[{"files": {"a/b.txt": "é", "old.txt": None}, "shell": "cp a/b.txt c.txt"}]).answer(desk.give())
    assert desk.read("c.txt") == "é"
    assert not (desk.root / "old.txt").exists()


def test_a_script_is_held_to_the_nodes_writes(desk):
    with pytest.raises(StepError, match="may change only docs"):
        script(implement=[{"files": {"a.py": ""}}]).answer(desk.give(writes=["docs"]))
    script(implement=[{"shell": "touch a.py docs/a.md"}]).answer(desk.give(writes=["docs"]))
    assert (desk.root / "docs/a.md").exists()
    assert not (desk.root / "a.py").exists()


def test_an_answer_without_files_opens_no_workspace(desk):
    task = desk.give()
    task.box = lambda: pytest.fail("opened")
    assert script(implement=[{"summary": "Fine."}]).answer(task).summary == "Fine."


def test_a_script_stands_in_only_for_a_command_that_it_names(desk):
    step = desk.give(begin({"id": "build", "type": "command", "command": "make"})).step
    assert script(**{"*": [{}]}).stand_in("slugify", step) is None
    assert script(build=[{"outcome": "fail"}]).stand_in("slugify", step).outcome == "fail"


def test_every_fault_in_a_script_file_has_its_line():
    text = b'{"nodes": {\n"a": {},\n"b": [{"shell": 1,\n"files": {"x": 2}}]}}'
    with pytest.raises(Invalid) as raised:
        Script.load(text, "fake.json")
    assert [problem.line for problem in raised.value.problems] == [2, 3, 4]
    with pytest.raises(Invalid, match='needs a "nodes" object'):
        Script.load(b"[]", "fake.json")


def test_a_script_loads_no_http_client():
    code = "import sys, bot.agents.script; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
