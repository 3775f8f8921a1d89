"""Finds what a checkout holds besides its repository's own files: submodules, and files stored through a filter."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from bot.cache import Cache, Entry, group_name
from bot.errors import StepError
from bot.git.command import GitError, split
from bot.git.isolated import lay_out
from bot.git.remote import Remote
from bot.git.repository import Repository
from bot.git.sandbox_gitdir import History

_POINTER = re.compile(rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")
_MAX_POINTER_BYTES = 1024
_SCP_ADDRESS = re.compile(r"(?:[^/@]+@)?([^/:]+):(?!//)(.*)")


@dataclass(frozen=True)
class Source:
    """A repository to check out, and where to get what it lacks."""

    remote: Remote
    cache: Cache
    not_needed: Container[str] = ()  # paths to leave as git stores them
    prefix: str = ""  # a submodule's path from the top, with its slash
    _held: Entry | None = None
    _found: dict[tuple[str, str], "Source"] = field(default_factory=dict)
    _finding: threading.Lock = field(default_factory=threading.Lock)

    @property
    def repo(self) -> Repository:
        return self.remote.repo

    @cached_property
    def history(self) -> History:
        return History(self.repo, self.cache)

    def submodule(self, tree: str, path: str, commit: str) -> "Source | None":
        """None for one that a clone with `--recurse-submodules` leaves empty too."""
        if f"{self.prefix}{path}/" in self.not_needed:
            return None
        with self._finding:
            if (path, commit) not in self._found:
                name, settings = self._declared(tree, path)
                url = resolved_url(settings.get("url", ""), self.remote.url)
                repo, held = self._local_copy(name, path, commit), None
                if not repo and (not url or settings.get("update") == "none"):
                    return None
                if not repo:
                    held = self._download(path, url, commit)
                    repo = Repository(held.path / "git")
                remote = self._remote_for(url).seen_from(repo)
                self._found[path, commit] = Source(remote, self.cache, self.not_needed, f"{self.prefix}{path}/", held)
            return self._found[path, commit]

    def fill_filtered(self, root: Path, tree: str, filters: dict[str, str]) -> dict[str, str]:
        """Give these freshly checked out files their real content. Returns the SHA-256 of each that is in Git LFS."""
        needed = {path: name for path, name in filters.items() if self.prefix + path not in self.not_needed}
        for name, path in {name: path for path, name in needed.items() if name != "lfs"}.items():
            self._refuse_if_converted(name, path)
        pointers = {path: _pointer(root / path) for path, name in needed.items() if name == "lfs"}
        stored = {path: digest for path, digest in pointers.items() if digest}
        folder = self._lfs_folder() if stored else Path()
        files = {path: folder / digest[:2] / digest[2:4] / digest for path, digest in stored.items()}
        if not all(file.exists() for file in files.values()):
            why = self.remote.download_lfs(self.repo.commit(tree, [], "Files to download"))
            if missing := [path for path, file in files.items() if not file.exists()]:
                fix = "Install Git LFS and run `git lfs pull`"
                raise self._missing(missing[0], f"is in Git LFS, and cannot be downloaded: {why}", fix)
        for path, file in files.items():
            shutil.copyfile(file, root / path)
        return stored

    def _declared(self, tree: str, path: str) -> tuple[str, dict[str, str]]:
        """A submodule's name and settings. The user's own config overrides .gitmodules, as it does for git."""
        listing = ("-z", "--get-regexp", r"^submodule\.")
        text = self.repo.read(tree, ".gitmodules") or b""
        declared = _settings(self.repo.isolated.attempt("config", "--file=-", *listing, stdin=text).out)
        name = next((name for name, settings in declared.items() if settings.get("path", "").rstrip("/") == path), "")
        own = _settings(self.repo.git.attempt("config", *listing).out)
        return name, declared.get(name, {}) | own.get(name, {})

    def _local_copy(self, name: str, path: str, commit: str) -> Repository | None:
        checkout, stored = self.repo.root / path, self.repo.git_dir / "modules" / name
        places = [checkout] if (checkout / ".git").exists() else []
        if name and ".." not in Path(name).parts and not Path(name).is_absolute() and (stored / "HEAD").exists():
            places.append(stored)
        for repo in map(Repository, places):
            if repo.git.attempt("cat-file", "-e", f"{commit}^{{tree}}").code == 0:
                return repo
        return None

    def _download(self, path: str, url: str, commit: str) -> Entry:
        def fill(folder: Path) -> None:
            lay_out(folder / "git", self.repo.object_format, bare=True)
            self._remote_for(url).seen_from(Repository(folder / "git")).download([commit], "--depth=1")

        fix = "Run `git submodule update --init --recursive`; in Actions, set `submodules` on the checkout step"
        if _host(self.remote.url) and not _host(url):
            raise self._missing(path, f"is a submodule at {url}, a folder that only you may choose to read", fix)
        group = group_name("submodule", url, commit)
        try:
            entry = next(self.cache.entries(group), None) or self.cache.add(group, fill)
        except GitError as error:
            why = str(error).rpartition("\n")[0] or str(error)
            raise self._missing(path, f"is a submodule at commit {commit[:10]}, and {why}", fix) from error
        entry.mark_used()
        return entry

    def _remote_for(self, url: str) -> Remote:
        """The token goes only to the server that it is for. There it also stands in for an SSH key."""
        own = urlsplit(self.remote.url)
        if not (self.remote.token and own.scheme in ("http", "https") and _host(url) == own.hostname):
            return Remote(self.repo, url, None)
        address = urlsplit(url)
        if address.scheme in ("http", "https"):
            return Remote(self.repo, url, self.remote.token if address.port == own.port else None)
        path = scp[2] if (scp := _SCP_ADDRESS.fullmatch(url)) else address.path
        return Remote(self.repo, own._replace(path=f"/{path.lstrip('/')}").geturl(), self.remote.token)

    def _lfs_folder(self) -> Path:
        chosen = os.fsdecode(self.repo.git.attempt("config", "--type=path", "lfs.storage").out).strip()
        return self.repo.git_dir / (chosen or "lfs") / "objects"

    def _refuse_if_converted(self, name: str, path: str) -> None:
        """A filter is a program of the user's, and may decrypt secrets, so it is never run for a sandbox."""
        found = self.repo.git.attempt("config", "-z", "--get-regexp", rf"^filter\.{re.escape(name)}\.(smudge|process)$")
        if any(row.partition("\n")[2].strip() not in ("", "cat") for row in split(found.out)):
            why = f"is written by your git filter `{name}`, which autodev does not run"
            raise self._missing(path, why, "Store the file without the filter")

    def _missing(self, path: str, why: str, fix: str) -> StepError:
        path = self.prefix + path
        other = "If no test needs it, add it to `sandbox.not_needed` in the config."
        return StepError("incomplete_checkout", f"{path} {why.rstrip('.')}.\n{fix}. {other}")


def has_digest(file: Path, digest: str) -> bool:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == digest


def _pointer(file: Path) -> str | None:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_POINTER_BYTES:
        return None
    found = _POINTER.fullmatch(file.read_bytes().replace(b"\r\n", b"\n"))
    return found[1].decode() if found else None


def _settings(listing: bytes) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for row in split(listing):
        key, _, value = row.partition("\n")
        name, _, setting = key.removeprefix("submodule.").rpartition(".")
        if name:
            found.setdefault(name, {})[setting] = value
    return found


def resolved_url(url: str, parent: str) -> str:
    """A submodule's address. One that begins with ./ or ../ is relative to its parent's."""
    if not url.startswith(("./", "../")):
        return url
    parent = parent.rstrip("/") + "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            parent = re.sub(r"[^/:]*/$", "", parent)
    return parent + url


def _host(url: str) -> str | None:
    """None for a folder of this machine."""
    if scp := _SCP_ADDRESS.fullmatch(url):
        return scp[1]
    return None if url.startswith("file:") else urlsplit(url).hostname
