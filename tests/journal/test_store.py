import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from bot.engine import events
from bot.engine.fold import IllegalEvent
from bot.errors import AutodevError
from bot.journal.journal import Damaged
from bot.journal.store import Store
from tests.rigs.engine import graph


def started(id="demo"):
    return events.Started(run=id, title="Demo", graph=graph("a"))


def note(text="Hello"):
    return events.Noted(text=text)


def notes(store, id="demo"):
    return [note.text for note in Store(store.root).load(id).run.notes]


def python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / ".autodev")


@pytest.fixture
def journal(store):
    return store.start(started(), note("one"), note("two"))


def test_lines_are_numbered_and_leave_defaults_out(journal):
    first, second, _ = map(json.loads, journal.path.read_text().splitlines())
    assert (first["seq"], first["format"], first["graph"]["nodes"]) == (1, 1, [{"id": "a", "type": "agent"}])
    assert second == {"seq": 2, "at": second["at"], "type": "noted", "text": "one"}


def test_reading_an_empty_store_creates_nothing(store):
    assert store.summaries() == []
    assert store.open_ids() == []
    assert not store.has("demo")
    assert store.read("control.json") is None
    with pytest.raises(AutodevError, match='no run "demo"'):
        store.summary("demo")
    assert not store.root.exists()


def test_an_id_is_used_once(store, journal):
    with pytest.raises(AutodevError, match="already a run"):
        store.start(started())
    assert notes(store) == ["one", "two"]


def test_any_text_is_kept_or_replaced_and_reads_the_same_after_a_restart(store, journal):
    journal.append(note("a\0b\u2028\r\n需求 \ud800"), events.Recorded(facts={"\udfff": ["\ud800"]}))
    store.flush()
    assert journal.run.notes[-1].text == notes(store)[-1] == "a\0b\u2028\r\n需求 ?"


def test_a_torn_last_line_is_dropped_and_written_over(store, journal):
    journal.path.write_bytes(journal.path.read_bytes()[:-9])
    assert notes(store) == ["one"]
    journal.append(note("three"))
    assert notes(store) == ["one", "three"]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        (b'"text":"one"}', b'"text":"on', 2, "delete line 2"),
        (b'"one"', b'"\xff\xfe\x00"', 2, "delete line 2"),
        (b'"seq":2', b'"seq":7', 2, "Event 2 should be here"),
        (b'"noted","text":"two"', b'"resumed"', 3, "may come from person"),
        (b'"entry":"a"', b'"entry":"b"', 1, "Restore the file"),
        (b'"format":1', b'"format":2', 1, "Upgrade autodev"),
        (b'"format":1', b'"format":2,"novel":1', 1, "Upgrade autodev"),
    ],
)
def test_damage_blocks_that_run_alone_and_names_the_line_and_the_fix(store, journal, old, new, line, words):
    store.start(started("other"))
    store.flush()
    sound = journal.path.read_bytes()
    journal.path.write_bytes(sound.replace(old, new) + b" ")
    with pytest.raises(Damaged):
        journal.append(note())
    store.flush()
    damaged, other = Store(store.root).summaries()
    assert (damaged.id, damaged.status, other.status) == ("demo", "blocked", "running")
    assert f"events.jsonl:{line}:" in damaged.reason
    assert words in damaged.reason
    assert store.open_ids() == ["demo", "other"]
    journal.path.write_bytes(sound)
    assert store.load("demo").run.seq == 3


def test_an_illegal_event_takes_its_whole_append_with_it(store, journal):
    run = journal.run
    with pytest.raises(IllegalEvent):
        journal.append(note("three"), events.Resumed())
    assert [each.text for each in run.notes] == notes(store) == ["one", "two"]


def test_what_could_not_be_read_back_is_never_written(store, journal):
    with pytest.raises(IllegalEvent, match="cannot hold"):
        journal.append(events.Recorded(facts={"deep": json.loads("[" * 220 + "]" * 220)}))
    assert notes(store) == ["one", "two"]


def test_a_full_disk_leaves_no_half_state(store, journal, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = journal.path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for write in (lambda: journal.append(note("lost")), lambda: store.start(started("other"))):
            with pytest.raises(AutodevError, match="No space left"):
                write()
    assert (journal.path.read_bytes(), journal.run.seq, store.open_ids()) == (before, 3, ["demo"])
    journal.append(note("three"))
    assert notes(store) == ["one", "two", "three"]


def test_threads_and_processes_append_without_losing_an_event(store, journal):
    code = """
import pathlib, sys
from bot.engine.events import Noted
from bot.journal.store import Store
journal = Store(pathlib.Path(sys.argv[1])).load("demo")
for number in range(40):
    journal.append(Noted(text="theirs"))
"""
    with python(code, store.root) as other, ThreadPoolExecutor(2) as pool:
        ours = 0
        while other.poll() is None:
            ours += len(list(pool.map(lambda _: journal.append(note("ours")), range(2))))
    assert (notes(store).count("theirs"), notes(store).count("ours")) == (40, ours)


def test_a_finished_run_is_not_read_to_find_the_open_ones(store, journal):
    store.start(started("Other/run"))
    journal.append(events.Cancelled())
    assert store.open_ids() == ["Other/run"]
    store.flush()
    journal.path.write_text("Reading this would count the run as damaged, and so as open.\n")
    assert Store(store.root).open_ids() == ["Other/run"]


def test_a_crash_at_any_sync_hides_no_open_run(tmp_path, monkeypatch):
    for fatal in count():
        store, syncs = Store(tmp_path / str(fatal)), count()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", lambda _, syncs=syncs, fatal=fatal: next(syncs) == fatal and sys.exit())
            try:
                journal = store.start(started("A run"))
                store.flush()
                journal.append(events.Cancelled())
                store.flush()
                break
            except SystemExit:
                pass
        after = Store(store.root)
        assert after.open_ids() == [each.id for each in after.summaries() if each.status == "running"]
    assert fatal > 4


def test_a_summary_is_never_stale(store, journal):
    store.flush()
    journal.append(events.Blocked(code="closed", reason="The pull request was closed."))
    summary = Store(store.root).summary("demo")
    assert (summary.status, summary.node, summary.code, summary.seq) == ("blocked", "a", "closed", 4)


def test_a_lost_summary_is_made_again(store):
    store.start(started("Other/run"), events.Cancelled())
    store.flush()
    (store.folder("Other/run") / "summary.json").write_text("{")
    assert [(each.id, each.status) for each in Store(store.root).summaries()] == [("Other/run", "cancelled")]


def test_listing_runs_does_not_load_the_engine(store, journal):
    store.flush()
    code = """
import pathlib, sys
from bot.journal.store import Store
print([each.id for each in Store(pathlib.Path(sys.argv[1])).summaries()], "pydantic" in sys.modules)
"""
    assert python(code, store.root).communicate()[0] == "['demo'] False\n"


def test_only_changed_pages_are_written(store, journal):
    store.flush()
    journal.append(note())
    before = {path: path.stat() for path in store.folder("demo").rglob("*.*")}
    store.flush()
    written = {
        path.name
        for path, old in before.items()
        if (path.stat().st_ino, path.stat().st_size) != (old.st_ino, old.st_size)
    }
    assert written == {"README.md", "progress.md", "summary.json"}


def test_shared_files_stay_inside_a_folder_that_git_ignores(store):
    store.write("knowledge/a.md", "A")
    store.write("knowledge/b.md", "B")
    store.write("knowledge/b.md", None)
    assert (store.names("knowledge/"), store.read("knowledge/a.md")) == (["knowledge/a.md"], "A")
    assert store.read(".gitignore") == "*\n"
    with pytest.raises(AutodevError, match="not a name inside"):
        store.write("knowledge/../../outside", "text")
