"""A person's own graphs: in a plain folder, in a repository and in Actions."""

import json
from pathlib import Path

import pytest

from tests.rigs.bot import Bot
from tests.rigs.model import ModelServer, say
from tests.rigs.repo import write
from tests.rigs.sample import CONFIG, project

RELEASE = """\
name: release
entry: split
nodes:
  - { id: split, type: fanout, items: $input.parts, target: greet, join: gather }
  - { id: greet, type: command, inputs: { part: $item }, command: 'printf %s "$INPUT_PART"' }
  - { id: gather, type: join }
  - id: signing
    type: subworkflow
    inputs: { parts: $nodes.gather.output }
    definition:
      nodes: [{ id: sign, type: human, title: "Ship it?", outcomes: [ship, hold], inputs: { parts: $input.parts } }]
  - { id: notes, prompt: Write the notes., inputs: { said: $nodes.signing.output.nodes.sign.output.note } }
edges:
  - { from: gather, to: signing }
  - { from: signing, to: notes }
"""
NOTES = {"notes": [{"summary": "Written.", "files": {"NOTES.md": "Shipped.\n"}}]}


def only_run(bot):
    (run,) = bot.runs().values()
    return run


def test_in_a_plain_folder_values_stay_data_and_a_run_keeps_the_graph_it_started_with(tmp_path):
    write(tmp_path, {"release.yaml": RELEASE})
    bot, parts = Bot(tmp_path, NOTES), ["a b", "$(touch hacked); `touch hacked`"]
    assert bot.run("release.yaml", "--input", json.dumps({"parts": parts})).code == 0
    run = only_run(bot)
    assert (run["status"], run["node"]) == ("waiting", "signing/sign")
    assert [each["output"]["stdout"] for each in bot.results(run["id"], "gather")[0].output] == parts
    assert "not an answer" in bot("decide", run["id"], "approve")

    (tmp_path / "release.yaml").write_text("nodes: [")
    bot("decide", run["id"], "ship", "-m", "Go.")
    assert bot.resume(run["id"]).code == 0
    assert (tmp_path / "NOTES.md").read_text() == "Shipped.\n"
    assert not (tmp_path / "hacked").exists()
    assert "**done**" in (tmp_path / ".autodev/runs" / run["id"] / "README.md").read_text()
    assert "not_decidable" in bot("decide", run["id"], "ship")


def test_a_command_that_is_not_granted_is_a_warning_then_a_block_and_finished_steps_do_not_run_again(tmp_path):
    nodes = [
        {"id": "count", "type": "command", "command": "echo x >> count"},
        {"id": "list", "type": "command", "needs": ["count"], "command": "ls"},
    ]
    write(tmp_path, {"g.json": json.dumps({"nodes": nodes})})
    bot = Bot(tmp_path)
    checked = bot("validate", "g.json")
    assert checked.code == 0
    assert "warning" in checked
    assert "grants.command.allow" in checked
    assert bot("run", "g.json").code == 2
    assert only_run(bot)["code"] == "permission_denied"

    write(tmp_path, {CONFIG: "grants: {command: {allow: [ls]}}"})
    assert bot.resume(only_run(bot)["id"]).code == 0
    assert (only_run(bot)["status"], (tmp_path / "count").read_text()) == ("done", "x\n")


def test_a_failure_that_no_edge_handles_blocks_with_the_way_on(tmp_path):
    write(tmp_path, {"g.yaml": "nodes: [{id: a, type: command, command: 'echo broken >&2; exit 3'}]"})
    said = Bot(tmp_path)("run", "g.yaml")
    assert said.code == 2
    assert "unhandled_failure" in said
    assert "broken" in said
    assert "autodev resume" in said


@pytest.mark.real
def test_in_actions_a_graph_is_started_by_hand_and_a_nested_question_is_a_review(hosted):
    github, runner = hosted(project() | {"graphs/release.yaml": RELEASE}, NOTES)
    assert "There is no graph" in runner.tick("--graph", "relase")
    runner.tick("--graph", "release", "--input", '{"parts": ["a"]}')
    runner.settle()
    (question,) = github.pulls()
    github.approve(question)
    runner.tick()
    assert "gives none of the answers" in runner.said(question)[0]

    github.review(question, "/autodev decide ship\nGo.")
    runner.settle()
    run = only_run(runner.laptop)
    assert (run["status"], question.state) == ("done", "closed")
    assert github.read("NOTES.md", f"autodev/{run['id']}") == "Shipped.\n"
    assert github.read("NOTES.md") is None
    assert "Answered" in runner.said(question)[0]


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("x-0: &a0 [a]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)), "Aliases"),
        (json.dumps({"nodes": [{"id": f"n{n}"} for n in range(100_000)]}), "20,000"),
        ("{nodes: [{id: a, type: subworkflow, definition: " * 12 + "{nodes: [{id: a}]}" + "}]}" * 12, "8"),
    ],
    ids=["alias bomb", "100,000 nodes", "deep subworkflows"],
)
def test_a_graph_past_a_limit_is_refused(tmp_path, text, refusal):
    name = "g.json" if text.startswith('{"') else "g.yaml"
    write(tmp_path, {name: text})
    said = Bot(tmp_path)("run", name)
    assert said.code == 1
    assert refusal in said
    assert len(said.text) < 1000


def test_a_draft_is_repaired_until_it_validates_and_is_granted_nothing(tmp_path):
    broken = "name: publish\nentry: upload\nnodes: [{id: upload, type: command, comand: twine upload}]"
    with ModelServer() as model:
        model.script(say(f"Here:\n```yaml\n{broken}\n```"), say(broken.replace("comand", "command")))
        write(tmp_path, {CONFIG: (config := json.dumps({"lanes": {"default": model.lane()}}))})
        bot = Bot(tmp_path)
        said = bot("draft", "Upload a release")
        assert "comand" in model.requests[1].last
        assert "publish-2.yaml" in bot("draft", "Upload it again")
    assert "grants.command.allow: twine" in said
    assert bot("validate", "graphs/publish.yaml").code == 0
    assert (Path(tmp_path, CONFIG).read_text(), bot.runs()) == (config, {})


def test_a_draft_counts_against_the_days_budget(tmp_path):
    with ModelServer() as model:
        model.script(say("nodes: [{id: greet, type: command, command: echo hi}]"))
        write(tmp_path, {CONFIG: json.dumps({"lanes": {"default": model.lane()}, "budgets": {"day": {"tokens": 1}}})})
        assert Bot(tmp_path)("draft", "Say hello").code == 0
        assert "The day budget is spent" in Bot(tmp_path)("draft", "Say it again")
        assert len(model.requests) == 1


def test_in_a_repository_a_question_shows_the_changes_and_a_cancelled_run_keeps_them(local):
    nodes = [{"id": "a", "type": "command", "command": "echo x > out.txt"}, {"id": "h", "type": "human", "needs": "a"}]
    repo, bot = local({"graphs/g.json": json.dumps({"nodes": nodes})})
    bot("run", "g")
    run = only_run(bot)["id"]
    assert "+++ b/out.txt" in bot("show", run)
    assert f"autodev/{run}" in bot("cancel", run)
    assert repo.git("show", f"autodev/{run}:out.txt") == "x"
