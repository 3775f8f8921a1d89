import os
import shutil
import socket

import pytest

from bot.errors import StepError
from bot.git.uncommittable import MAX_FILE_BYTES
from tests.rigs.repo import Executable, Link, Repo, write

ODD = {
    "-dash": "1",
    ":(top)colon": "2",
    'new\nline "q" \\ *': "3",
    os.fsdecode(b"latin\xe9/name"): "4",
    "image.png": b"\0\xff\r\n",
    "run.sh": Executable("#!/bin/sh\n"),
    "link": Link("../outside"),
}


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo", {"a.txt": "one\n", "src/b.txt": "two\n", ".gitignore": "build/\n*.log\n"})


@pytest.fixture
def workspace(repo, tmp_path):
    return repo.workspace(tmp_path / "work")


def listing(workspace):
    paths = (path.relative_to(workspace.path) for path in workspace.path.rglob("*"))
    return sorted(str(path) for path in paths if path.parts[0] != ".git")


def changed(repo, workspace):
    return sorted(change.path for change in repo.repository.changes(repo.head(), workspace.snapshot()))


def test_a_snapshot_is_the_tree_that_a_maintainer_would_commit(repo, workspace, tmp_path):
    assert workspace.snapshot() == repo.head("HEAD^{tree}")
    edits = {**ODD, "a.txt": None, "a.txt/now-a-folder": "x", "src/b.txt": Executable("two\n")}
    write(workspace.path, edits)
    repo.commit(edits)
    assert workspace.snapshot() == repo.head("HEAD^{tree}")

    other = repo.workspace(tmp_path / "other")
    assert listing(other) == listing(workspace)
    assert os.access(other.path / "run.sh", os.X_OK)
    assert str((other.path / "link").readlink()) == "../outside"


def test_an_edit_is_seen_though_size_and_mtime_are_as_before(repo, workspace):
    path = workspace.path / "a.txt"
    before = path.stat()
    for text in ("uno\n", "ein\n"):
        path.write_text(text)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert repo.repository.read(workspace.snapshot(), "a.txt") == text.encode()
    workspace.reset(repo.head())
    assert path.read_text() == "one\n"


def test_ignored_files_and_caches_stay_out_and_survive_a_reset_unless_clean(repo, workspace):
    kept = {"build/out": "", "new/deep/x.log": "", "src/__pycache__/b.pyc": "", "node_modules/x/.git/HEAD": ""}
    write(workspace.path, {**kept, "new/deep/real.txt": ""})
    assert changed(repo, workspace) == ["new/deep/real.txt"]
    workspace.reset(repo.head())
    assert all((workspace.path / name).exists() for name in kept)
    assert changed(repo, workspace) == []
    workspace.reset(repo.head(), clean=True)
    assert listing(workspace) == [".gitignore", "a.txt", "src", "src/b.txt"]


def test_a_tracked_folder_counts_whatever_its_name(repo, workspace):
    workspace.reset(repo.commit({"fixtures/node_modules/a.js": ""}))
    write(workspace.path, {"fixtures/node_modules/b.js": ""})
    assert changed(repo, workspace) == ["fixtures/node_modules/b.js"]


def test_one_workspace_moves_between_commits_and_rewrites_only_what_differs(repo, workspace):
    first = repo.head()
    untouched = (workspace.path / ".gitignore").stat().st_ctime_ns
    repo.git("rm", "-rq", "src", "a.txt")
    second = repo.commit({**ODD, "src": "now a file", "a.txt/inner": "now a folder"})
    workspace.reset(second)
    assert (workspace.path / "src").read_text() == "now a file"
    assert workspace.snapshot() == repo.head("HEAD^{tree}")
    workspace.reset(first)
    assert listing(workspace) == [".gitignore", "a.txt", "src", "src/b.txt"]
    assert (workspace.path / ".gitignore").stat().st_ctime_ns == untouched


@pytest.mark.parametrize("clean", [False, True])
@pytest.mark.parametrize("keeps_src", [False, True])
def test_reset_and_remove_follow_no_link(repo, workspace, tmp_path, clean, keeps_src):
    outside = tmp_path / "outside"
    write(outside, {"b.txt": "mine"})
    (outside / "empty").mkdir()
    workspace.reset(repo.commit({"src/empty/c.txt": ""}))
    for name in ("src", ".git"):
        shutil.rmtree(workspace.path / name)
    write(workspace.path, {"src": Link(outside), ".git": Link(outside), "a.txt": Link(outside / "b.txt")})
    assert repo.repository.read(workspace.snapshot(), "src") == os.fsencode(outside)
    if not keeps_src:
        repo.commit({"src/b.txt": None, "src/empty/c.txt": None})
    workspace.reset(repo.head(), clean=clean)
    assert changed(repo, workspace) == []
    write(workspace.path, {"again": Link(outside)})
    workspace.remove()
    assert sorted(path.name for path in outside.iterdir()) == ["b.txt", "empty"]
    assert (outside / "b.txt").read_text() == "mine"


def test_folders_without_permissions_do_not_stop_a_reset(repo, workspace):
    write(workspace.path, {"build/cache/x": "", "src/b.txt": "edit"})
    for name in ("build/cache", "build", "src"):
        (workspace.path / name).chmod(0)
    workspace.reset(repo.head(), clean=True)
    assert listing(workspace) == [".gitignore", "a.txt", "src", "src/b.txt"]


def bind_socket(root):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")


def grow_file(root):
    with (root / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda root: Repo.create(root / "vendor/lib", {"x": ""}), "'vendor/lib' is a git repository"),
        (lambda root: os.mkfifo(root / "src/pipe"), "'src/pipe' is a pipe"),
        (lambda root: os.mkfifo(root / "src/.gitignore"), "named pipe"),
        (bind_socket, "socket"),
        (grow_file, "over 100 MiB"),
        (lambda root: write(root, {".GIT/config": ""}), "reserves"),
        (lambda root: write(root, {"git~1": ""}), "reserves"),
        (lambda root: write(root, {".g\u200cit/x": ""}), "reserves"),
        (lambda root: write(root, {".gitattributes": "*.csv filter=lfs", "d.csv": "1"}), "'d.csv'.*`lfs`"),
    ],
)
def test_what_git_cannot_carry_is_refused_with_the_reason(repo, workspace, monkeypatch, make, reason):
    monkeypatch.chdir(workspace.path)
    make(workspace.path)
    with pytest.raises(StepError, match=reason) as refusal:
        workspace.snapshot()
    assert refusal.value.code == "cannot_carry"
    workspace.reset(repo.head())
    assert listing(workspace) == [".gitignore", "a.txt", "src", "src/b.txt"]


def test_submodules_and_unchanged_filtered_files_survive(repo, workspace):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    workspace.reset(repo.commit({".gitattributes": "*.csv filter=lfs\n", "d.csv": "pointer"}))
    write(workspace.path, {"a.txt": "edit", "d.csv": "pointer"})
    assert changed(repo, workspace) == ["a.txt"]
    write(workspace.path, {"lib/x": ""})
    with pytest.raises(StepError, match="inside a submodule"):
        workspace.snapshot()
    shutil.rmtree(workspace.path / "lib")
    assert changed(repo, workspace) == ["a.txt"]


def test_the_trees_line_endings_apply(repo, workspace):
    workspace.reset(repo.commit({".gitattributes": "*.txt text eol=crlf\n"}))
    assert (workspace.path / "a.txt").read_bytes() == b"one\r\n"
    write(workspace.path, {"a.txt": b"uno\r\n"})
    assert repo.repository.read(workspace.snapshot(), "a.txt") == b"uno\n"


def test_the_users_settings_neither_alter_nor_run(repo, tmp_path, monkeypatch):
    ran, home = tmp_path / "ran", tmp_path / "home"
    script = Executable(f"#!/bin/sh\ntouch {ran}\n")
    settings = (
        f"[core]\nautocrlf=true\nfsmonitor={home}/spy\nhooksPath={home}\n[commit]\ngpgSign=true\n"
        f'[gpg]\nprogram={home}/spy\n[filter "x"]\nclean={home}/spy\nsmudge={home}/spy\n[diff]\nexternal={home}/spy\n'
    )
    hooks = dict.fromkeys(("spy", "post-index-change", "reference-transaction"), script)
    write(home, {".gitconfig": settings, ".config/git/ignore": "*.new", **hooks})
    base = repo.head()
    repo.write({".git/info/attributes": "* filter=x", ".git/info/exclude": "*.new"})
    repo.write({".git/config": repo.read(".git/config") + settings})
    variables = {"HOME": home, "GIT_DIR": home, "GIT_INDEX_FILE": home / "index", "GIT_AUTHOR_DATE": "nonsense"}
    for name, value in {**variables, "GIT_CONFIG_PARAMETERS": "'core.autocrlf=true'"}.items():
        monkeypatch.setenv(name, str(value))

    workspace = repo.workspace(tmp_path / "work", "main")
    assert (workspace.path / "a.txt").read_bytes() == b"one\n"
    write(workspace.path, {"x.new": b"a\r\n", ".git/config": settings})
    commit = repo.repository.commit(workspace.snapshot(), [base], "Add")
    repo.repository.set_ref("refs/autodev/x", commit)
    assert "+a\r\n" in repo.repository.diff(base, commit)
    assert not ran.exists()


def test_tools_find_a_working_git_without_the_users_config(repo, tmp_path):
    repo.commit({"a.txt": "second\n"}, "Second")
    repo.git("tag", "-am", "Release", "v1.0")
    clone = repo.clone(tmp_path / "shallow", "--depth=1")
    workspace = clone.workspace(tmp_path / "work")
    inside = Repo(workspace.path)
    inside.write({"a.txt": "edit\n", "__pycache__/x": ""})
    assert inside.git("status", "--porcelain") == " M a.txt"
    assert inside.git("log", "--format=%s") == "Second"
    assert inside.git("describe") == "v1.0"
    assert inside.git("remote") == ""


def test_a_partial_clone_downloads_the_files_that_it_lacks(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone(tmp_path / "partial", "--filter=blob:none", "--no-checkout")
    assert clone.repository.read("HEAD", "a.txt") == b"one\n"
    assert (clone.workspace(tmp_path / "work").path / "src/b.txt").read_text() == "two\n"


def test_a_sha256_repository_works(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q", "--object-format=sha256")
    workspace = repo.workspace(tmp_path / "work", repo.commit({"a": ""}))
    write(workspace.path, {"b": ""})
    assert changed(repo, workspace) == ["b"]
