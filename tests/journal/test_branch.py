import shutil

import pytest

from bot.engine.events import Archived, Cancelled, Noted, Recorded, Started
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint
from bot.errors import AutodevError
from bot.git.remote import Remote, Unreachable
from bot.graph.model import Graph, HumanNode
from bot.journal.state_branch.layout import LOCK_SECONDS, run_folder
from bot.journal.state_branch.store import BranchStore
from bot.journal.store import Store
from tests.rigs.repo import Executable, Repo

GRAPH = Graph(name="ask", nodes=(HumanNode(id="ask", type="human"),))


class Killed(BaseException):
    pass


class World:
    """A server, a clock, and machines that each have a fresh shallow clone."""

    def __init__(self, folder):
        self.folder, self.now, self.dead = folder, 1000.0, set()
        self.server = Repo.create(folder / "server", {"a": "0"})
        self.server.git("config", "uploadpack.allowFilter", "true")

    def machine(self, name):
        path = self.folder / name
        repo = (Repo(path) if path.exists() else self.server.clone(path, "--depth=1")).repository
        remote = Remote(repo, self.server.url, None)
        return BranchStore(path / ".autodev", remote, lambda h: h not in self.dead, name, lambda: self.now, self.sleep)

    def synced(self, name):
        store = self.machine(name)
        store.sync()
        return store

    def sleep(self, seconds):
        self.now += seconds * 20

    def files(self):
        return self.server.git("ls-tree", "-r", "--name-only", "autodev-state").split("\n")

    def hook(self, name, script):
        self.server.write({f".git/hooks/{name}": script and Executable(f"#!/bin/sh\n{script}\n")})


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def start(store, id, *events):
    store.start(Started(run=id, title=id, graph=GRAPH), *events)


def notes(store, id):
    return [event.text for event in store.load(id).events if isinstance(event, Noted)]


def die_after(store, act):
    def dying():
        act()
        raise Killed

    with pytest.raises(Killed):
        store.transact(dying)


def test_machines_share_runs_and_files_and_an_idle_tick_writes_nothing(world):
    one, two = world.machine("one"), world.machine("two")
    assert one.transact(one.open_ids) == []
    assert world.server.git("branch", "--list", "autodev-state") == ""
    start(one, "Ünï/code", Noted(text="hello"))
    one.write("knowledge/x.md", "fact")
    tip = world.server.head("autodev-state")
    assert two.transact(lambda: (two.write("knowledge/x.md", "fact"), notes(two, *two.open_ids()))[1]) == ["hello"]
    assert world.server.head("autodev-state") == tip
    ledger = run_folder(safe_name("Ünï/code"))
    assert {"README.md", f"{ledger}/README.md"} <= set(world.files())
    assert "live/lock.json" not in world.files()

    two.transact(lambda: (two.write("knowledge/x.md", None), two.load("Ünï/code").append(Cancelled())))
    one = world.synced("one")
    assert (one.open_ids(), one.read("knowledge/x.md"), one.summary("Ünï/code").status) == ([], None, "cancelled")


def test_finished_runs_are_downloaded_only_when_asked_for(world):
    one = world.machine("one")
    one.transact(lambda: [start(one, id, Noted(text=f"secret of {id}"), Cancelled()) for id in ("old", "older")])
    two = world.machine("two")

    def held():
        return Repo(two.root / "local/state.git").git("cat-file", "--batch-all-objects", "--batch")

    start(two, "new")
    assert two.open_ids() == ["new"]
    assert two.has("old")
    assert not two.has("never")
    assert {summary.id: summary.status for summary in two.summaries()}["older"] == "cancelled"
    assert "secret" not in held()
    assert not two.folder("old").exists()
    two.load("old").append(Archived(actor="person:maintainer"))
    assert "secret of old" in held()
    assert "secret of older" not in held()
    one.sync()
    assert one.summary("old").archived
    assert notes(world.synced("three"), "older") == ["secret of older"]


def test_a_tick_that_read_old_state_starts_over_before_any_effect(world):
    one, two = world.machine("one"), world.machine("two")
    seen, effects = [], []

    def count():
        seen.append(one.read("count"))
        if len(seen) == 1:
            two.write("count", "1")
        one.write("count", f"{seen[-1]}+1")
        one.claim()
        effects.append(seen[-1])

    one.transact(count)
    assert (seen, effects, world.synced("three").read("count")) == ([None, "1"], ["1"], "1+1")


@pytest.mark.parametrize("known_dead", [True, False])
def test_a_dead_holders_lock_is_taken_over_and_only_what_it_saved_counts(world, known_dead):
    one = world.machine("one")
    start(one, "run")
    append = one.load("run").append
    die_after(one, lambda: (append(Noted(text="saved")), one.save(), append(Noted(text="unsaved"))))
    world.dead, began = {"one"} if known_dead else set(), world.now
    world.synced("two").load("run").append(Noted(text="next"))
    assert (world.now == began) if known_dead else (world.now >= began + LOCK_SECONDS)
    assert notes(world.synced("one"), "run") == ["saved", "next"]
    assert ["unsaved" in path.read_text() for path in one.root.glob("local/unsaved/*")] == [True]


def test_a_slow_holder_renews_its_lock_and_one_that_lost_it_starts_over(world):
    one, two = world.machine("one"), world.machine("two")
    tries = []

    def slow():
        tries.append(one.has("run"))
        start(one, "run")
        if len(tries) == 1:
            world.now += LOCK_SECONDS - 1
            one.claim()
            began = world.now
            two.write("taken", "yes")
            assert world.now >= began + LOCK_SECONDS
        one.claim()
        tries.append("effect")

    one.transact(slow)
    assert tries == [False, False, "effect"]
    assert (one.read("taken"), world.synced("three").open_ids()) == ("yes", ["run"])


def test_a_failing_tick_saves_what_it_journaled_and_unlocks(world):
    one = world.machine("one")
    with pytest.raises(ZeroDivisionError):
        one.transact(lambda: (start(one, "run"), 1 / 0))
    assert "live/lock.json" not in world.files()
    assert world.synced("two").open_ids() == ["run"]


def test_a_checkpoint_travels_with_its_journal_or_neither_does(world):
    world.server.commit({"a": "1"})
    one, repo = world.machine("one"), Repo(world.folder / "one").repository
    base = repo.resolve("HEAD")
    commit = repo.commit(repo.with_files(base, {"b": b"work"}), [base], "Work")
    world.server.commit({"a": "2"})

    checkpoint = Checkpoint(target="main", base=base, parents=(base,), commit=commit)

    def record():
        one.keep("run", checkpoint)
        start(one, "run", Recorded(checkpoint=checkpoint))

    world.hook("update", 'case "$1" in refs/autodev/*) exit 1; esac')
    with pytest.raises(AutodevError, match="would not store"):
        one.transact(record)
    assert world.server.git("for-each-ref", "refs/autodev") == ""
    assert not world.synced("two").has("run")
    world.hook("update", None)
    one = world.machine("one")
    one.transact(record)
    start(one, "lost", Recorded(checkpoint=checkpoint.model_copy(update={"commit": "1" * 40})))
    world.synced("two")
    assert Repo(world.folder / "two").repository.read(commit, "b") == b"work"
    one.keep("run", None)
    assert world.server.git("for-each-ref", "refs/autodev") == ""


def test_a_push_whose_answer_was_lost_is_recognised_even_under_a_later_commit(world, monkeypatch):
    one, two = world.machine("one"), world.machine("two")
    push, tries = Remote.push, []

    def lose_answer(remote, *arguments):
        push(remote, *arguments)
        monkeypatch.undo()
        two.write("later", "yes")
        raise Unreachable("The connection dropped.")

    def tick():
        tries.append(1)
        start(one, "run")
        monkeypatch.setattr(Remote, "push", lose_answer)

    one.transact(tick)
    assert (tries, one.transact(lambda: one.read("later")), two.open_ids()) == ([1], "yes", ["run"])


@pytest.mark.parametrize(("restorer", "runs"), [("one", {"done", "open"}), ("two", {"open"}), ("fresh", set())])
def test_a_deleted_branch_is_restored_from_what_a_machine_has(world, restorer, runs):
    one = world.machine("one")
    one.transact(lambda: (start(one, "done", Cancelled()), start(one, "open"), one.write("control.json", "{}")))
    world.synced("two")
    world.server.git("branch", "-qD", "autodev-state")
    world.server.git("gc", "-q", "--prune=now")
    world.machine(restorer).transact(lambda: None)
    after = world.synced("after")
    assert {summary.id for summary in after.summaries()} == set(filter(after.has, ["done", "open"])) == runs
    assert after.read("control.json") == ("{}" if runs else None)


def test_a_run_that_exists_only_here_survives_and_is_sent_whole_when_it_moves(world):
    one = world.machine("one")
    start(Store(one.root), "mine", Noted(text="early"))
    start(world.machine("two"), "theirs")
    one.sync()
    assert set(one.open_ids()) == {"mine", "theirs"}
    one.load("mine").append(Noted(text="late"))
    shutil.rmtree(one.root)
    assert notes(world.synced("one"), "mine") == ["early", "late"]
