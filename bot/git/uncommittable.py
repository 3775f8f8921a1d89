"""Refuses, with the reason, the files that a commit cannot hold as they are."""

import os
from collections.abc import Collection, Set

from bot.errors import StepError
from bot.git import trees
from bot.git.command import Git, join, split
from bot.git.scan import is_special, parents

MAX_FILE_BYTES = 100 * 2**20  # GitHub takes no larger

_NO_FILTER = ("unspecified", "unset")


def uncommittable(path: str, why: str, fix: str) -> StepError:
    return StepError("cannot_carry", f"The change cannot be committed: {path!r} {why}. {fix}")


def in_submodule(path: str) -> StepError:
    return uncommittable(path, "is inside a submodule", "Change it in the submodule's own repository.")


def check_committable(path: str, status: os.stat_result, submodules: Set[str]) -> None:
    if path.endswith("/.git"):
        raise uncommittable(path.removesuffix("/.git"), "is a git repository of its own", "Delete its .git.")
    if submodules and not submodules.isdisjoint([path, *parents(path)]):
        raise in_submodule(path)
    if is_special(status):
        raise uncommittable(path, "is a pipe, socket or device", "Delete it or add it to .gitignore.")
    if status.st_size > MAX_FILE_BYTES:
        raise uncommittable(path, f"is over {MAX_FILE_BYTES >> 20} MiB", "Delete it or add it to .gitignore.")


def filters_of(git: Git, paths: Collection[str]) -> dict[str, str]:
    """The filter of each path that has one."""
    fields = split(git.run("check-attr", "-z", "--stdin", "filter", stdin=join(paths)))
    return {path: name for path, name in zip(fields[::3], fields[2::3], strict=True) if name not in _NO_FILTER}


def check_unfiltered(git: Git, paths: Collection[str], old: str, new: str) -> None:
    filters = filters_of(git, paths)
    if filters and (changed := filters.keys() & trees.differences(git, old, new).keys()):
        path = min(changed)
        why = f"is stored through the git filter `{filters[path]}`, which autodev does not run"
        raise uncommittable(path, why, "Leave this file for a person to change.")
