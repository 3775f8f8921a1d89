"""How well the loop is doing. Worked out from summaries alone, so it needs no replay and no heavy import."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from bot.journal.summary import Summary


@dataclass(frozen=True)
class Metrics:
    """A figure is None until there is a run to take it from."""

    merged: int
    unmerged: int  # ended with a pull request that was not merged
    open: int  # have a pull request, and have not ended
    merge_rate: float | None  # merged, of merged and unmerged
    first_pass_rate: float | None  # merged with no rework, of merged
    rework_rounds: float | None  # the mean, of merged
    seconds_to_pr: float | None  # the median, from a run's start to its first pull request
    usd_per_merge: float | None  # all that ended runs spent, so the runs that came to nothing count too
    tokens_per_merge: float | None

    def rows(self) -> list[tuple[str, str, str]]:
        """For people: each figure's name, its value and what it means."""
        cost = "-" if self.usd_per_merge is None else f"${self.usd_per_merge:.2f}, {self.tokens_per_merge:,.0f} tokens"
        rounds = "-" if self.rework_rounds is None else f"{self.rework_rounds:.1f}"
        tally = f"{self.merged} merged, {self.unmerged} closed unmerged; {self.open} still open"
        return [
            ("Merge rate", _percent(self.merge_rate), tally),
            ("First-pass rate", _percent(self.first_pass_rate), "of merges needed no rework"),
            ("Rework rounds", rounds, "for each merge, on average"),
            ("Time to PR", _duration(self.seconds_to_pr), "median, from the run's start"),
            ("Cost per merge", cost, "unmerged runs included"),
        ]


def metrics(summaries: Iterable[Summary]) -> Metrics:
    # A graph that is started by hand and opens no pull request was never meant to merge.
    runs = [run for run in summaries if run.fact("origin") or run.fact("pull")]
    ended = [run for run in runs if run.status in ("done", "cancelled")]
    decided = [run for run in ended if run.fact("pull")]
    merged = [run for run in decided if run.fact("landed")]
    waits = [run.proposed_at - run.started_at for run in runs if run.proposed_at is not None]
    return Metrics(
        merged=len(merged),
        unmerged=len(decided) - len(merged),
        open=sum(1 for run in runs if run.fact("pull")) - len(decided),
        merge_rate=_each(len(merged), decided),
        first_pass_rate=_each(sum(not run.reworks for run in merged), merged),
        rework_rounds=_each(sum(run.reworks for run in merged), merged),
        seconds_to_pr=median(waits) if waits else None,
        usd_per_merge=_each(sum(run.usage.get("usd", 0) for run in ended), merged),
        tokens_per_merge=_each(sum(run.tokens for run in ended), merged),
    )


def _each(total: float, runs: Sequence[Summary]) -> float | None:
    return total / len(runs) if runs else None


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
