"""A real git repository, driven as its maintainer would."""

import os
import subprocess
from pathlib import Path

from bot.cache import Cache, cache_folder
from bot.git.external import Source
from bot.git.patterns import Patterns
from bot.git.remote import Remote
from bot.git.repository import Repository
from bot.git.workspace import Workspace

MAINTAINER = {
    "GIT_AUTHOR_NAME": "maintainer",
    "GIT_AUTHOR_EMAIL": "maintainer@example.invalid",
    "GIT_COMMITTER_NAME": "maintainer",
    "GIT_COMMITTER_EMAIL": "maintainer@example.invalid",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


class Link(str):
    """As a file's content: a symbolic link to this target."""


class Executable(str):
    """As a file's content: a script."""


def write(root, files):
    """Each value is text, bytes, a Link, an Executable, or None to delete."""
    for name, content in files.items():
        path = Path(root, name)
        path.unlink(missing_ok=True)
        if content is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
            continue
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if isinstance(content, Executable):
            path.chmod(0o755)


class Repo:
    """`Repo.create(path, {"a.py": "..."})` makes one; `Repo(path)` drives one that exists."""

    def __init__(self, path):
        self.path = Path(path)
        self.repository = Repository(self.path.resolve())

    @classmethod
    def create(cls, path, files=None, branch="main", bare=False):
        """With no files there is no commit yet."""
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--template=", f"--initial-branch={branch}", *(["--bare"] if bare else []))
        if files is not None:
            repo.commit(files, "Start")
        return repo

    @property
    def url(self):
        return self.path.resolve().as_uri()

    def clone(self, path, *options):
        self.git("clone", "--quiet", "--template=", *options, self.url, str(path))
        return Repo(path)

    def workspace(self, path, revision="HEAD", not_needed=()):
        """A checkout such as an agent gets."""
        remote = Remote(self.repository, self.repository.remote_url() or self.url, None)
        workspace = Workspace(Source(remote, Cache(cache_folder() / "kept"), Patterns(*not_needed)), path)
        workspace.reset(revision)
        return workspace

    def git(self, *arguments):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        ran = subprocess.run(["git", *arguments], cwd=self.path, env=inherited | MAINTAINER, capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode(errors="replace")
        return os.fsdecode(ran.stdout).removesuffix("\n")

    def write(self, files):
        write(self.path, files)

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, files, message="Change"):
        """Commits these files, and nothing else that is unstaged, to the branch that is checked out."""
        self.write(files)
        if files:
            self.git("--literal-pathspecs", "add", "--force", "--", *files)
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.head()

    def add_submodule(self, path, url, commit):
        """Commits a submodule without checking it out."""
        for key, value in (("path", path), ("url", url)):
            self.git("config", "--file=.gitmodules", f"submodule.{path}.{key}", value)
        self.git("add", ".gitmodules")
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        return self.commit({}, f"Add {path}")

    def head(self, revision="HEAD"):
        return self.git("rev-parse", revision)
