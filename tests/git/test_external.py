"""A workspace has the tree as a user's checkout has it, or the error names what is missing."""

import hashlib
import shutil

import pytest

from bot.errors import StepError
from bot.git.external import resolved_url
from bot.git.remote import Remote
from tests.rigs.repo import Link, Repo, write


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """`app` holds `lib`, which holds `core`. Both addresses are relative."""
    top = tmp_path_factory.mktemp("origin")
    core = Repo.create(top / "core", {"core.txt": "core"})
    lib = Repo.create(top / "lib", {"lib.txt": "lib", ".gitignore": "*.o\n"})
    lib.add_submodule("core", "../core", core.head())
    app = Repo.create(top / "app", {"app.txt": "app"})
    app.add_submodule("vendor/lib", "../lib", lib.head())
    return app


@pytest.mark.parametrize("options", [[], ["--depth=1"]])
def test_nested_submodules_that_were_never_initialised_are_downloaded(origin, tmp_path, options):
    clone = origin.clone(tmp_path / "clone", *options)
    workspace = clone.workspace(tmp_path / "work")
    assert (workspace.path / "vendor/lib/core/core.txt").read_text() == "core"
    assert Repo(workspace.path).git("status", "--porcelain") == ""
    assert workspace.snapshot() == clone.head("HEAD^{tree}")
    assert not any((clone.path / "vendor/lib").iterdir())


def test_the_users_own_copy_serves_at_the_recorded_commit_when_the_server_is_gone(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone")
    clone.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    Repo(clone.path / "vendor/lib").commit({"lib.txt": "an experiment"})
    clone.git("config", "submodule.vendor/lib.url", str(tmp_path / "gone"))
    workspace = clone.workspace(tmp_path / "work")
    assert (workspace.path / "vendor/lib/lib.txt").read_text() == "lib"
    assert (workspace.path / "vendor/lib/core/core.txt").read_text() == "core"


def test_a_submodule_cannot_be_changed_and_a_reset_repairs_it(origin, tmp_path):
    workspace = origin.workspace(tmp_path / "work")
    write(workspace.path, {"vendor/lib/built.o": ""})
    assert workspace.snapshot() == origin.head("HEAD^{tree}")
    for path in ("vendor/lib/core/core.txt", "vendor/lib/new.txt", ".gitmodules"):
        write(workspace.path, {path: "edited"})
        with pytest.raises(StepError, match=f"'{path}'.* submodule"):
            workspace.snapshot()
        workspace.reset("HEAD")
    write(tmp_path / "outside", {"lib.txt": "mine"})
    shutil.rmtree(workspace.path / "vendor/lib")
    write(workspace.path, {"vendor/lib": Link(tmp_path / "outside")})
    workspace.reset("HEAD", clean=True)
    assert (workspace.path / "vendor/lib/core/core.txt").read_text() == "core"
    assert (tmp_path / "outside/lib.txt").read_text() == "mine"


def test_a_workspace_follows_a_submodule_to_another_commit(tmp_path):
    lib = Repo.create(tmp_path / "lib", {"lib.txt": "one"})
    app = Repo.create(tmp_path / "app", {"app.txt": ""})
    workspace = app.workspace(tmp_path / "work")
    for text in ("two", "three"):
        workspace.reset(app.add_submodule("lib", lib.url, lib.commit({"lib.txt": text})))
        assert (workspace.path / "lib/lib.txt").read_text() == text
    workspace.reset("HEAD~2")
    assert not (workspace.path / "lib").exists()


def test_a_submodule_that_cannot_be_had_is_named_unless_it_is_not_needed(tmp_path):
    app = Repo.create(tmp_path / "app", {"app.txt": ""})
    app.add_submodule("docs/theme", "../gone", "1" * 40)
    with pytest.raises(StepError, match=r"(?s)docs/theme is a submodule.*gone.*git submodule update") as stopped:
        app.workspace(tmp_path / "work")
    assert stopped.value.code == "incomplete_checkout"
    assert (app.workspace(tmp_path / "work", not_needed=["docs/"]).path / "docs/theme").is_dir()


@pytest.mark.parametrize(
    ("url", "parent", "expected"),
    [
        ("../lib.git", "https://example.invalid/team/app.git", "https://example.invalid/team/lib.git"),
        ("../../other/lib", "https://example.invalid/team/app/", "https://example.invalid/other/lib"),
        ("../../other/lib", "git@example.invalid:team/app", "git@example.invalid:other/lib"),
        ("./lib", "/srv/app", "/srv/app/lib"),
    ],
)
def test_a_relative_address_starts_from_the_parents(url, parent, expected):
    assert resolved_url(url, parent) == expected


def test_a_file_in_git_lfs_has_its_content_or_is_named(tmp_path):
    content = b"1,2,3\n"
    digest = hashlib.sha256(content).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
    repo = Repo.create(tmp_path / "repo", {".gitattributes": "*.csv filter=lfs -text\n", "data.csv": pointer})
    with pytest.raises(StepError, match=r"data\.csv is in Git LFS"):
        repo.workspace(tmp_path / "work")
    repo.write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": content})
    workspace = repo.workspace(tmp_path / "work")
    assert (workspace.path / "data.csv").read_bytes() == content
    write(workspace.path, {"data.csv": content})
    assert workspace.snapshot() == repo.head("HEAD^{tree}")
    write(workspace.path, {"data.csv": b"other"})
    with pytest.raises(StepError, match="`lfs`"):
        workspace.snapshot()
    workspace.reset("HEAD")
    assert (workspace.path / "data.csv").read_bytes() == content


def test_a_file_that_the_users_filter_would_convert_is_named(tmp_path):
    repo = Repo.create(tmp_path / "repo", {".gitattributes": "key filter=crypt\n", "key": "scrambled"})
    assert (repo.workspace(tmp_path / "work").path / "key").read_text() == "scrambled"
    repo.git("config", "filter.crypt.smudge", "decrypt")
    with pytest.raises(StepError, match="key is written by your git filter `crypt`"):
        repo.workspace(tmp_path / "work")


def test_a_sparse_checkout_gives_the_whole_tree(tmp_path):
    repo = Repo.create(tmp_path / "repo", {"here/a": "", "elsewhere/b": "b"})
    repo.git("sparse-checkout", "set", "here")
    assert (repo.workspace(tmp_path / "work").path / "elsewhere/b").read_text() == "b"


def test_a_shallow_clone_can_be_given_the_tags_that_builds_read(tmp_path):
    origin = Repo.create(tmp_path / "origin", {"a": "1"})
    origin.git("tag", "-am", "Release", "v1.0")
    origin.commit({"a": "2"})
    clone = origin.clone(tmp_path / "clone", "--depth=1", "--no-tags")
    Remote(clone.repository, origin.url, None).complete_history()
    assert Repo(clone.workspace(tmp_path / "work").path).git("describe") == origin.git("describe")


def test_git_in_a_workspace_holds_the_commits_own_history_and_nothing_else(tmp_path):
    repo = Repo.create(tmp_path / "repo", {"a": "first"})
    repo.git("tag", "-am", "Release", "v1")
    repo.commit({".env": "committed by mistake"})
    repo.git("tag", "-am", "Mistake", "v2")
    repo.workspace(tmp_path / "earlier")  # the cache now holds that history
    repo.git("reset", "--hard", "HEAD~")
    repo.git("checkout", "-qb", "private")
    repo.commit({"plans": "on another branch"})
    repo.git("checkout", "-q", "main")
    repo.write({"notes": "stashed"})
    repo.git("stash", "-u")
    for text in ("second", "third"):
        repo.commit({"a": text})
        inside = Repo(repo.workspace(tmp_path / text).path)
        held = inside.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        assert set(held.split()) == set(repo.git("rev-list", "--objects", "--no-object-names", "main", "v1").split())
        assert inside.git("tag") == "v1"
