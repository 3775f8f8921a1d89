"""Finds how a repository is set up, tested and linted: by trying it in the sandbox, or else by guessing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot import disk
from bot.cache import cache_folder, group_name
from bot.config.model import Checks, Config
from bot.errors import StepError
from bot.git.command import split
from bot.loop.project import Project
from bot.onboarding.discovery.model import Candidate, Package, Tree, chain, distinct, inside
from bot.onboarding.discovery.packages import find_packages
from bot.onboarding.discovery.trial import Outcome, Trial, reasons, summary, works
from bot.proof.results import Observation


@dataclass(frozen=True)
class Discovery:
    outcomes: Sequence[Outcome] = ()
    guessed: str = ""  # why nothing was tried
    trial: Trial | None = None

    @property
    def kept(self) -> list[Outcome]:
        """A package whose tests do not work would fail every proof. It stays only if no other works."""
        return [outcome for outcome in self.outcomes if outcome.run and works(outcome.run)] or list(self.outcomes)

    @property
    def setup(self) -> str | None:
        return chain(outcome.setup for outcome in self.kept) or None

    @property
    def test(self) -> str | None:
        return chain(outcome.test for outcome in self.kept) or None

    @property
    def checks(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for outcome in self.kept:
            folder = outcome.package.folder
            found |= {f"{folder}/{each.name}".lstrip("/"): inside(folder, each.line) for each in outcome.checks}
        return found

    @property
    def allow(self) -> list[str]:
        return [entry for outcome in self.kept for entry in outcome.package.allow]

    @property
    def steps(self) -> list[str]:
        return list(dict.fromkeys(step for outcome in self.kept for step in outcome.package.steps))

    @property
    def works(self) -> bool:
        return any(outcome.run and works(outcome.run) for outcome in self.outcomes)

    def report(self) -> Iterator[str]:
        """What was chosen, and what it ran."""
        if not self.outcomes:
            yield "Found no toolchain that autodev knows."
        for outcome in self.outcomes:
            package, run = outcome.package, outcome.run
            source = f", going by {outcome.candidate.source}" if outcome.candidate and outcome.candidate.source else ""
            left = "" if outcome in self.kept else " It is left out of `test`."
            yield f"Found {package.name}{source}." + (
                f" `{outcome.test}`: {summary(run).removesuffix('.')}.{left}" if run else ""
            )
            details = [*(reasons(run) if run else ()), *package.notes]
            details += [package.hint] if package.hint and run and not works(run) else []
            details += [f"Left out of the checks: {why}" for why in outcome.left_out]
            yield from (f"  {detail}" for detail in details)
        if self.guessed and self.test:
            yield f"This is a guess, and no check is written: {self.guessed}"


def discover(
    project: Project, revision: str, say: Callable[[str], None], sandbox: bool = True, test: str | None = None
) -> Discovery:
    """Tries the candidates on a commit or tree. With `test`, only the setup and the checks are looked for."""
    packages = _packages(_committed(project, revision), test)
    trial = Trial(project, revision, say, sandbox)
    try:
        outcomes = [trial.best_of(package) if package.candidates else Outcome(package, None) for package in packages]
    except StepError as error:
        return Discovery(_first_candidates(packages), guessed=str(error))
    return Discovery(outcomes, trial=trial)


def guess(project: Project, why: str, test: str | None = None) -> Discovery:
    """Reads the files as they are on disk, and runs nothing."""
    assert project.repo
    listed = project.repo.git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return Discovery(_first_candidates(_packages(Tree(sorted({*split(listed)}), project.read_file), test)), why)


def find_config(
    project: Project, revision: str, sandbox: bool, say: Callable[[str], None], test: str | None = None
) -> tuple[Config, Observation | None]:
    """The config that `init` would write for a commit or tree, and the run of its tests if one was just made.

    The config is kept until the candidates change.
    """
    packages = _packages(_committed(project, revision), test)
    file = cache_folder() / "found" / group_name("config", project.root, packages)
    with suppress(OSError, ValueError):
        return Config.model_validate_json(file.read_bytes()), None
    found = discover(project, revision, say, sandbox, test)
    config = Config(test=found.test, setup=found.setup, checks=Checks(run=found.checks))
    if found.works:
        disk.replace(file, config.model_dump_json(exclude_defaults=True).encode())
    return config, found.kept[0].run if len(found.kept) == 1 else None


def _committed(project: Project, revision: str) -> Tree:
    repo = project.repo
    assert repo
    return Tree(repo.files(revision), lambda path: repo.read(revision, path))


def _packages(tree: Tree, test: str | None) -> list[Package]:
    packages = find_packages(tree)
    if not test:
        return packages
    first, *others = packages if packages and not packages[0].folder else [Package("your tests", "", ()), *packages]
    rest = [outcome.setup for outcome in _first_candidates(others)]
    given = [replace(each, setup=chain([each.setup, *rest]), test=test, source="") for each in first.candidates]
    return [replace(first, candidates=distinct(given or [Candidate(chain(rest), test, "")]))]


def _first_candidates(packages: Sequence[Package]) -> list[Outcome]:
    return [Outcome(package, next(iter(package.candidates), None)) for package in packages]
