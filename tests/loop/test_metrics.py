from typing import get_args

from bot.journal.summary import ListedFact, Summary
from bot.loop.facts import Facts
from bot.loop.metrics import metrics


def run(status, *, usd=0, reworks=0, waited=None, **facts):
    proposed_at = waited and 1000 + waited
    given = {"facts": facts, "usage": {"usd": usd}, "started_at": 1000, "proposed_at": proposed_at, "reworks": reworks}
    return Summary("id", "title", status, **given)


def test_each_figure_counts_the_runs_that_it_should():
    figures = metrics(
        [
            run("done", origin="backlog", pull=1, landed="a", usd=1, waited=60),
            run("done", origin="issue", pull=2, landed="b", usd=2, waited=120, reworks=3),
            run("cancelled", origin="backlog", pull=3, usd=3, waited=600, reworks=9),
            run("waiting", origin="backlog", pull=4, usd=50, waited=9000),
            run("cancelled", origin="seed", usd=4),
            run("done", usd=100),  # a graph that was started by hand
        ]
    )
    assert (figures.merged, figures.unmerged, figures.open) == (2, 1, 1)
    assert [value for _, value, _ in figures.rows()] == ["67%", "50%", "1.5", "6 min", "$5.00, 0 tokens"]


def test_with_no_runs_there_are_no_figures():
    assert {value for _, value, _ in metrics([]).rows()} == {"-"}


def test_every_fact_that_a_summary_lists_exists():
    assert set(get_args(ListedFact)) <= set(Facts.model_fields)
