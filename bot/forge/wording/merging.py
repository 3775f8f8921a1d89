"""What the bot says on the way from an approval to the merge."""

from typing import Literal

WhyUnproved = Literal["moved", "prose", "batch", "told"]


def landed_unproved(target: str, why: WhyUnproved, passed: bool | None) -> str:
    """Reports a merge that left another tree than the one that was proved."""
    cause = {
        "moved": f"{target} moved during the merge, so the tree that landed is not the one that was proved.",
        "prose": f"Documents on {target} changed after the proof, so the tree that landed differs in those.",
        "batch": "It was proved together with other pull requests, and not all of them could be merged.",
        "told": "A maintainer had it merged on its latest proof, so the tree that landed had none of its own.",
    }[why]
    outcome = {
        None: "What landed is being proved now.",
        True: "What landed has been proved since, and passes.",
        False: f"Its tests FAIL, so {target} needs a fix or a revert.",
    }[passed]
    return f"{cause} {outcome}"


def outrun(target: str, merge_command: str) -> str:
    return (
        f"The pull request is approved, but {target} keeps moving before its proof ends. autodev tries again once "
        f"{target} is quiet. To merge it now on its latest proof, use `{merge_command}`: what lands is proved "
        "afterwards. A merge queue would end such races for good."
    )


def base_rewritten(target: str) -> str:
    return (
        f"Commits that this change was built on have been removed from {target}. It was moved onto {target} as it is "
        "now, so that merging brings none of them back. It needs a new proof and a new approval."
    )


def rebase_it_yourself(branch: str, target: str) -> str:
    return (
        f"{branch} has to be rebased onto {target}, and autodev cannot do that without harm to a person's commits. "
        "Rebase it yourself, push it, and resume the run."
    )


def thrown_out(times: int) -> str:
    return (
        f"The pull request has left the merge queue {times} times without being merged, though its merge passes the "
        "proof. Its timeline says why. Resuming puts it in the queue again."
    )


def taken_out(person: str) -> str:
    return f"{person} took the pull request out of the merge queue. Resuming puts it in again."
