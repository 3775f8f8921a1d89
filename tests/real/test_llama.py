"""The built-in agent against a server that we did not write."""

import pytest

from bot.errors import StepError
from tests.rigs.desk import WIRES, open_desk
from tests.rigs.llama import llama_server

pytestmark = [pytest.mark.real, pytest.mark.parametrize("wire", WIRES)]


@pytest.fixture(scope="module")
def llama():
    with llama_server(context_tokens=4096) as llama:
        yield llama


@pytest.fixture
def desk(tmp_path, llama, wire):
    with open_desk(tmp_path) as desk:
        desk.config["lanes"]["default"] = llama.lane(wire)
        yield desk


def test_a_conversation_goes_both_ways(desk):
    desk.lanes().probe("default")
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
