"""Runs Pinned for one change."""

from collections.abc import Mapping
from contextlib import closing, nullcontext

from bot.proof.evidence import Evidence
from bot.proof.pinned.plan import QUICK_SUITE, changed_code, rounds
from bot.proof.pinned.row import Pinning
from bot.proof.pinned.search import Result, Search
from bot.proof.pinned.trials import Trials
from bot.proof.progress import ticking
from bot.proof.runner import Runner

MIN_BUDGET = 60  # seconds
_FEW_TRIES = 3


def pin(runner: Runner, commit: str, evidence: Evidence, is_refactor: bool) -> Pinning:
    repo, config, green = runner.repo, runner.config, evidence.green
    targets, sources = changed_code(repo, runner.base, commit, evidence.change, is_refactor)
    tries = sum(len(target.breakages) for target in targets if not target.optional)
    if not tries:
        return Pinning()
    if not green.passes and (green.runners or not green.ok):  # the project has no tests yet
        return Pinning([Result(target, [], "unreached") for target in targets], sources)
    budget = config.pinned_budget or max(green.seconds, MIN_BUDGET)
    tests, whole_suite = rounds(evidence.change, evidence.base, green, list(sources), budget)
    progress = (
        ticking(runner.say, f"Pinned: breaking the changed lines, for up to {budget:.0f} s")
        if runner.say
        else nullcontext()
    )
    with progress, runner.environment.checkout(commit, runner.base, runner.stop) as checkout:

        def build(files: Mapping[str, bytes]) -> None:
            checkout.switch(repo.with_files(commit, files))

        is_built = any(checkout.builds_from(target.path) for target in targets)
        with closing(Trials(checkout, config, green, sources, runner.stop, build if is_built else None)) as trials:
            search = Search(targets, sources, trials)
            # For a few tries of a quick suite, finding out which tests reach a line costs more than it saves.
            is_small = tries <= _FEW_TRIES and green.seconds < QUICK_SUITE and all(one.breakages for one in targets)
            search.run(tests, budget, control=green if is_small else None)
    ran_all = whole_suite and search.ran_last_round
    return Pinning(search.results, sources, ran_all, bool(green.runners), search.doubt, search.passed_apart)
