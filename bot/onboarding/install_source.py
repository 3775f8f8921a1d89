"""Where a job installs the bot from: an exact commit or file, never a name in a registry."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import BadZipFile, ZipFile

from bot.errors import AutodevError
from bot.forge.github.address import Address
from bot.git.repository import Repository
from bot.loop.project import Project
from bot.onboarding import wheel
from bot.onboarding.paths import VENDORED

_SHIPPED = "onboarding/shipped"
_SUPPORT_FILES = ("action.yml", "constraints.txt", "schemas/config.json", "schemas/backlog.json", "schemas/graph.json")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_GIT_URL = re.compile(r"(?P<url>(?:\w+://[^/]+/|[\w.-]+@[\w.-]+:)[\w./~%+-]+)(?:@(?P<ref>[\w./+-]+))?")
_ACTION = re.compile(r"(?P<slug>[\w-]+/[\w.-]+)@(?P<ref>[\w./+-]+)")
_WHEEL_URL = re.compile(r"https://[^\s@{}]+\.whl#sha256=[0-9a-f]{64}")
_CHOICES = "Give --from a git URL (with @COMMIT or @TAG, if you like), a checkout of autodev, or a wheel."


@dataclass(frozen=True)
class Source:
    description: str  # for the person, after "Jobs install autodev from"
    uses: str = f"./{VENDORED}"
    package: str = ""  # what the action installs in place of its own source
    schemas: str = "../schemas"  # as seen from a folder at the top of the repository
    files: Mapping[str, bytes] = field(default_factory=dict)  # to be committed

    def schema(self, name: str) -> str:
        return f"../{_copy_path(f'schemas/{name}.json')}" if self.files else f"{self.schemas}/{name}.json"


def find_source(project: Project, given: str | None) -> Source:
    if given is None:
        return _installed(project)
    given = re.sub(r"^autodev *@ *", "", given.strip())
    path = Path(url2pathname(urlsplit(given).path) if given.startswith("file:") else given).expanduser()
    if given and path.is_dir():
        return _checkout(project, path.resolve())
    if path.suffix == ".whl" and path.is_file():
        return _vendored(path.name, path.read_bytes())
    if _WHEEL_URL.fullmatch(given):
        return _fetched(given)
    if ".whl" in given:
        raise AutodevError("That is neither a wheel on this machine nor a pinned address: https://….whl#sha256=HASH.")
    if action := _ACTION.fullmatch(given):
        given = f"https://github.com/{action['slug']}@{action['ref']}"
    if not (git := _GIT_URL.fullmatch(given.removeprefix("git+").partition("#")[0])):
        raise AutodevError(f'"{given}" does not say where autodev is, and a bare name could be anybody\'s. {_CHOICES}')
    return _remote(project, git["url"], _resolve(project, git["url"], git["ref"] or "HEAD"))


def _installed(project: Project) -> Source:
    """Installers note where a package came from, unless that was a registry."""
    if _is_autodev(wheel.PACKAGE.parent):
        return _checkout(project, wheel.PACKAGE.parent.resolve())
    try:
        installed = distribution("autodev")
    except PackageNotFoundError:
        raise AutodevError(f"There is no telling where autodev was installed from. {_CHOICES}") from None
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id", "")
    if _COMMIT.fullmatch(commit) and _is_served(url):
        return _remote(project, url, commit)
    if "dir_info" in origin and _is_autodev(folder := Path(url2pathname(urlsplit(url).path)).resolve()):
        return _checkout(project, folder)
    return _vendored(*wheel.of_installed(installed))


def _checkout(project: Project, root: Path) -> Source:
    if not _is_autodev(root):
        raise AutodevError(f"{root} is not a checkout of autodev. {_CHOICES}")
    if root == project.root:
        return Source("this repository's default branch", uses="./")
    repo = Repository.find(root)
    url = repo.remote_url() if repo and repo.root == root else None
    if not (repo and url and _is_served(url)):
        return _vendored(*wheel.of_checkout(root), why=f"{root} has no remote that a job could reach")
    commit = repo.resolve("HEAD")
    pushed = commit and repo.git.text("for-each-ref", "--contains", commit, f"refs/remotes/{repo.remote_name()}/")
    if not (commit and pushed) or repo.git.text("status", "--porcelain", "--untracked-files=no"):
        return _vendored(*wheel.of_checkout(root), why=f"{root} has changes that are not pushed")
    return _remote(project, url, commit)


def _remote(project: Project, url: str, commit: str) -> Source:
    address = Address.of(url, project.environ)
    if not address:
        return _fetched(f"git+{_without_login(url)}@{commit}")
    if address.server != (project.address.server if project.address else "https://github.com"):
        return _fetched(f"git+{address.git_url}@{commit}")  # `uses` looks on the repository's own server
    raw = f"{address.url}/raw/{commit}/schemas"
    return Source(f"{address.url} at {commit[:12]}", uses=f"{address.slug}@{commit}", schemas=raw)


def _resolve(project: Project, url: str, ref: str) -> str:
    if _COMMIT.fullmatch(ref):
        return ref
    assert project.repo
    names = [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref]
    answer = project.repo.git.attempt("ls-remote", "--", url, *names)
    found = {name: commit for commit, name in (row.split("\t") for row in answer.out.decode().splitlines())}
    if commit := next((found[name] for name in names if name in found), None):
        return commit
    why = "cannot be reached" if answer.code else f'has no tag or branch "{ref}"'
    raise AutodevError(
        f"{_without_login(url)} {why}, so there is no commit to pin. End --from with @ and a full commit id."
    )


def _fetched(package: str) -> Source:
    files = {_copy_path(name): (wheel.PACKAGE / _SHIPPED / name).read_bytes() for name in _SUPPORT_FILES}
    return Source(f"{package}, which they must be able to read with no login", package=package, files=files)


def _vendored(name: str, data: bytes, why: str = "") -> Source:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            files = {_copy_path(inner): archive.read(f"bot/{_SHIPPED}/{inner}") for inner in _SUPPORT_FILES}
    except (BadZipFile, KeyError):
        raise AutodevError(f"{name} is not a wheel of autodev. {_CHOICES}") from None
    description = f"the copy in {VENDORED}/" + (f", since {why}" if why else "")
    return Source(description, package=f"./{VENDORED}/{name}", files={**files, f"{VENDORED}/{name}": data})


def _copy_path(name: str) -> str:
    """Editors read a schema under any name, and a project's formatter leaves this one alone."""
    return f"{VENDORED}/{name.replace('.json', '.jsonschema')}"


def _is_autodev(root: Path) -> bool:
    return (root / "pyproject.toml").is_file() and (root / "bot" / _SHIPPED / "action.yml").is_file()


def _is_served(url: str) -> bool:
    return bool(_GIT_URL.fullmatch(url)) and not url.startswith("file:")


def _without_login(url: str) -> str:
    """With no login in it. A job has no SSH key, so an SSH address becomes the HTTPS one."""
    parts = urlsplit(url if "://" in url else f"ssh://{url.replace(':', '/', 1)}")
    if parts.scheme == "ssh":
        return f"https://{parts.hostname}{parts.path}"
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
