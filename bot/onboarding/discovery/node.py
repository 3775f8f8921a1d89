"""Candidates for a JavaScript or TypeScript package, from its scripts and its lock file.

A script such as `xo && ava && tsd` is taken apart: a linter inside `test` would hide which tests fail.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from bot.onboarding.discovery.commands import Command, checker_name, split_script
from bot.onboarding.discovery.model import Candidate, Check, Package, Tree, chain, distinct, mapping

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_EXEC = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bunx"}
_RUNNER = re.compile(
    r"(^|[ /])(jest|vitest|_?mocha|ava|tape?|uvu|jasmine|borp|bnt|lab|qunit|node-tap|poku)(\.js)?( |$)"
    r"|^(node|tsx|c8|nyc)\b.* (--test\b|\S*test\S*\.[cm]?[jt]s$|tests?/?$)|^(bun|react-scripts|ng) test\b"
)
# These need a browser or the network, change files, or never end.
_UNWANTED = re.compile(
    r"\b(audit|codecov|coveralls|karma|playwright|cypress|wdio|airtap|zuul|deno|size-limit|publish|attw|publint)\b"
    r"| --(fix|write|watch|browser|ui)(\s|$)|no test specified|^(nyc|c8) (report|check-coverage)"
)
_TEST_NAME = re.compile(r"tests?(.only|.unit)?|unit")
_CHECK_NAME = re.compile(r"lint|type(?!doc)|check|style")
_SAME_TESTS_OR_ENDLESS = re.compile(r"cov|fuzz|stress|\b(nyc|c8) .*\b(npm|pnpm|yarn) (run )?test\b")
_GLOBALLY = "npm install --global --prefix ~/.local"
_RUNNERS_NODE = 20  # the version that GitHub's runners have
_SETUP_NODE = "actions/setup-node@2028fbc5c25fe9cf00d9f06a71cc4710d4507903 # v6.0.0"


@dataclass(frozen=True)
class _Part:
    kind: Literal["test", "check", "build", "unwanted"]
    line: str
    name: str = ""
    source: str = "package.json"


def node_package(tree: Tree, ci: Sequence[Command]) -> Package:
    scripts = _Scripts(tree)
    tool = scripts.tool
    is_node = re.compile(r"(npm|npx|pnpm|yarn|bunx?|node)\b(?! (ci|install|i|add|config|set|--\S+$)\b)")
    in_ci = [part for command in ci if is_node.match(command.text) for part in scripts.of_command(command)]
    own = scripts.of_script("test")
    checks = [Check(part.name, part.line) for part in in_ci + own if part.kind == "check"]
    if any(command.source.startswith(".github") for command in ci) and not in_ci:  # a shared workflow runs them
        checks += [Check(part.name, part.line) for part in scripts.of_script("lint") if part.kind == "check"]
    wanted = tree.table("package.json", "engines").get("node")
    oldest = min(map(int, re.findall(r"(?<![\d.])\d{1,3}", str(wanted))), default=0)
    steps = []
    if version := tree.first(".nvmrc", ".node-version") or (oldest > _RUNNERS_NODE and "package.json"):
        file = f"node-version-file: {tree.folder or '.'}/{version}"
        steps = [f"- uses: {_SETUP_NODE}\n  with:\n    {file}\n    package-manager-cache: false"]
    return Package(
        f"Node ({tool})",
        tree.folder,
        distinct(_candidates(scripts, own, in_ci)),
        checks,
        ("node", "npm", "npx", tool),
        steps,
        hint=f"It asks for Node {wanted}." if wanted else "",
    )


def _candidates(scripts: "_Scripts", own: list[_Part], in_ci: list[_Part]) -> Iterator[Candidate]:
    setup, *other_setups = scripts.setups()
    last = max((index for index, part in enumerate(own) if part.kind == "test"), default=-1)
    lines = {chain(part.line for part in own[: last + 1] if part.kind in ("test", "build")): "package.json"}
    for part in in_ci:
        if part.kind == "test" and not _is_within(part, own, scripts.bodies.get("test", "")):
            lines.setdefault(part.line, part.source)
    lines.pop("", None)
    if not lines and (everywhere := scripts.in_workspaces("test")):
        lines = {everywhere: "package.json"}
    if not lines:
        return
    for line, source in list(lines.items())[:3]:
        is_spare = _SAME_TESTS_OR_ENDLESS.search(f"{line}\n{scripts.bodies.get(line.split()[-1], '')}")
        yield Candidate(setup, line, source, "broken" if is_spare else "always")
    first, source = next(iter(lines.items()))
    if build := scripts.run("build") if "build" in scripts.bodies else scripts.in_workspaces("build"):
        yield Candidate(setup, chain([build, first]), source, "broken")
    for other in other_setups:
        yield Candidate(other, first, source, "broken")
        yield from [Candidate(other, chain([build, first]), source, "broken")] if build else ()
    if own:
        yield Candidate(setup, scripts.run("test"), "package.json", "broken")


def _is_within(part: _Part, own: list[_Part], script: str) -> bool:
    """Whether the `test` script runs this part already."""
    return part.line in (each.line for each in own) or part.name in script.split()


class _Scripts:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.manifest = tree, tree.table("package.json")
        self.bodies = {name: str(body) for name, body in mapping(self.manifest.get("scripts")).items()}
        pinned = re.match(r"(npm|pnpm|yarn|bun)@([\w.-]+)", str(self.manifest.get("packageManager")))
        self.lock = tree.first(*LOCK_FILES)
        usual = "pnpm" if tree.first("pnpm-workspace.yaml") else "npm"
        self.tool = pinned[1] if pinned else LOCK_FILES.get(self.lock or "", usual)
        self.version = pinned[2] if pinned else self._version_of_lock()

    def _version_of_lock(self) -> str:
        lock = self.tree.text(self.lock or "")[:500]
        if self.tool == "pnpm":
            written = re.search(r"lockfileVersion: '?(\d+)", lock)
            return {"5": "7", "6": "8"}.get(written[1] if written else "", "10")
        return "4" if "__metadata" in lock else "1"

    def setups(self) -> list[str]:
        """Each installs the package manager too, so that the line works on any machine."""
        loose = "npm install --no-package-lock"
        if self.tool == "npm":
            return [*(["npm ci"] if self.lock else []), loose, f"{loose} --legacy-peer-deps --ignore-scripts"]
        modern_yarn = self.tool == "yarn" and not self.version.startswith("1")
        package = "@yarnpkg/cli-dist" if modern_yarn else self.tool
        manager = f"{_GLOBALLY} {package}@{self.version}"
        relaxed = {"pnpm": "--no-frozen-lockfile --config.engine-strict=false", "yarn": "--ignore-engines"}
        lines = [f"{manager} && {self.tool} install"]
        if self.tool == "pnpm" and re.match(r"1[1-9]", self.version):  # these need Node 22
            older = f"{_GLOBALLY} pnpm@10 && echo manage-package-manager-versions=false >> ~/.npmrc"
            lines.append(f"{older} && pnpm install --config.engine-strict=false")
        if modern_yarn:
            return [*lines, f"{lines[0]} --no-immutable", f"{lines[0]} --no-immutable --mode=skip-build"]
        return [*lines, f"{lines[0]} {relaxed.get(self.tool, '')} --ignore-scripts"]

    def run(self, name: str) -> str:
        return f"{self.tool} test" if name == "test" and self.tool != "bun" else f"{self.tool} run {name}"

    def in_workspaces(self, name: str) -> str | None:
        if not (self.manifest.get("workspaces") or self.tree.first("pnpm-workspace.yaml")):
            return None
        if not any(name in self.tree.table(path, "scripts") for path in self.tree.all("*/package.json")[:200]):
            return None
        if self.tool == "pnpm":
            return f"pnpm --recursive --no-bail run {name}"
        if self.tool == "yarn" and not self.version.startswith("1"):
            return f"yarn workspaces foreach --all --topological run {name}"
        return f"npm run {name} --workspaces --if-present"

    def of_script(self, name: str, callers: tuple[str, ...] = ()) -> list[_Part]:
        """The script as one part if it does one kind of thing, or else its parts."""
        if name not in self.bodies or name in callers:
            return []
        start = Command((), "package.json", self.tree.folder)
        bodies = (self.bodies.get(hook, "") for hook in (f"pre{name}", name, f"post{name}"))
        commands = [command for body in bodies for command in split_script(body, start)]
        parts = [part for command in commands for part in self.of_command(command, (*callers, name))]
        unknown = [index for index, part in enumerate(parts) if part.kind == "build"]
        if unknown and _TEST_NAME.fullmatch(name) and not any(part.kind == "test" for part in parts):
            parts[unknown[-1]] = replace(parts[unknown[-1]], kind="test")  # a runner that we do not know
        kinds = {part.kind for part in parts} - {"build"}
        if not kinds:
            kinds = {"check" if _CHECK_NAME.search(name) and not re.search("fix|build|gen", name) else "build"}
        return [_Part(kinds.pop(), self.run(name), name)] if len(kinds) == 1 else parts

    def of_command(self, command: Command, callers: tuple[str, ...] = ()) -> list[_Part]:
        if names := self._called(command):
            parts = [part for name in names for part in self.of_script(name, callers)]
            return [replace(part, source=command.source) for part in parts]
        wrapper = re.match(
            r"(npx|bunx|pnpm exec|yarn run|(pnpm|yarn)(?= (?!-|run|workspace))) (--?\S+ )*", command.text
        )
        plain = command.with_words(*command.words[len(wrapper[0].split()) if wrapper else 0 :])
        checker = checker_name(plain)
        is_own = not plain.matches(r"(node|npm|pnpm|yarn|bun|sh|bash|rm|mkdir|cp|mv|cat|echo|make|git|exit)\b|[./]")
        line = plain.with_words(*[_EXEC[self.tool]] * is_own, *plain.words).line(self.tree.folder)
        if _UNWANTED.search(command.text):
            return [_Part("unwanted", line)]
        if checker:
            return [_Part("check", line, checker, command.source)]
        is_test = _RUNNER.search(plain.text) or plain.matches(r"(npm|pnpm|yarn|turbo|nx|lerna)\b.* test(\s|$)")
        return [_Part("test" if is_test else "build", line, source=command.source)]

    def _called(self, command: Command) -> list[str]:
        """The scripts of this package that a command runs."""
        program, *words = (word.strip("'\"") for word in command.words)
        patterns = [word.removeprefix("npm:") for word in words if not word.startswith("-")]
        if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"):
            return [name for pattern in patterns for name in self.bodies if fnmatchcase(name, pattern)]
        elsewhere = any(re.match(r"-[rwFC]$|--(filter|recursive|workspace|prefix|dir)", word) for word in words)
        if command.folder != self.tree.folder or elsewhere or not (program in _EXEC or "--run" in words[:1]):
            return []
        name = next((word for word in patterns if word not in ("run", "run-script")), "")
        if prefix := re.fullmatch(r"/\^([\w:-]+)(?:\.\*)?/", name):  # pnpm runs every script that matches
            return [each for each in self.bodies if each.startswith(prefix[1])]
        return [name] if name in self.bodies and (program != "bun" or "run" in words) else []
