"""What a reviewer should know about a change, whether or not it is proved."""

import posixpath
from collections.abc import Sequence

from bot.git.patterns import Patterns
from bot.proof.change import Change
from bot.proof.layout import RUNNER_FILES
from bot.proof.signals import signals
from bot.proof.wording import some

MANY_LINES = 400


def notices(change: Change, planned: Sequence[str] | None, lines: int) -> list[str]:
    found = [signal.text for signal in signals(change.edits)]
    if settings := sorted(path for path in change.settings if path not in RUNNER_FILES):
        found.append(f"Changes the test configuration in {some(settings)}.")
    if change.checkers:
        found.append(f"Changes how the further checks are run, in {some(sorted(change.checkers))}.")
    if planned and (outside := outside_plan(sorted(change.edits), planned)):
        found.append(f"Outside the plan: {some(outside, 10)}.")
    if lines > MANY_LINES:
        found.append(f"Large: {lines:,} lines added or removed.")
    return found


def outside_plan(paths: Sequence[str], planned: Sequence[str]) -> list[str]:
    exact = {posixpath.normpath(entry) for entry in planned}
    folders_and_globs = Patterns(*(f"/{entry}" for entry in exact if "\\" not in entry and "[" not in entry))
    return [path for path in paths if path not in exact and path not in folders_and_globs]
