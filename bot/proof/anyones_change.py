"""Finds the change that `autodev prove` is asked about, and what its commits declare."""

from collections.abc import Iterator

from pydantic import JsonValue

from bot.errors import AutodevError
from bot.git.branches import default_branch
from bot.git.command import split
from bot.git.repository import Repository
from bot.git.uncommitted import working_tree

NO_FAILING_TEST, CHANGED_TEST = "No-failing-test", "Changed-test"  # the trailers


def find_change(repo: Repository, revision: str | None, base_name: str | None) -> tuple[str, str]:
    """The base and the commit. With no revision, the working tree is made a commit that no ref names."""
    head = commit = repo.identify(revision or "HEAD")
    if not revision and (tree := working_tree(repo)) != repo.tree(head):
        commit = repo.commit(tree, [head], "Uncommitted changes")
    name = base_name or default_branch(repo)
    if not (tips := _tips(repo, name, also_remote=not base_name)):
        raise AutodevError(f"There is no branch or commit named {name} here. Fetch it, or give another with --base.")
    bases = [base for tip in tips if (base := repo.merge_base(tip, head))]
    if not bases:
        fix = "Run `git fetch --unshallow`." if repo.edge() else "Give another with --base."
        raise AutodevError(f"{revision or 'HEAD'} and {name} have no commit in common. {fix}")
    # The local and the remote default branch may differ. The nearer one counts, unless it leaves nothing to prove.
    if len(bases) > 1 and repo.is_ancestor(bases[0], bases[1]):
        bases.reverse()
    return next((base for base in bases if base != commit), bases[0]), commit


def _tips(repo: Repository, name: str, also_remote: bool) -> list[str]:
    tips = list(filter(None, [repo.resolve(name), repo.resolve(f"refs/remotes/{repo.remote_name()}/{name}")]))
    return tips if also_remote else tips[:1]


def declared_in_commits(repo: Repository, base: str, commit: str) -> Iterator[JsonValue]:
    """A trailer that gives no reason has its commit's subject for one."""
    log = repo.isolated.run("log", "-z", "--format=%s%n%(trailers:only,unfold)", f"{base}..{commit}", "--")
    for message in split(log):
        subject, *trailers = message.split("\n")
        for key, _, value in (trailer.partition(":") for trailer in trailers):
            if key.casefold() == NO_FAILING_TEST.casefold():
                yield no_failing_test(value.strip() or subject)
            elif key.casefold() == CHANGED_TEST.casefold():
                test, _, reason = value.partition(" -- ")
                yield changed_test(test, reason.strip() or subject)


def no_failing_test(reason: str) -> JsonValue:
    return {"kind": "no-failing-test", "reason": reason}


def changed_test(test: str, reason: str) -> JsonValue:
    return {"kind": "changed-test", "test": test, "reason": reason}
