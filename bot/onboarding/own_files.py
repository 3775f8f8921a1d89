"""Keeps the files that `init` writes from failing the project's own formatter, checks or tests."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

import yaml

from bot.errors import StepError
from bot.onboarding.discover import Discovery
from bot.onboarding.discovery.trial import why_not_passed, works
from bot.sandbox import files
from bot.text import some

MAX_RERUN_SECONDS = 60  # a slower suite is not run again for this

_FORMATTERS = {
    "prettier": "--write",
    "biome": "format --write --no-errors-on-unmatched",
    "oxfmt": "",
    "dprint": "fmt",
}


def formatted(found: Discovery, new: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files as the project's formatter leaves them. A file whose meaning it changed is left as it was."""
    result = dict(new)
    paths = [path for path in new if path.endswith((".yml", ".json"))]
    manifest = (found.trial and found.trial.project.read_file("package.json")) or b""
    used = {name: arguments for name, arguments in _FORMATTERS.items() if name.encode() in manifest}
    if not (found.trial and found.works and used):
        return result
    with found.trial.tools(found.setup or "") as tools, suppress(StepError):
        tree = tools.repo.with_files(found.trial.revision, new)
        with tools.environment.checkout(found.trial.revision, found.trial.revision) as checkout:
            checkout.move_files(tree)
            for name, arguments in used.items():
                checkout.box.run(f"node_modules/.bin/{name} {arguments} {shlex.join(paths)}", timeout=120)
            rewritten = {path: files.read(checkout.box.root, path) for path in paths}
        result |= {path: data for path, data in rewritten.items() if _means_the_same(data, new[path])}
    return result


def _means_the_same(one: bytes, other: bytes) -> bool:
    try:
        return bool(yaml.safe_load(one.replace(b"\t", b"  ")) == yaml.safe_load(other))
    except (yaml.YAMLError, RecursionError):
        return False


def conflicts(found: Discovery, new: Mapping[str, bytes]) -> Iterator[str]:
    """Runs what was chosen once more, as a whole and with the new files, and says what no longer passes."""
    trial, setup = found.trial, found.setup or ""
    if not (trial and trial.project.repo and found.works and found.test):
        return
    if len(found.kept) == 1 and found.kept[0].package.toolchain in ("Go", "Rust"):  # they read only their own files
        return
    trial.say("Trying it all with the new files:")
    tree = trial.project.repo.with_files(trial.revision, new)
    fix = f"Have it ignore {some(list(dict.fromkeys(path.rpartition('/')[0] + '/' for path in new)), 9)}."
    for line in found.checks.values():
        if why := why_not_passed(trial.check(setup, line, tree)):
            yield f"With the new files, `{line}` {why}\n{fix}"
    before = [outcome.run for outcome in found.kept if outcome.run]
    first = found.kept[0]
    is_as_tried = first.candidate and first.candidate.setup == setup and len(found.kept) == 1
    checks_licences = "Java" in first.package.toolchain  # Maven and Gradle builds often do, before they test
    if (checks_licences or not is_as_tried) and sum(run.seconds for run in before) <= MAX_RERUN_SECONDS:
        run = trial.tests(setup, found.test, tree)
        if not works(run) or len(run.failures) > sum(len(each.failures) for each in before):
            yield f"With the new files, `{found.test}` {why_not_passed(run)}\n{fix}"
