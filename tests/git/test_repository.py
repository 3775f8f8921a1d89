import os
import subprocess
import sys

import pytest

from bot.git.command import GitError
from bot.git.repository import Repository
from bot.git.trees import Change
from tests.rigs.repo import Executable, Link, Repo, write

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo", {"a.txt": LINES, "src/run.sh": Executable("1\n")})


def test_it_is_found_from_a_subfolder_and_a_linked_worktree(repo, tmp_path):
    assert Repository.find(repo.path / "src").root == repo.path
    assert Repository.find(tmp_path) is None
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    assert Repository.find(tmp_path / "linked/src").read("HEAD", "src/run.sh") == b"1\n"


def test_finding_is_light_and_an_old_git_is_refused(repo, tmp_path):
    write(tmp_path, {"bin/git": Executable("#!/bin/sh\necho git version 2.30.2\n")})
    program = (
        "import sys, pathlib; from bot.git.repository import Repository\n"
        "repo = Repository.find(pathlib.Path(sys.argv[1])); print('git' in sys.modules); repo.resolve('HEAD')"
    )
    environment = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    ran = subprocess.run([sys.executable, "-c", program, repo.path], env=environment, capture_output=True, text=True)
    assert ran.stdout == "False\n"
    assert "needs git 2.38 or newer, and this is 2.30.2" in ran.stderr


def test_a_repository_without_commits_says_so(tmp_path):
    with pytest.raises(GitError, match="no commits yet"):
        Repo.create(tmp_path).repository.files("HEAD")


def test_a_missing_file_is_none_but_a_missing_commit_is_an_error(repo):
    assert repo.repository.read("HEAD", "nothing") is None
    assert repo.repository.read("HEAD", "src") is None
    assert repo.repository.resolve("--all") is None
    with pytest.raises(GitError, match="does not hold"):
        repo.repository.read("1" * 40, "a.txt")


def test_changes_name_renames_binaries_and_odd_paths(repo):
    base = repo.head()
    head = repo.commit({"a.txt": None, "b\tc.txt": LINES + "more\n", ":image": b"\0", "src/run.sh": Link("x")})
    assert repo.repository.changes(base, head) == [
        Change(":image", None, "added", 0, 0, True),
        Change("b\tc.txt", "a.txt", "renamed", 1, 0, False),
        Change("src/run.sh", None, "modified", 1, 1, False),
    ]


def test_files_are_written_into_a_tree_under_any_name(repo):
    files = {'-new\n"line"\\': b"\0\n", os.fsdecode(b":d\xe9/x"): b"", "a.txt": None}
    tree = repo.repository.with_files("HEAD", {**files, "src/run.sh": b"2\n"})
    repo.commit({**files, "src/run.sh": Executable("2\n")})
    assert tree == repo.head("HEAD^{tree}")
    assert {path: repo.repository.read(tree, path) for path in files} == files
    assert repo.repository.files(tree, "src") == ["src/run.sh"]
    assert repo.repository.files(repo.repository.with_files(tree, dict.fromkeys(repo.repository.files(tree)))) == []


def test_overlay_takes_modes_and_deletions_for_the_named_paths_alone(repo):
    base = repo.head()
    head = repo.commit({"a.txt": None, "src/run.sh": "1\n", "tests/t": Link("x"), "other": ""})
    tree = repo.repository.overlay(base, head, ["a.txt", "src/run.sh", "tests"])
    repo.commit({"other": None})
    assert tree == repo.head("HEAD^{tree}")


def test_a_merge_follows_a_rename_and_names_conflicts_whatever_driver_the_user_has(repo):
    git, base = repo.repository, repo.head()
    moved = repo.commit({"a.txt": None, "b.txt": LINES, "src/run.sh": "ours\n"})
    repo.git("config", "merge.default", "union")
    edited = git.commit(git.with_files(base, {"a.txt": b"top\n" + LINES.encode()}), [base], "Edit")
    clean = git.merge(moved, edited)
    assert (clean.conflicts, git.read(clean.tree, "b.txt")[:4]) == ((), b"top\n")
    clash = git.merge(moved, git.commit(git.with_files(base, {"src/run.sh": b"theirs\n"}), [base], "Clash"))
    assert clash.conflicts == ("src/run.sh",)
    assert b"<<<<<<<" in git.read(clash.tree, "src/run.sh")
    assert git.merge_base(moved, edited) == base
    assert git.is_ancestor(base, moved)
    assert not git.is_ancestor(edited, moved)


def test_commits_are_the_bots_and_trailers_are_read_back(repo):
    git, base = repo.repository, repo.head()
    commit = git.commit(git.tree(base), [base], "Añade\n\n---\nbody\n\nAutodev-Requirement: 一", sign_off=True)
    assert repo.git("log", "-1", "--format=%an %cn", commit) == "autodev autodev"
    assert git.parents(commit) == [base]
    assert "一\nSigned-off-by: autodev" in git.message(commit)
    assert git.trailers(commit, "Autodev-Requirement") == {"一"}


def test_a_bundle_carries_a_commit_between_shallow_clones(repo, tmp_path):
    base = repo.commit({"b": ""})
    sender, receiver = (repo.clone(tmp_path / name, "--depth=1").repository for name in ("sender", "receiver"))
    commit = sender.commit(sender.with_files(base, {"c": b"new"}), [base], "Add")
    sender.bundle(commit, [base], tmp_path / "bundle")
    assert receiver.unbundle(tmp_path / "bundle") == commit
    assert receiver.read(commit, "c") == b"new"
    sender.bundle(base, [base], tmp_path / "nothing-new")
    assert receiver.unbundle(tmp_path / "nothing-new") == base


def test_a_bundle_that_is_cut_short_malformed_or_without_its_base_is_refused(repo, tmp_path):
    git, bundle = repo.repository, tmp_path / "bundle"
    receiver = repo.clone(tmp_path / "receiver").repository
    base, unknown = repo.head(), repo.commit({"b": ""})
    git.bundle(git.commit(git.with_files(base, {".git/config": b""}), [base], "Bad"), [base], bundle)
    with pytest.raises(GitError, match="hasDotgit"):
        receiver.unbundle(bundle)
    git.bundle(repo.commit({"c": ""}), [unknown], bundle)
    for content in (bundle.read_bytes(), bundle.read_bytes()[:-30], b"text"):
        bundle.write_bytes(content)
        with pytest.raises(GitError):
            receiver.unbundle(bundle)


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"a": "x\n" * 60, "image": b"\0\n" * 5000}, None),
        ({"a": "x\n" * 101}, "a has over 100 lines"),
        ({"a": "x" * 600}, "a has over"),
        ({"a": "x\n" * 60, "b": "y\n" * 60}, "adds or removes over 100 lines"),
        ({name: name * 400 for name in "abc"}, "its diff is over"),
    ],
)
def test_a_change_past_the_limits_is_told_from_one_within_them(tmp_path, monkeypatch, files, why):
    monkeypatch.setattr("bot.git.repository.MAX_LINES", 100)
    monkeypatch.setattr("bot.git.repository.MAX_DIFF_BYTES", 1000)
    repo = Repo.create(tmp_path, {})
    ends = repo.head(), repo.commit(files)
    said = repo.repository.too_large(*ends)
    assert why in said if why else said is None
    assert len(repo.repository.diff(*ends)) < 1100
