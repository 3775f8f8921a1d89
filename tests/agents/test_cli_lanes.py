"""Agent CLIs, played by small shell scripts. The real ones are in the slow tier."""

import json
import os

import pytest

from bot.errors import StepError
from tests.rigs.desk import REVIEWER, open_desk
from tests.rigs.model import Fault, call, finish, say

# Posts $2 to the path $1 of the proxy, and prints the response.
POST = r"""post() {
    exec 3<>"/dev/tcp/127.0.0.1/${ANTHROPIC_BASE_URL##*:}"
    printf 'POST %s HTTP/1.0\r\nauthorization: Bearer %s\r\ncontent-length: %s\r\n\r\n%s' \
        "$1" "$OPENAI_API_KEY" "${#2}" "$2" >&3
    cat <&3
}
"""
ASK = """post /v1/chat/completions '{"model": "scripted", "stream": true, "messages": []}'"""
DONE = """echo '{"summary": "Done."}' > "$AUTODEV_RESULT" """


def agent(desk, line, **settings):
    desk.use("command", command=POST + line, **settings)


def failure(desk, **node):
    with pytest.raises(StepError) as raised:
        desk.answer(**node)
    return raised.value


def claude(desk, monkeypatch, ending):
    program = desk.folder / "bin/claude"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho '{json.dumps({'type': 'result', 'subtype': 'success', **ending})}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    desk.use("claude-code")


@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_proxy_adds_the_key_and_meters_the_spend(tmp_path, key, sandboxed):
    with open_desk(tmp_path, sandboxed) as desk:
        agent(desk, f"cat > prompt.txt; env > env.txt; {ASK} > reply.txt; {DONE}", key_env="TEST_MODEL_KEY")
        desk.model.script(call("bash", command="ls").but(text="Hello"))
        assert desk.answer(prompt="Add slugify.").summary == "Done."
    assert "Add slugify." in desk.read("prompt.txt")
    assert "data: [DONE]" in desk.read("reply.txt")
    assert key not in desk.read("env.txt")
    assert desk.model.requests[0].headers["authorization"] == f"Bearer {key}"
    usage = desk.task.meter.usage
    assert (usage.tokens, usage.tool_calls, usage.usd) == (120, 1, pytest.approx(0.0002))


def test_a_reply_that_is_not_streamed_is_metered_too(desk, model):
    agent(desk, f"{ASK.replace('true', 'false')}; {DONE}")
    model.script(call("bash", command="ls") + call("bash", command="pwd"))
    desk.answer()
    assert (desk.task.meter.usage.tokens, desk.task.meter.usage.tool_calls) == (120, 2)


def test_the_proxy_serves_only_model_calls(desk, model):
    hosted = """'{"model": "scripted", "tools": [{"type": "web_search"}]}'"""
    agent(desk, f"(post /v1/files '{{}}'; post /v1/responses {hosted}; post /v1/messages '[1]') > replies.txt; {DONE}")
    desk.answer()
    assert [reply.split()[0] for reply in desk.read("replies.txt").split("HTTP/1.0 ")[1:]] == ["404", "400", "400"]
    assert not model.requests


def test_the_proxy_cuts_an_agent_off_at_the_budget(desk, model):
    agent(desk, f"while true; do {ASK}; done")
    desk.budget = {"tokens": 300}
    model.script(say("More."))
    assert (failure(desk).code, len(model.requests)) == ("budget", 3)


def test_requests_made_all_at_once_cannot_outrun_the_budget(desk, model):
    agent(desk, f"for n in $(seq 12); do {ASK} & done; wait")
    desk.budget = {"tokens": 100}
    model.script(say("More.").but(delay=0.2))
    assert failure(desk).code == "budget"
    assert len(model.requests) <= 4


@pytest.mark.parametrize("status", [401, 503])
def test_an_outage_behind_a_cli_falls_back(desk, model, status):
    agent(desk, f"{ASK}; exit 1", fallbacks=["spare"])
    desk.config["lanes"]["spare"] = model.lane()
    model.script(Fault(status), finish(summary="From the spare."))
    assert desk.answer().summary == "From the spare."
    assert f"HTTP {status}" in desk.task.trace.fallbacks[0]


def test_an_agent_that_crashes_has_failed_whatever_it_wrote(desk):
    agent(desk, f"{DONE}; echo out of memory >&2; exit 3")
    error = failure(desk)
    assert error.code == "agent_failed"
    assert "out of memory" in str(error)


def test_exit_zero_without_a_result_is_asked_again_and_then_fails(desk):
    agent(desk, "cat >> prompts.txt; echo All done.")
    assert failure(desk).code == "bad_result"
    assert desk.read("prompts.txt").count("your result was not accepted") == 2


def test_a_silent_agent_is_timed_out(desk):
    agent(desk, "sleep 600")
    desk.wait(silence=0.1)
    assert "was silent" in str(failure(desk))


def test_a_result_file_cannot_be_a_link_to_one_of_ours(desk):
    private = desk.folder / "private.json"
    private.write_text('{"summary": "private"}')
    agent(desk, f'ln -s {private} "$AUTODEV_RESULT"')
    assert failure(desk).code == "permission_denied"


def test_a_cli_reviewer_reads_every_part_and_cannot_write(desk):
    verdict = "grep -q flaw && said=needs_revision || said=pass"
    agent(desk, f'touch x; {verdict}; echo "Verdict: $said" > "$AUTODEV_RESULT"', context_tokens=4000)
    desk.diff = "+fine\n" * 1000 + "+flaw\n"
    result = desk.answer(**REVIEWER)
    assert result.summary.startswith("Part 2 of 2 (needs_revision)")
    assert not (desk.root / "x").exists()


def test_is_error_with_exit_zero_is_a_failure(desk, monkeypatch):
    claude(desk, monkeypatch, {"is_error": True, "result": "Out of turns", "structured_output": {"summary": "Done."}})
    error = failure(desk)
    assert (error.code, str(error)) == ("agent_failed", "Claude Code failed: Out of turns")


def test_saying_done_is_not_a_result(desk, monkeypatch):
    claude(desk, monkeypatch, {"is_error": False, "result": "Done!"})
    assert failure(desk).code == "bad_result"
