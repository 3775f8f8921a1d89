import gc
import os
import signal

import pytest

from bot.errors import AutodevError
from bot.forge.local.forge import LocalForge
from bot.forge.protocol import BranchMoved, ForgeRefused
from bot.git.command import Git
from tests.rigs.repo import Repo

TRUNK = "stable/größe"
BRANCH = "autodev/slugify"


@pytest.fixture
def repo(tmp_path):
    files = {"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", ".gitignore": "*.env\n"}
    return Repo.create(tmp_path / "repo", files, branch=TRUNK)


@pytest.fixture
def forge(repo, tmp_path):
    return LocalForge(repo.repository, tmp_path / "pulls")


def change(repo, parent, files):
    return repo.repository.commit(repo.repository.with_files(parent, files), [parent], "Change")


@pytest.fixture
def pull(repo, forge):
    forge.publish(BRANCH, change(repo, repo.head(), {"a.txt": b"new\n", "lib/x.env": b"new\n"}), None)
    return forge.open_pull(BRANCH, forge.default_branch(), "Add slugify", "Why")


def test_an_approved_pull_merges_around_uncommitted_staged_and_untracked_work(repo, forge, pull):
    repo.write({"b.txt": "staged\n"})
    repo.git("add", "b.txt")
    repo.write({"b.txt": "then edited\n", "c.txt": None, "notes": ""})
    os.utime(repo.path / "a.txt", (0, 0))
    status, base = repo.git("status", "--porcelain"), repo.head()
    forge.review(pull.number, "maintainer", "approved", "Fine")
    (review,) = forge.look([pull.number], None).pulls[pull.number].reviews
    assert review.commit == pull.head
    assert review.can_write is True
    assert review.body == "Fine"

    answer = forge.merge(pull, base, "Add slugify", "Autodev-Requirement: slugify")
    assert (answer.state, answer.commit) == ("merged", repo.head())
    assert repo.repository.parents("HEAD") == [base, pull.head]
    assert repo.repository.message("HEAD") == "Add slugify\n\nAutodev-Requirement: slugify"
    assert (repo.read("a.txt"), repo.git("status", "--porcelain")) == ("new\n", status)
    assert forge.merge(pull, base, "Again", "") == answer
    assert forge.find_pull(BRANCH).closed_by_us


@pytest.mark.parametrize(
    ("files", "staged"),
    [
        ({"a.txt": "mine"}, False),
        ({"a.txt": "mine"}, True),
        ({"a.txt": None}, False),
        ({"lib/x.env": "mine"}, False),
        ({"lib/x.env/inner": "mine"}, False),
        ({"lib": "mine"}, False),
        ({"lib": "mine"}, True),
    ],
)
def test_work_that_is_in_the_way_is_named_and_kept(repo, forge, pull, files, staged):
    ((name, content),) = files.items()
    repo.write(files)
    if staged:
        repo.git("add", name)
    base, status = repo.head(), repo.git("status", "--porcelain", "--ignored")
    answer = forge.merge(pull, base, "Add", "")
    assert answer.state == "later"
    assert name in answer.reason
    assert (repo.head(), repo.git("status", "--porcelain", "--ignored")) == (base, status)
    assert content is None or repo.read(name) == content


def test_nothing_merges_once_the_base_or_the_head_has_moved(repo, forge, pull):
    base, moved = repo.head(), repo.commit({"b.txt": "later\n"})
    assert forge.merge(pull, base, "Add", "").state == "later"
    forge.publish(BRANCH, change(repo, pull.head, {"d": b""}), pull.head)
    assert forge.merge(pull, moved, "Add", "").state == "later"
    assert repo.head() == moved


def test_the_worktree_that_has_the_branch_is_the_one_brought_along(repo, forge, pull, tmp_path):
    repo.git("switch", "-qc", "topic")
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"), TRUNK)
    assert LocalForge(repo.repository, tmp_path / "pulls").default_branch() == TRUNK
    assert forge.merge(pull, forge.tip(TRUNK), "Add", "").state == "merged"
    assert (repo.read("a.txt"), (tmp_path / "linked/a.txt").read_text()) == ("a\n", "new\n")


def test_a_rebase_is_not_disturbed(repo, forge, pull):
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD")
    assert "being rebased" in forge.merge(pull, forge.tip(TRUNK), "Add", "").reason


@pytest.mark.parametrize("after", ["read-tree", "update-ref"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_during_a_merge_leaves_a_clean_checkout_and_one_merge(repo, forge, pull, after):
    base, attempt = repo.head(), Git.attempt

    def die_after(git, *arguments, **options):
        answer = attempt(git, *arguments, **options)
        return os.kill(os.getpid(), signal.SIGKILL) if arguments[0] == after else answer

    if (child := os.fork()) == 0:
        try:
            gc.disable()  # collecting an earlier test's repository would wait for a git process of the parent's
            Git.attempt = die_after
            forge.merge(pull, base, "Add", "")
        finally:
            os._exit(0)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
    assert forge.pull(pull.number).state == ("open" if after == "read-tree" else "merged")
    assert repo.git("status", "--porcelain") == ""
    assert forge.merge(pull, base, "Add", "").commit == repo.head()
    assert repo.repository.parents("HEAD") == [base, pull.head]
    assert forge.pull(pull.number).closed_by_us


@pytest.mark.parametrize("way", ["--ff-only", "--no-ff", "--squash"])
def test_a_branch_merged_by_hand_reads_as_merged_even_when_deleted(repo, forge, pull, way):
    repo.git("merge", "-q", way, BRANCH)
    repo.commit({"a.txt": "and more\n"} if way != "--squash" else {})
    repo.git("branch", "-qD", BRANCH)
    seen = forge.pull(pull.number)
    assert seen.state == "merged"
    assert seen.closed_by_us is False
    assert seen.landed == repo.head()


def test_a_conflict_shows_and_a_deleted_branch_reads_as_closed(repo, forge, pull):
    assert pull.rules == "met"
    assert forge.open_pull(BRANCH, TRUNK, "Add slugify", "Why") == pull
    repo.commit({"a.txt": "other\n"})
    assert forge.pull(pull.number).rules == "conflict"
    forge.delete_branch(BRANCH, repo.head())
    assert forge.tip(BRANCH) == pull.head
    repo.git("branch", "-qD", BRANCH)
    assert forge.pull(pull.number).state == "closed"
    with pytest.raises(ForgeRefused, match="already closed"):
        forge.review(pull.number, "maintainer", "approved", "")


def test_publishing_only_moves_forward_and_never_over_a_persons_edit(repo, forge, pull):
    base = repo.head()
    record = change(repo, base, {"b.txt": b"done\n"})
    for expected in (None, base, pull.head):
        with pytest.raises(BranchMoved):
            forge.publish(BRANCH, record, expected)
    repo.write({"b.txt": "mine\n"})
    with pytest.raises(ForgeRefused, match=r"b\.txt"):
        forge.publish(TRUNK, record, base)
    repo.git("restore", "b.txt")
    assert forge.publish(TRUNK, record, base) == forge.publish(TRUNK, record, base) == repo.head()
    assert repo.read("b.txt") == "done\n"


def test_the_default_branch_is_the_remotes_head_and_otherwise_needs_a_commit_and_a_branch(repo, forge, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    clone.git("branch", "-qm", "topic")
    cloned = LocalForge(clone.repository, tmp_path / "cloned")
    assert (cloned.default_branch(), cloned.tip(TRUNK)) == (TRUNK, repo.head())
    with pytest.raises(AutodevError, match="no commits yet"):
        LocalForge(Repo.create(tmp_path / "empty").repository, tmp_path / "none").default_branch()
    alone = Repo.create(tmp_path / "alone", {"a": "a"}, branch="work")
    alone.git("switch", "-q", "--detach")
    alone.git("branch", "-qD", "work")
    with pytest.raises(ForgeRefused, match="No branch is checked out"):
        LocalForge(alone.repository, tmp_path / "detached").default_branch()


@pytest.mark.parametrize("name", ["main", "master", "production"])
def test_a_first_run_on_a_side_branch_does_not_make_it_the_default(tmp_path, name):
    repo = Repo.create(tmp_path / "repo", {"a": "a"}, branch=name)
    repo.git("switch", "-qc", "my-experiment")
    assert LocalForge(repo.repository, tmp_path / "pulls").default_branch() == name
    repo.git("branch", "-m", name, "trunk")
    assert LocalForge(repo.repository, tmp_path / "pulls").default_branch() == "trunk"


def test_a_plain_folder_holds_questions(tmp_path):
    forge = LocalForge(None, tmp_path)
    first, second = (forge.open_pull("", forge.default_branch(), title, "") for title in ("Ship?", "Paint?"))
    forge.review(second.number, "maintainer", "changes_requested", "No")
    forge.close_pull(first.number)
    pulls = forge.look([first.number, second.number], None).pulls
    assert [(pull.state, pull.head, len(pull.reviews)) for pull in pulls.values()] == [
        ("closed", "", 0),
        ("open", "", 1),
    ]


def test_what_lands_is_signed_when_git_is_set_to_sign(repo, forge, pull):
    signer = repo.path.parent / "signer"
    signature = "-----BEGIN PGP SIGNATURE-----\nx\n-----END PGP SIGNATURE-----\n"
    signer.write_text(f"#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED ' >&2\nprintf -- '{signature}'\n")
    for key, value in {"commit.gpgsign": "yes", "gpg.program": signer, "user.name": "a", "user.email": "a@b"}.items():
        repo.git("config", key, str(value))
    base = repo.head()
    with pytest.raises(ForgeRefused, match="could not sign"):
        forge.merge(pull, base, "Add", "Why")
    assert repo.head() == base
    signer.chmod(0o755)
    assert forge.merge(pull, base, "Add", "Why").state == "merged"
    assert "gpgsig -----BEGIN PGP" in repo.git("cat-file", "commit", "HEAD")
