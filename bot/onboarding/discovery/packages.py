"""Finds the packages of a repository: one for each toolchain at the root, and the independent ones below it."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.onboarding.discovery import compiled, node, python
from bot.onboarding.discovery.ci import ci_commands, expand, script_path, services
from bot.onboarding.discovery.commands import Command
from bot.onboarding.discovery.model import Candidate, Package, Tree, chain, distinct

MAX_PACKAGES = 20

_TOOLCHAINS: dict[tuple[str, ...], Callable[[Tree, Sequence[Command]], Package]] = {
    python.MANIFESTS: python.python_package,
    ("package.json",): node.node_package,
    ("go.mod",): compiled.go_package,
    ("Cargo.toml",): compiled.rust_package,
    ("pom.xml",): compiled.maven_package,
    compiled.GRADLE_FILES: compiled.gradle_package,
}
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)([._].*|.*examples?|samples?|demos?|docs?|website|bench.*|fuzz.*|tests?|testdata|fixtures?|templates?"
    r"|vendor|third.party|node_modules|scripts|tools|playground|e2e|.*\{\{.*)(/|$)"
)


def find_packages(tree: Tree) -> list[Package]:
    ci = ci_commands(tree)
    # With no CI, the Makefile is the best that a project says of itself.
    said = ci or [each for target in ("test", "lint") for each in expand(tree, Command(("make", target), "Makefile"))]
    found: list[Package] = []
    for manifests, read in _TOOLCHAINS.items():
        folders: list[str] = []
        for folder in _folders(tree, manifests):
            if _belongs_to_outer(tree, manifests, folder, folders):
                continue
            package = read(tree.under(folder), [command for command in said if _runs_in(command, folder)])
            found.append(package)
            folders += [folder] if package.candidates else []
    if not found and tree.first(*python.TEST_FILES):
        found = [python.python_package(tree, said)]
    if tree.first("pom.xml"):  # a second build of the same code
        found = [package for package in found if package.toolchain != "Java (Gradle)"]
    tested = [package for package in found if package.candidates]
    packages = _with_own_scripts(tree, said, tested or [package for package in found if not package.folder])
    return _with_notes(tree, packages)


def _folders(tree: Tree, manifests: Sequence[str]) -> list[str]:
    folders = {posixpath.dirname(path) for path in tree.paths if posixpath.basename(path) in manifests}
    return sorted(folder for folder in folders if folder.count("/") < 3 and not _NOT_THE_PRODUCT.search(folder))


def _belongs_to_outer(tree: Tree, manifests: Sequence[str], folder: str, outer: Sequence[str]) -> bool:
    """Whether the tests of a package above a folder cover it, as they do in a workspace."""
    above = any(folder.startswith(f"{each}/") or not each for each in outer)
    stands_alone = tree.first(*(f"{folder}/{name}" for name in ("go.mod", "Cargo.lock", *node.LOCK_FILES)))
    return above and not (stands_alone and manifests != python.MANIFESTS)


def _runs_in(command: Command, folder: str) -> bool:
    return command.folder == folder or (not folder and command.matches(r"python|pytest|coverage"))


def _with_own_scripts(tree: Tree, ci: Sequence[Command], packages: list[Package]) -> list[Package]:
    """Adds `make test` and the repository's shell scripts, which may do more than we could read from them."""
    scripts = [command for command in ci if script_path(tree, command) and not command.matches(r"\S*(mvn|gradle)w")]
    makefile = tree.text("GNUmakefile", "Makefile", "makefile")
    targets = [name for name in ("test", "check") if re.search(rf"(?m)^{name} *:(?!=)", makefile)]
    tests = {command.line(""): command.source for command in scripts if re.search("test", command.text)}
    tests |= {f"make {name}": "Makefile" for name in targets[:1]}
    first = packages[0] if packages else Package("make" if targets else "Shell", "", (), allow=("make",))
    if first.folder or not (tests or first.candidates):
        return packages
    best = first.candidates[0] if first.candidates else Candidate("", "", "")
    more = [Candidate(best.setup, line, source, "broken") for line, source in tests.items()]
    generators = [each.line("") for each in scripts if re.search(r"generate|compile", each.words[0])]
    if generators and best.test:
        more.insert(0, replace(best, test=chain([*generators, best.test]), when="incomplete"))
    return [replace(first, candidates=distinct([*first.candidates, *more])), *packages[1:]]


def _with_notes(tree: Tree, packages: list[Package]) -> list[Package]:
    notes = []
    if started := services(tree):
        notes.append(f"CI starts {', '.join(started)}. If the tests need that, start it and list it under `services`.")
    if left := packages[MAX_PACKAGES:]:
        notes.append(
            f"Only {MAX_PACKAGES} packages are tried. Add these to `test`: {', '.join(p.folder for p in left)}."
        )
    return [replace(packages[0], notes=notes), *packages[1:MAX_PACKAGES]] if packages else []
