"""From a committed requirement to a merge, with nothing but git."""

import json

import pytest

from tests.rigs.sample import BACKLOG, adds, answers, check, project


def approve(bot, run):
    assert bot("decide", "--", run, "approve").code == 0
    return bot.run()


def test_a_requirement_is_repaired_approved_merged_and_recorded(local):
    repo, bot = local(project("two"), answers(implement=[adds("two", returns=3), adds("two")]))
    base = repo.head()

    said = bot.run()
    assert said.code == 0
    assert "autodev decide two approve|reject" in said
    assert [result.outcome for result in bot.results("two", "verify")] == ["fail", "complete"]
    assert bot.status("two").items() >= {"status": "waiting", "node": "pr_review", "branch": "autodev/two"}.items()
    assert "+    return 2" in bot("show", "two")
    assert repo.head() == base

    assert bot("decide", "two", "approve").code == 0
    assert bot.run().code == 0
    assert bot.status("two")["status"] == "done"
    assert "return 2" in repo.read("two.py")
    assert json.loads(repo.read(BACKLOG))[0]["status"] == "done"
    assert "Autodev-Requirement: two" in repo.git("log")
    assert repo.git("status", "--porcelain") == ""


def test_a_rejection_goes_back_with_its_note_and_needs_a_new_approval(local):
    repo, bot = local(project("two"), answers(implement=[adds("two"), adds("two", 22)]))
    bot.run()
    bot("decide", "two", "reject", "-m", "It should be 22.")
    assert bot.run().code == 0
    assert bot.results("two", "pr_review")[0].output["note"] == "It should be 22."
    assert bot.status("two")["status"] == "waiting"
    assert not (repo.path / "two.py").exists()

    approve(bot, "two")
    assert "return 22" in repo.read("two.py")


@pytest.mark.parametrize(
    ("node", "nodes"),
    [
        ("verify", {"implement": [adds("two", returns=3)]}),
        ("review", {"implement": [adds("two")], "review": [{"outcome": "needs_revision", "summary": "No."}]}),
    ],
)
def test_three_setbacks_block_the_run_and_no_other(local, node, nodes):
    nodes = {f"two/{name}": given for name, given in nodes.items()}
    _, bot = local(project("two", "three"), answers("three", **nodes))
    said = bot.run()
    assert said.code == 2
    assert "autodev resume two" in said
    assert bot.run().code == 2
    assert len(bot.results("two", node)) == 3
    assert {name: run["status"] for name, run in bot.runs().items()} == {"two": "blocked", "three": "waiting"}

    bot.answers = answers("two")
    assert bot.resume("two").code == 0
    assert (bot.status("two")["status"], len(bot.results("two", "plan"))) == ("waiting", 1)


def test_a_push_after_the_approval_is_proved_and_needs_a_new_one(local):
    repo, bot = local(project("two"), answers("two"))
    bot.run()
    bot("decide", "two", "approve")
    repo.git("checkout", "--quiet", "autodev/two")
    theirs = repo.commit({"two.py": "def two():\n    return 1 + 1\n"})
    repo.git("checkout", "--quiet", "main")
    bot.run()
    assert (bot.status("two")["status"], len(bot.results("two", "verify"))) == ("waiting", 2)

    approve(bot, "two")
    assert theirs in repo.git("rev-list", "main")


def test_the_merge_leaves_uncommitted_work_alone(local):
    repo, bot = local(project("two"), answers("two"))
    bot.run()
    repo.write({"one.py": "# half done\n", "notes.txt": "mine"})
    approve(bot, "two")
    assert repo.git("status", "--porcelain").splitlines() == [" M one.py", "?? notes.txt"]
    assert repo.read("one.py") == "# half done\n"
    assert "return 2" in repo.read("two.py")


def test_the_merge_waits_for_a_file_that_is_in_its_way(local):
    repo, bot = local(project("two"), answers("two"))
    bot.run()
    repo.write({"two.py": "# my own\n"})
    assert "two.py" in approve(bot, "two")
    assert (bot.status("two")["status"], repo.read("two.py")) == ("waiting", "# my own\n")
    repo.write({"two.py": None})
    bot.run()
    assert bot.status("two")["status"] == "done"


def test_cancelling_is_recorded_and_stands(local):
    repo, bot = local(project("two"), answers("two"))
    bot.run()
    assert bot("cancel", "two").code == 0
    assert bot.run().code == 0
    assert (bot.status("two")["status"], json.loads(repo.read(BACKLOG))[0]["status"]) == ("cancelled", "cancelled")
    assert "cancelled already" in bot("pause", "two")
    assert "not_decidable" in bot("decide", "two", "approve")


def test_a_paused_run_does_not_merge_until_it_is_resumed(local):
    _, bot = local(project("two"), answers("two"))
    bot.run()
    bot("pause", "two")
    assert "autodev resume two" in approve(bot, "two")
    bot.resume("two")
    assert bot.status("two")["status"] == "done"


def test_add_queues_a_requirement_once_it_is_committed(local):
    files = project()
    del files[BACKLOG]
    repo, bot = local(files, answers(implement=[adds("two")]))
    assert bot("add", "Add two()", "--acceptance", "two() is 2").code == 0
    assert bot("add", "Add two()", "--needs", "add-two").code == 0
    assert "To use yours, commit it" in bot.run()
    repo.commit({BACKLOG: repo.read(BACKLOG)})
    bot.run()
    assert [entry["id"] for entry in json.loads(repo.read(BACKLOG))] == ["add-two", "add-two-2"]
    assert list(bot.runs()) == ["add-two"]


def test_a_change_that_breaks_setup_goes_back_to_the_implementer(local):
    tries = [adds("two", **{"package.json": "{"}), adds("two", **{"package.json": "{ }"})]
    _, bot = local(project("two", setup="grep -q '}' package.json") | {"package.json": "{}"}, answers(implement=tries))
    assert bot.run().code == 0
    assert "`setup` fails on the change" in bot.results("two", "verify")[0].summary


def test_a_fix_that_a_moved_base_undoes_is_not_merged(local):
    files = {"two.py": "def two():\n    return 0\n", "test_two.py": check("two", 2), "half.py": "HALF = 1\n"}
    fix = {"files": {"two.py": "from half import HALF\n\n\ndef two():\n    return 2 * HALF\n"}}
    repo, bot = local(project("two") | files, answers(implement=[fix]))
    bot.run()
    bot("decide", "two", "approve")
    repo.commit({"half.py": "HALF = 5\n"})
    bot.run()
    assert "test_two" in bot.results("two", "reprove")[0].summary
    assert "return 0" in repo.read("two.py")
