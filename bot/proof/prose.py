"""Tells prose that no test can depend on from documents that the project reads or runs."""

from collections.abc import Collection
from pathlib import PurePosixPath

from bot.config.model import Config
from bot.git.command import lines, split
from bot.git.repository import Repository
from bot.proof.paths import PathKinds
from bot.sandbox.manifests import MANIFESTS

_FOLDERS = ("doc", "docs", "documentation")


def is_prose(repo: Repository, config: Config, tree: str, paths: Collection[str]) -> bool:
    """Whether all these files are documents that nothing in the tree's code, tests or test command refers to.

    A Markdown file among the code may be a template or a prompt, so only the top folder and `docs/` can hold prose.
    """
    kinds = PathKinds(config, lambda path: (repo.read(tree, path) or b"").decode(errors="replace"))
    files = [PurePosixPath(path) for path in paths]
    folders = {file.parts[0] for file in files if len(file.parts) > 1}
    if not (all(map(kinds.is_doc, paths)) and folders.issubset(_FOLDERS)):
        return False

    names = {file.name for file in files}
    globs = {f"*{file.suffix}" for file in files if file.suffix}
    places = {spelling for folder in folders for spelling in (f"{folder}/", f'"{folder}"', f"'{folder}'")}
    if any(word in (config.test or "") for word in names | globs | folders):
        return False

    def mention(words: Collection[str]) -> list[str]:
        found = repo.isolated.attempt("grep", "-lzIF", "-f-", tree, stdin=lines(words)).out if words else b""
        holders = (name.partition(":")[2] for name in split(found))
        return [path for path in holders if not kinds.is_doc(path) and not path.startswith(".")]

    # A manifest names the README for the package's page, which no test sees.
    named = any(path not in MANIFESTS for path in mention(names))
    collected = any(kinds.is_test(path) or kinds.is_runner(path) or path in MANIFESTS for path in mention(globs))
    return not (named or collected or any(map(kinds.is_test, mention(places))))
