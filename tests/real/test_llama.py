"""The built-in agent against a server that we did not write."""

import subprocess
import sys

import pytest

from bot.errors import StepError
from tests.rigs.bot import Bot
from tests.rigs.desk import WIRES, open_desk
from tests.rigs.llama import llama_server
from tests.rigs.repo import Repo
from tests.rigs.sample import project

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def llama():
    with llama_server(context_tokens=4096) as llama:
        yield llama


@pytest.fixture(params=WIRES)
def desk(tmp_path, llama, request):
    with open_desk(tmp_path) as desk:
        desk.config["lanes"]["default"] = llama.lane(request.param)
        yield desk


def test_a_probe_finds_that_the_model_cannot_call_tools(desk):
    with pytest.raises(StepError, match="without calling a tool"):
        desk.lanes().probe("default")


def test_a_conversation_goes_both_ways(desk):
    said = desk.lanes().converse("Be brief.", ["Hello.", "Hello!", "What is the capital of France?"])
    assert "Paris" in said


def test_the_agent_gives_a_result_and_is_metered(desk):
    desk.default_branch |= {f".github/autodev/prompts/{name}.md": "Be brief." for name in ("shared", "general")}
    result = desk.answer(role="geographer", prompt="What is the capital of France?", writes=[])
    assert result.summary
    assert desk.task.meter.usage.input_tokens > 50
    assert desk.task.meter.usage.output_tokens > 0


def test_an_overflow_is_recognised(desk):
    with pytest.raises(StepError, match=r"lanes\.default\.context_tokens"):
        desk.answer(prompt="many words " * 4000)


# The model is too small to call tools, so this agent only asks it, and acts on the answer.
AGENT = """
import json, os, re, sys, urllib.request

def ask(text):
    body = json.dumps({"model": "smol", "messages": [{"role": "user", "content": text}], "max_tokens": 120}).encode()
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]

prompt, result = sys.stdin.read(), {"summary": "Done."}
wanted = re.search(r"Write a Python function .*", prompt)[0]
if "Your role: implementer" in prompt:
    said = ask(wanted)
    code = re.search(r"(?m)^def .*(\\n( .*)?)*", said)
    open("answer.py", "w").write((code[0] if code else said) + "\\n")
elif "Your role: reviewer" in prompt:
    said = ask(f"{wanted}\\n\\n{open('answer.py').read()}\\nIs this code correct? Answer yes or no.")
    result = {"summary": said, "outcome": "needs_revision" if said.lower().startswith("no") else "pass"}
json.dump(result, open(os.environ["AUTODEV_RESULT"], "w"))
"""
TASKS = {
    "add(a, b) that returns the sum of a and b": "add(2, 3) == 5",
    "is_even(n) that says whether n is even": "is_even(4) and not is_even(7)",
    "roman(n) that writes n as a Roman numeral": "roman(1994) == 'MCMXCIV'",
    "is_leap(year) for the Gregorian calendar": "is_leap(2000) and is_leap(2024) and not is_leap(1900)",
    "median(numbers) that returns the median of a list": "median([4, 1, 3, 2]) == 2.5",
}
AHEAD = """\
import unittest

class Test(unittest.TestCase):
    def test_it(self):
        from answer import {}
        assert {}
"""


def test_the_small_model_gets_no_wrong_change_past_tests_that_were_committed_beforehand(tmp_path, llama):
    proposed = []
    for number, (task, fact) in enumerate(TASKS.items()):
        lane = llama.lane("command", command="python agent.py")
        files = project({"id": "task", "title": f"Write a Python function {task}."}, lanes={"default": lane})
        ahead = AHEAD.format(task.partition("(")[0], fact)
        repo = Repo.create(tmp_path / str(number), files | {"agent.py": AGENT, "test_answer.py": ahead})
        bot = Bot(repo.path)
        bot.run()
        assert bot.results("task", "verify"), "the model's code never reached the proof"
        proposed.append(bot.status("task")["node"] == "pr_review")
        if proposed[-1]:
            repo.git("checkout", "autodev/task", "--", "answer.py")
            assert subprocess.run([sys.executable, "-m", "unittest"], cwd=repo.path).returncode == 0
    assert set(proposed) == {True, False}  # so that both a right and a wrong change were seen
