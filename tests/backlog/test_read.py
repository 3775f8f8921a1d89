import json
import unicodedata

import pytest

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, queue, ready_seeds
from bot.backlog.read import read_backlog


def read(*entries, path=REQUIREMENTS_PATH):
    """Entry n is on line n + 1."""
    return read_backlog(("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]").encode(), path)


def entry(name, **fields):
    return {"id": name, "title": name, **fields}


def ids(entries):
    return [each.id for each in entries]


@pytest.mark.parametrize("data", [None, b"", b"\n", b"[]", b'{"requirements": []}'])
def test_no_entries_is_no_problem(data):
    backlog = read_backlog(data, REQUIREMENTS_PATH)
    assert backlog.entries == []
    assert backlog.problems == []
    assert backlog.readable


@pytest.mark.parametrize("data", [b"[{", b"7", b'{"title": "x"}', b'{"requirements": [], "requirements": []}'])
def test_an_unreadable_file_is_not_taken_for_an_empty_one(data):
    backlog = read_backlog(data, REQUIREMENTS_PATH)
    assert not backlog.readable
    assert [problem.line for problem in backlog.problems] == [1]


def test_one_object_may_hold_both_lists():
    data = json.dumps({"seeds": [entry("s")], "requirements": [entry("r")]}).encode()
    assert ids(read_backlog(data, REQUIREMENTS_PATH).entries) == ["r"]
    assert ids(read_backlog(data, SEEDS_PATH).entries) == ["s"]


def test_ids_come_from_titles_alone_and_tell_them_apart():
    titles = ["Add search", "Support C++", "Support C#", "添加搜索", "खोज जोड़ें", "🎉", "🐛", "x" * 300, "x" * 301]
    names = ids(read(*({"title": title} for title in titles)).entries)
    assert len(set(names)) == len(titles)
    assert (names[0], names[3], names[4]) == ("add-search", "添加搜索", "खोज-जोड़ें")
    assert names == [read({"title": title}).entries[0].id for title in titles]


def test_an_accent_gives_one_id_however_it_is_encoded():
    assert ids(read({"title": unicodedata.normalize("NFD", "Café")}).entries) == ["café"]


def test_entries_are_read_as_people_type_them():
    typed = {"id": 7, "title": 404, "status": "In Progress", "priority": "2", "acceptance": "It works", "body": None}
    first, second = read(typed | {"owner": {"team": 1}}, {"title": "b", "id": "", "needs": [7], "graph": ""}).entries
    assert (first.id, first.title, first.priority, first.acceptance) == ("7", "404", 2, ("It works",))
    assert first.pending
    assert first.model_extra == {"owner": {"team": 1}}
    assert (second.id, second.needs, second.graph) == ("b", ("7",), None)


@pytest.mark.parametrize(
    ("bad", "words", "held"),
    [
        ({"id": "x"}, "`title` is missing", {"x"}),
        ({"id": "x", "title": "  "}, "`title` is missing", {"x"}),
        (entry("x", status="qeued"), "Did you mean `queued`?", {"x"}),
        (entry("x", priority="high"), "Lower numbers go first", {"x"}),
        (entry("x", Status="done"), "Did you mean `status`?", {"x"}),
        (entry("x", needs=["frist"]), "Did you mean `first`?", {"x"}),
        (entry("x", needs=["x"]), "cycle: x → x", {"x"}),
        ({"id": 1.5, "title": "x"}, "`id` must be text", set()),
        ({"title": "First"}, "entry 1 has the same id", set()),
        ("Add search", '{"title": "..."}', set()),
    ],
)
def test_a_bad_entry_is_named_and_holds_up_no_other(bad, words, held):
    backlog = read(entry("first"), bad, entry("last"))
    (problem,) = backlog.problems
    assert str(problem).startswith("requirements/requirements.json:3:")
    assert problem.message.startswith("Entry 2")
    assert words in str(problem)
    assert (ids(backlog.entries), backlog.held) == (["first", "last"], held)


def test_a_repeated_key_holds_only_its_entry():
    backlog = read_backlog(b'[{"title": "a", "status": "done", "status": "queued"}, {"title": "b"}]', REQUIREMENTS_PATH)
    assert (ids(backlog.entries), backlog.held, len(backlog.problems)) == (["b"], {"a"}, 1)


def test_what_needs_a_cycle_waits_without_blame():
    backlog = read(entry("c", needs=["a"]), entry("a", needs=["b"]), entry("b", needs=["a"]), entry("d"))
    assert (backlog.held, len(backlog.problems)) == ({"a", "b"}, 1)
    assert ids(queue(backlog.entries, lambda _: False)) == ["d"]


@pytest.mark.parametrize("doubt", [{"prority": 1}, {"status": "ready"}, {"needs": ["dropped"]}])
def test_a_likely_slip_is_a_warning(doubt):
    backlog = read(entry("dropped", status="cancelled"), entry("x", **doubt))
    assert [problem.warning for problem in backlog.problems] == [True]
    assert not backlog.held


def test_an_entrys_words_cannot_start_a_line_of_the_report():
    (problem,) = read({"id": "a\n::error::b"}).problems
    assert "\n" not in str(problem)


def test_the_queue_is_user_work_then_priority_then_file_order():
    backlog = read(
        entry("mined", source="mined", priority=-5),
        entry("later", priority=2, status="approved"),
        entry("waits", needs=["later"]),
        entry("freed", needs=["recorded", "merged"]),
        entry("recorded", status="done", needs=["long-gone"]),
        entry("merged", status="in_progress"),
        entry("rejected", status="rejected"),
        entry("also"),
    )
    assert backlog.problems == []
    assert ids(queue(backlog.entries, {"merged"}.__contains__)) == ["freed", "also", "later", "mined"]


def test_ready_seeds_come_best_first():
    seeds = read(entry("a", status="ready", priority=5), entry("b", status="claimed"), entry("c"), path=SEEDS_PATH)
    assert (ids(ready_seeds(seeds.entries)), seeds.problems) == (["c", "a"], [])
