"""Outages, limits and refusals, and what `doctor` can learn beforehand."""

import time

import pytest

from bot.forge.protocol import ForgeRefused, ForgeUnavailable


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


@pytest.fixture
def issue(github):
    return github.open_issue("Wanted").number


def test_retry_after_is_obeyed_and_the_comment_is_posted_once(github, forge, issue, pauses):
    github.fail("POST .*/comments", 403, "Slow down", headers={"Retry-After": "2"})
    forge.conversation.say(issue, "status", "Working")
    assert (pauses, len(github.comments(issue))) == ([2], 1)
    assert {request.headers["X-GitHub-Api-Version"] for request in github.api_requests()} == {"2022-11-28"}


def test_a_long_wait_is_left_to_a_later_tick(github, forge, issue, pauses):
    github.fail("GET", 429, headers={"Retry-After": "3600"})
    with pytest.raises(ForgeUnavailable, match="rate limit"):
        forge.conversation.comments(issue)
    for resource, read in (("core", lambda: forge.conversation.can_write("colleague")), ("graphql", forge.inspect)):
        github.exhaust(resource=resource)
        with pytest.raises(ForgeUnavailable, match="rate limit"):
            read()
        github.advance(61)
    assert pauses == []


@pytest.mark.parametrize("fault", ["fail", "drop"])
def test_a_write_is_never_sent_twice(github, forge, issue, fault):
    getattr(github, fault)("POST .*/comments")
    with pytest.raises(ForgeUnavailable):
        forge.conversation.say(issue, "status", "Working")
    getattr(github, fault)("POST .*/comments", after=True)
    assert forge.conversation.say(issue, "status", "Working") == github.comments(issue)[0].id
    assert (len(github.writes()), len(github.comments(issue))) == (2, 1)


def test_a_read_gets_one_more_try(github, forge):
    github.drop("graphql")
    assert forge.look([], None).issues == ()
    github.fail("graphql", 502, times=None)
    with pytest.raises(ForgeUnavailable):
        forge.look([], None)
    assert len(github.api_requests()) == 4


def test_an_expired_token_is_replaced_once_if_there_is_another(github, connect, issue):
    old = github.mint()
    github.expire(old)
    connect(iter([old, github.token]).__next__).conversation.close_issue(issue)
    assert [request.status for request in github.writes()] == [401, 200]
    with pytest.raises(ForgeUnavailable, match="did not accept the token"):
        connect(old).conversation.close_issue(issue)
    assert len(github.writes()) == 3


def test_a_refusal_is_not_retried_and_names_the_setting(github, connect, propose, issue):
    github.settings.actions_may_open_pulls = False
    with pytest.raises(ForgeRefused, match=r"Allow GitHub Actions to create .* at .*/settings/actions"):
        propose()
    with pytest.raises(ForgeRefused, match="`issues: write`"):
        connect(github.read_token).conversation.close_issue(issue)
    assert len(github.writes()) == 2


def test_checks_that_the_token_may_not_read_are_not_taken_for_none(github, connect, propose):
    github.settings.private = True
    number = propose()
    github.report_check(number, "build", "failure")
    token = github.mint(scopes={"contents": "write", "pull_requests": "write", "issues": "write"})
    with pytest.raises(ForgeRefused, match="checks"):
        connect(token).pull(number)


def test_nothing_is_written_when_the_state_cannot_be_claimed(github, connect, issue):
    def lost():
        raise ForgeUnavailable("another tick is ahead")

    with pytest.raises(ForgeUnavailable, match="another tick"):
        connect(before_write=lost).conversation.say(issue, "status", "Working")
    assert github.writes() == []


def test_inspection_tells_what_it_can_read_and_admits_the_rest(github, connect):
    github.protect(reviews=1, checks=("build",), linear=True)
    github.protect("autodev-*", pull_request=False, signatures=True)
    job, admin = connect().inspect(), connect(github.mint("maintainer")).inspect()
    assert (job.account, job.can_push, job.actions_may_open_pulls) == ("github-actions[bot]", None, None)
    assert admin.account == "maintainer"
    assert admin.can_push is True
    assert admin.actions_may_open_pulls is True
    assert (job.merge_methods, job.required_checks, job.required_approvals) == (("squash", "rebase"), ("build",), 1)
    assert "pull_request" in job.rules["main"] - job.rules["autodev-state"]
    assert "required_signatures" in job.rules["autodev-state"]
    assert not job.private
