"""Pushing and merging."""

import pytest

from bot.forge.protocol import BranchMoved, ForgeRefused, ForgeUnavailable, MergeAnswer
from tests.rigs.repo import Executable, Link, Repo

MESSAGE = "Why.\n\nAutodev-Requirement: slugify"


def change(repo, parent, files=None):
    return repo.commit(repo.with_files(parent, files or {"slug.py": parent.encode()}), [parent], "Add slugify")


def merge(forge, number):
    return forge.merge(forge.pull(number), "", "Add slugify", MESSAGE)


def test_branches_cost_no_api_request_and_each_push_is_announced(github, connect, repo):
    announced = []
    forge = connect(before_write=lambda: announced.append(len(github.writes())))
    first = change(repo, forge.tip(forge.default_branch()))
    assert forge.publish("autodev/a", first, None) == forge.publish("autodev/a", first, None) == github.tip("autodev/a")
    assert github.api_requests() == []
    forge.delete_branch("autodev/a", first)
    assert github.branches() == ["main"]
    assert announced == [0, 1, 1]


def test_a_persons_commit_is_never_overwritten_or_deleted(github, forge, repo):
    ours = forge.publish("autodev/a", change(repo, forge.tip("main")), None)
    theirs = github.commit({"theirs.py": ""}, branch="autodev/a")
    for expected in (None, ours, theirs):
        with pytest.raises(BranchMoved):
            forge.publish("autodev/a", change(repo, ours), expected)
    forge.delete_branch("autodev/a", ours)
    assert github.tip("autodev/a") == theirs


def test_a_push_against_the_rules_is_refused_with_the_fix(github, forge, repo):
    github.protect()
    github.protect("autodev/*", pull_request=False, signatures=True)
    base = forge.tip("main")
    with pytest.raises(ForgeRefused, match="settings/rules") as refusal:
        forge.publish("main", change(repo, base), base)
    assert not isinstance(refusal.value, BranchMoved)
    with pytest.raises(ForgeRefused, match=r"Set pull_requests\.signed"):
        forge.publish("autodev/a", change(repo, base), None)


def test_a_git_outage_is_a_passing_fault(github, forge):
    github.fail("git ", 503, times=None)
    with pytest.raises(ForgeUnavailable):
        forge.tip("main")


def test_a_signed_commit_holds_exactly_the_proved_tree(github, connect, repo):
    github.commit({"gone.txt": "a", "folder/file": "b", "file": "c"})
    github.protect("autodev/*", pull_request=False, signatures=True)
    forge = connect(pull_requests={"signed": True})
    base, work = forge.tip("main"), Repo(repo.root)
    work.git("checkout", "--quiet", base)
    work.git("rm", "-rq", "gone.txt", "folder", "file")
    files = {"folder": "é\r\n", "file/inner": "", "run": Executable("#!/bin/sh"), "link": Link("run"), "bin": b"\0\xff"}
    commit = work.commit(files)

    head = forge.publish("autodev/a", commit, None)
    assert (repo.tree(head), repo.parents(head)) == (repo.tree(commit), [base])
    assert head == github.tip("autodev/a") != commit
    github.advance(5)
    assert forge.publish("autodev/a", commit, None) == head

    moved = github.commit({"other.py": "d"}, signed=True)
    forge.fetch(head, moved)
    merged = repo.commit(repo.merge(head, moved).tree, [head, moved], "Merge main")
    top = forge.publish("autodev/a", merged, head)
    assert (repo.tree(top), repo.parents(top)) == (repo.tree(merged), [head, moved])
    assert top in github.world.signed


def test_a_signed_copy_with_another_tree_is_not_pushed(github, connect, repo):
    forge = connect(pull_requests={"signed": True})
    base = forge.tip("main")
    github.after("POST /git/trees", lambda request: request.response.data.update(sha=repo.tree(base)))
    with pytest.raises(ForgeRefused, match="not what was proved"):
        forge.publish("autodev/a", change(repo, base), None)
    assert github.branches() == ["main"]


def test_a_personal_token_cannot_sign(github, connect, repo):
    forge = connect(github.mint("maintainer"), pull_requests={"signed": True})
    with pytest.raises(ForgeRefused, match="not for personal tokens"):
        forge.publish("autodev/a", change(repo, forge.tip("main")), None)


@pytest.mark.parametrize(("allowed", "parents"), [(("merge", "squash", "rebase"), 1), (("rebase", "merge"), 2)])
def test_a_merge_takes_an_allowed_method_that_keeps_the_trailer(github, forge, repo, propose, allowed, parents):
    github.protect(merge_methods=allowed)
    number = propose()
    assert merge(forge, number) == MergeAnswer("merged", landed := forge.tip("main"))
    assert (repo.trailers(landed, "Autodev-Requirement"), len(repo.parents(landed))) == ({"slugify"}, parents)
    pull = forge.pull(number)
    assert pull.state == "merged"
    assert pull.landed == landed
    assert pull.closed_by_us is True


def test_a_configured_method_that_is_not_allowed_names_those_that_are(github, connect, propose):
    github.settings.merge_methods = ("squash",)
    with pytest.raises(ForgeRefused, match=r"merge_method .* one of: squash"):
        merge(connect(pull_requests={"merge_method": "rebase"}), propose())


def test_a_push_or_a_new_rule_just_before_the_merge_stops_it(github, forge, propose):
    number = propose()
    github.before("PUT .*/merge", lambda _: github.push(number, {"late.py": ""}))
    assert merge(forge, number).state == "later"
    github.before("PUT .*/merge", lambda _: github.protect(reviews=1))
    answer = merge(forge, number)
    assert answer.state == "later"
    assert not github.pull(number).merged
    assert "review" in answer.reason


def test_a_merge_whose_answer_was_lost_is_found_and_not_sent_again(github, forge, propose):
    github.drop("PUT .*/merge", after=True)
    assert merge(forge, propose()) == MergeAnswer("merged", github.tip())
    assert len(github.writes("PUT")) == 1


def test_a_merge_queue_is_joined_once(github, forge, propose):
    github.protect(queue=True)
    number = propose()
    assert merge(forge, number) == merge(forge, number) == MergeAnswer("queued")
    assert [request.json["sha"] for request in github.writes("PUT")] == [github.pull(number).head]
    github.run_queue()
    assert forge.pull(number).landed == github.tip()


def test_a_push_just_before_joining_the_queue_stops_it(github, forge, propose):
    github.protect(queue=True)
    number = propose()
    github.before("PUT .*/merge-async", lambda _: github.push(number, {"late.py": ""}))
    assert merge(forge, number).state == "later"
    assert forge.pull(number).queued is False


@pytest.mark.parametrize("fork", [False, True])
def test_a_pull_request_that_is_based_on_ours_stays_open_on_the_new_base(github, forge, propose, fork):
    number = propose()
    stacked = github.open_pull("Use slugify", {"use.py": "x"}, base="autodev/slugify", fork=fork)
    merge(forge, number)
    forge.delete_branch("autodev/slugify", github.pull(number).head)
    assert stacked.state == "open"
    assert stacked.base == "main"
    assert "autodev/slugify" not in github.branches()


@pytest.mark.parametrize("why", ["ours was not merged", "it is a backport", "it cannot be retargeted"])
def test_a_branch_stays_while_a_persons_pull_request_needs_it(github, forge, propose, why):
    number = propose()
    github.commit({"old": "x"}, branch="release")
    if why == "it is a backport":
        theirs = github.open_pull("Backport", None, branch="autodev/slugify", base="release")
    else:
        theirs = github.open_pull("Use slugify", {"use.py": "x"}, base="autodev/slugify")
    if why == "it cannot be retargeted":
        github.open_pull("The same, onto main", None, branch=theirs.branch)
    forge.close_pull(number) if why == "ours was not merged" else merge(forge, number)
    forge.delete_branch("autodev/slugify", github.pull(number).head)
    assert theirs.state == "open"
    assert "autodev/slugify" in github.branches()
