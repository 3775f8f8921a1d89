"""A repository has one state, whatever happens to its checkouts."""

import shutil

from tests.rigs.bot import Bot
from tests.stories.test_github_commands import asking


def add_worktree(repo, folder):
    repo.git("worktree", "add", "--quiet", "--detach", str(folder))
    return Bot(folder)


def test_the_state_survives_git_clean_and_is_shared_by_worktrees(local, tmp_path):
    repo, bot = local(asking("a"))
    bot.run()
    bot("loop", "off")
    repo.write({".autodev/memory/mine.md": "# Mine\n"})
    assert repo.git("status", "--porcelain") == ""

    repo.git("clean", "-xffd")
    assert bot.status("a")["status"] == "waiting"
    assert repo.read(".autodev/memory/mine.md") == "# Mine\n"
    assert '"on": false' in repo.read(".autodev/control.json")

    other = add_worktree(repo, tmp_path / "other")
    other("decide", "a", "approve")
    other.run()
    assert bot.status("a")["status"] == "done"
    assert len(bot.events("a", "started")) == 1
    assert other.events("a") == bot.events("a")


def test_a_folder_in_the_checkout_is_taken_in_from_whichever_worktree_comes_first(local, tmp_path):
    repo, bot = local(asking("a"))
    bot.run()
    (repo.path / ".autodev").unlink()
    shutil.move(repo.path / ".git/autodev", repo.path / ".autodev")  # where version 0.1 kept it

    assert add_worktree(repo, tmp_path / "other").status("a")["status"] == "waiting"
    assert (repo.path / ".autodev/runs/a/events.jsonl").exists()
    repo.git("clean", "-xffd")
    assert bot("decide", "a", "approve").code == 0


def test_reading_makes_no_state(local):
    repo, bot = local(asking("a"))
    assert bot("status").code == 0
    assert not (repo.path / ".git/autodev").exists()
    assert repo.git("status", "--porcelain", "--ignored") == ""
