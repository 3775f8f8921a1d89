"""From a committed requirement to a merge, with nothing but git."""

import json

from tests.rigs.sample import BACKLOG, adds, answers, project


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
