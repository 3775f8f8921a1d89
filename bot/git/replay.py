"""Puts changes on top of other commits, as cherry-pick and rebase do, with no checkout."""

from collections.abc import Iterable, Iterator

from bot.git.repository import Merge, Repository


def carry(repo: Repository, old: str, new: str, onto: str) -> Merge:
    """Applies the difference between `old` and `new` to `onto`, whatever history the three share."""
    # Before 2.40, git cannot be told a merge's base. So both sides are made children of it.
    ours, theirs = (repo.commit(repo.tree(side), (old,), "One side") for side in (new, onto))
    return repo.merge(ours, theirs)


def merge_in_turn(repo: Repository, base: str, heads: Iterable[str]) -> Iterator[str | None]:
    """The commit that each merge leaves, when the heads are merged one by one. None for one that conflicts."""
    for head in heads:
        merge = repo.merge(base, head)
        if not merge.conflicts:
            base = repo.commit(merge.tree, (base,), "Trial merge")
        yield None if merge.conflicts else base


def rebase(repo: Repository, fork: str, head: str, onto: str, tree: str, message: str) -> str:
    """Makes the commits from `fork` to `head` again on top of `onto`, with their authors and messages.

    The result has no merges, and ends in `tree`. A file that conflicts is taken from there, and whatever is still
    missing goes into one last commit with `message`.
    """
    own = f"{fork}..{head}", f"^{onto}"
    log = repo.isolated.text("log", "--no-merges", "--reverse", "--format=%H%n%an%n%ae%n%aI", *own, "--")
    fields = iter(log.split("\n") if log else ())
    for commit, name, email, date in zip(fields, fields, fields, fields, strict=True):
        # Somebody may have merged in a history of its own, which begins with nothing.
        before = next(iter(repo.parents(commit)), None) or repo.commit(repo.isolated.text("mktree"), (), "Nothing")
        merge = carry(repo, before, commit, onto)
        as_author = repo.isolated.using(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
        resolved = repo.overlay(merge.tree, tree, merge.conflicts)
        onto = as_author.text("commit-tree", "-p", onto, resolved, stdin=f"{repo.message(commit)}\n".encode())
    return onto if repo.tree(onto) == tree else repo.commit(tree, (onto,), message)


def has_merges(repo: Repository, fork: str, head: str) -> bool:
    return bool(repo.isolated.text("rev-list", "--merges", "-1", f"{fork}..{head}", "--"))
