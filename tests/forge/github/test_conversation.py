"""Issues, comments and the dashboard."""

import pytest


def test_an_issue_says_who_labelled_it_and_when_it_was_edited(github, forge):
    github.open_issue("Not for the bot", labels=["bug"])
    issue = github.open_issue("Wanted", "Please", by="outsider")
    github.label(issue, "autodev")
    github.label(issue, "bug", by="triager")
    (seen,) = forge.look([], None).issues
    assert (seen.author, seen.labelled_by, seen.edited_at) == ("outsider", "maintainer", None)
    for edit in ({"title": "Something else"}, {"body": "Something else"}):
        github.edit_issue(issue, **edit)
        before, (seen,) = seen.edited_at or seen.labelled_at, forge.look([], None).issues
        assert seen.edited_at > before


def test_issue_101_is_read(github, forge):
    for _ in range(101):
        github.open_issue("Wanted", labels=["autodev:swarm"])
    assert len({issue.number for issue in forge.look([], None).issues}) == 101


def test_only_a_persons_open_pull_request_covers_an_issue(github, forge, propose):
    issue = github.open_issue("Wanted", labels=["autodev"])
    closing = f"Fixes #{issue.number}"
    forge.edit_pull(propose(), "Ours", closing)
    github.close(github.open_pull("Abandoned", {"a": "a"}, body=closing))
    theirs = github.open_pull("Theirs", {"b": "b"}, body=closing, by="outsider", branch="autodev/slugify")
    assert forge.look([], None).issues[0].covered_by == forge.conversation.covered_by(issue.number) == (theirs.number,)
    forge.conversation.close_issue(issue.number)
    assert forge.look([], None).issues == ()


@pytest.mark.parametrize("login", ["github-actions[bot]", "autodev[bot]", "maintainer"])
def test_one_status_comment_is_edited_in_place_and_no_copy_hijacks_it(github, connect, login):
    issue, token = github.open_issue("Wanted"), github.mint(login)
    copy = github.comment(issue, "<!-- autodev:status -->\n/autodev cancel", by="outsider")
    first = connect(token).conversation.say(issue.number, "status", "Working")
    quote = github.comment(issue, f"> {github.comments(issue)[1].body}", by="maintainer")
    assert connect().conversation.say(issue.number, "status", "Done") == first
    assert [comment.body.split("\n")[1] for comment in github.comments(issue)] == ["/autodev cancel", "Done", "Working"]
    for forge in (connect(), connect(token)):
        assert [comment.id for comment in forge.look([], 0).comments] == [copy.id, quote.id]
        assert [comment.id for comment in forge.conversation.comments(issue.number)] == [copy.id, quote.id]


def test_saying_the_same_writes_nothing_and_a_deleted_comment_comes_back(github, forge):
    number = github.open_issue("Wanted").number
    first = forge.conversation.say(number, "reply 7 -->", "Paused")
    assert forge.conversation.say(number, "reply 7 -->", "Paused") == first
    assert len(github.writes()) == 1
    github.delete_comment(github.comments(number)[0])
    assert forge.conversation.say(number, "reply 7 -->", "Paused", first) == github.comments(number)[0].id != first


def test_editing_an_old_comment_does_not_make_it_new(github, forge):
    issue = github.open_issue("Wanted")
    old, new = github.comment(issue, "Hello"), github.comment(issue, "/autodev pause", by="other[bot]")
    github.edit_comment(old, "/autodev cancel")
    assert [(c.id, c.on, c.is_bot) for c in forge.look([], new.created).comments] == [(new.id, issue.number, True)]


def test_the_dashboard_is_found_again_after_a_crash_and_a_copy_is_not(github, connect):
    github.open_issue("autodev dashboard", "<!-- autodev:dashboard -->\nMine", by="outsider")
    github.drop("POST /issues$", after=True)
    number = connect().conversation.dashboard("One")
    assert connect(github.mint("maintainer")).conversation.dashboard("Two") == number
    assert connect().conversation.dashboard("Three", number) == number
    assert [issue.body.split("\n")[1] for issue in github.issues()] == ["Mine", "Three"]


def test_write_access_is_asked_of_github_at_each_look(github, forge):
    logins = ["maintainer", "colleague", "triager", "outsider", "other[bot]", None]
    assert [login for login in logins if forge.conversation.can_write(login)] == ["maintainer", "colleague"]
    github.set_role("colleague", "read")
    forge.look([], None)
    assert not forge.conversation.can_write("colleague")
    github.fail("GET /collaborators", 403)
    assert not forge.conversation.can_write("maintainer")
