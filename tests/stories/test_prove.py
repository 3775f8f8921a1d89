"""`autodev prove`, and Pinned in the loop."""

import json

import pytest
import yaml

from tests.rigs.bot import Bot
from tests.rigs.model import ModelServer, call, delivers
from tests.rigs.sample import CONFIG, TEST, adds, answers, check, project

HOLLOW = check("two", 2).replace("self.assertEqual(two(), 2)", "two()")
TWO = "def two():\n    return 2\n"
HALF_TESTED = "def two(big=False):\n    if big:\n        return 2000\n    return 2\n"


def as_json(said):
    return json.JSONDecoder().raw_decode(said.text, said.text.index("{\n"))[0]


def test_uncommitted_work_is_proved_and_the_checkout_is_left_as_it_was(local, tmp_path):
    repo, _ = local(project())
    repo.write({"two, 100%.py": TWO, "two.py": HALF_TESTED, "test_two.py": check("two", 2)})
    repo.git("add", "two.py")
    before = repo.git("status", "--porcelain", "--ignored"), repo.git("for-each-ref")
    said = Bot(repo.path, env={"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")})("prove")
    assert said.code == 0
    assert "two.py:3: No test runs these lines.\n     1 | def two(big=False):\n     2 |     if big:\n>    3 |" in said
    assert "::warning title=Not pinned by a test,file=two%2C 100%25.py,line=2,endLine=2::No test runs" in said
    assert "- `two.py:3`: No test runs these lines." in (tmp_path / "summary").read_text()
    assert (repo.git("status", "--porcelain", "--ignored"), repo.git("for-each-ref")) == before


def test_a_hollow_test_fails_until_a_trailer_declares_it(local):
    repo, bot = local(project())
    repo.git("switch", "--quiet", "--create", "work")
    repo.commit({"two.py": TWO, "test_two.py": HOLLOW, CONFIG: "test: 'true'\n"})
    said = bot("prove", "work", "--json")
    proof = as_json(said)
    assert said.code == 2
    assert proof["passed"] is False
    assert {"path": "two.py", "line": 2, "end": 2}.items() <= proof["unpinned"][0].items()

    repo.commit({"test_one.py": None}, "Drop a test\n\nNo-failing-test: a stub\nChanged-test: test_one.py -- unused")
    said = bot("prove")
    assert said.code == 0
    assert "Declared no-failing-test: a stub\nDeclared changed-test test_one.py: unused" in said


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["nowhere"], 1, "no commit named nowhere"),
        (["--base", "nowhere"], 1, "no branch or commit named nowhere"),
        (["--changed-test", "only one"], 1, "requires 2 arguments"),
        ([], 2, "autodev prove HEAD --base HEAD~"),
    ],
)
def test_what_cannot_be_proved_says_why(local, arguments, code, words):
    said = local(project())[1]("prove", *arguments)
    assert said.code == code
    assert words in said


def test_init_prove_writes_one_workflow_that_holds_no_secret_and_can_only_read(local):
    repo, bot = local({"go.mod": "module example.com/a\n"})
    assert bot("init", "--prove", "--from", f"acme/autodev@{'a' * 40}").code == 0
    path = ".github/workflows/autodev-prove.yml"
    assert repo.git("ls-files", "--others").split() == [path]
    job = yaml.safe_load(repo.read(path))["jobs"]["prove"]
    assert job["permissions"] == {"contents": "read"}
    assert job["steps"][0]["with"] == {"persist-credentials": False, "fetch-depth": 0}
    assert "secrets." not in repo.read(path)


def test_unpinned_lines_go_back_once_for_nothing_and_then_are_shown(hosted):
    requirement = {"id": "two", "title": "Add two()", "acceptance": ["It gives 2", "It can be big"]}
    answer = adds("two", **{"two.py": HALF_TESTED}) | {
        "output": {"criteria": [{"criterion": 1, "tests": ["test_two"]}]}
    }
    github, runner = hosted(project(requirement), answers("two") | {"two/implement": [answer]})
    runner.settle()
    first, second = runner.laptop.results("two", "verify")
    assert "two.py:3: No test runs these lines." in first.output["feedback"]
    assert (first.outcome, second.outcome) == ("fail", "complete")
    assert sum(event.get("excused", False) for event in runner.laptop.events("two", "step_finished")) == 1

    (pull,) = github.pulls()
    assert "### No test notices if these lines break" in pull.body
    assert "test_two`: passes, and failed without the change\n- It can be big\n  - ⚠️ no test" in pull.body
    assert ("two.py", 3) in [(mark["path"], mark["start_line"]) for mark in github.annotations(pull)]


def test_the_built_in_agent_learns_of_a_gap_before_it_finishes_and_the_reviewer_of_what_is_left(local):
    answer = adds("two", **{"two.py": HALF_TESTED})
    writes = [call("write", path=path, text=text) for path, text in answer["files"].items()]
    with ModelServer() as model:
        model.play(planner=[{"summary": "A plan."}], reviewer=[{"outcome": "pass", "summary": "Sound."}])
        model.script(*writes, call("prove"), delivers(answer), delivers(answer), role="implementer")
        assert local(project("two", lanes={"default": model.lane()}))[1].run().code == 0
    assert "two.py:3: No test runs these lines." in model.asked("implementer")[3].text
    assert "No test runs these lines." in model.asked("reviewer")[0].text


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"one.py": 'def one():\n    """Gives 1."""\n    return 1  # always\n', ".github/FUNDING.yml": "{}\n"}, 0),
        ({"test_more.py": check("one", 1)}, 0),
        ({"one.py": "def one():\n    return 3 - 2  # always\n"}, 2),
        ({"one.py": 'def one():\n    """Gives 1.""", print()\n    return 1\n'}, 2),
    ],
    ids=["comments", "a test", "a refactor", "no docstring"],
)
def test_a_change_that_leaves_the_code_alone_needs_no_failing_test(local, files, code):
    repo, bot = local(project())
    repo.write(files)
    assert bot("prove").code == code


def test_a_change_that_mends_a_broken_base_is_proved_and_any_other_is_told_of_the_base(local):
    repo, bot = local(project(test=f"sh build.sh && {TEST}") | {"build.sh": "python one.py", "one.py": "def one(:\n"})
    repo.write({"README.md": "Broken.\n"})
    said = bot("prove")
    assert said.code == 1
    assert "On the base" in said
    repo.write({"one.py": "def one():\n    return 1\n"})
    assert bot("prove").code == 0
    repo.write({"test_one.py": None, "test_other.py": check("one", 1).replace("test_one", "test_other")})
    assert "Removed: test_one.py" in bot("prove")
