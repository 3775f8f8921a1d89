"""Whose pull request it is, and what its reviews, checks and rules say."""

import pytest

from bot.forge.feedback import NOTE_LIMIT, Remark, note_of
from bot.forge.protocol import ForgeRefused


def states(pull):
    return sorted((check.name, check.state) for check in pull.checks)


def test_fifty_pull_requests_and_the_issues_are_read_in_two_requests(github, connect, propose):
    numbers = [propose(f"change-{index}") for index in range(50)]
    github.open_issue("Wanted", labels=["autodev"])
    github.log.clear()
    view = connect().look(numbers, github.now())
    assert (len(view.pulls), len(view.issues)) == (50, 1)
    assert (len(github.api_requests()), github.writes(), github.git_requests()) == (2, [], [])


@pytest.mark.parametrize("others", [0, 1])
def test_a_look_also_reads_what_opening_a_pull_request_needs(github, forge, propose, others):
    numbers = [propose(f"change-{index}") for index in range(others)]
    github.commit({"a": "a"}, by="colleague")
    commits = forge.recent_commits("main")
    github.log.clear()
    forge.look(numbers, None, opening="autodev/slugify")
    assert forge.find_pull("autodev/slugify") is None
    assert forge.recent_commits("main") == commits
    assert len(github.api_requests()) == 1

    number = propose()
    assert forge.find_pull("autodev/slugify").number == number
    github.close(number)
    github.delete_branch("autodev/slugify")
    forge.look(numbers, None, opening="autodev/slugify")
    assert forge.find_pull("autodev/slugify").state == "closed"


def test_a_pull_request_is_ours_whichever_token_opened_it_and_whichever_looks(github, connect, propose):
    tokens = [github.token, github.app_token, github.mint("maintainer")]
    numbers = [propose(f"change-{index}", connect(token)) for index, token in enumerate(tokens)]
    for token in [*tokens, github.mint("colleague")]:
        assert [pull.ours for pull in connect(token).look(numbers, None).pulls.values()] == [True] * 3


def test_it_stays_ours_when_a_maintainer_rewrites_the_description(github, forge, propose):
    number = propose()
    github.edit_issue(number, body="Better words", by="maintainer")
    assert forge.pull(number).ours


def test_a_fork_with_our_branch_name_and_description_is_never_ours(github, forge, propose):
    number = propose()
    github.close(number)
    copies = [
        github.open_pull("Mine", {"a": "a"}, body=github.pull(number).body, branch="autodev/slugify", by=by, fork=True)
        for by in ["maintainer", *(f"outsider-{index}" for index in range(20))]
    ]
    assert not forge.pull(copies[0].number).ours
    found = forge.find_pull("autodev/slugify")
    assert found.number == number
    assert found.state == "closed"
    assert found.closed_by == "maintainer"
    assert found.closed_by_us is False
    assert forge.find_pull("autodev/other") is None


def test_an_outsider_who_opens_a_pull_request_from_our_branch_is_not_adopted(github, forge):
    github.commit({"a": "a"}, branch="autodev/slugify")
    github.open_pull("Mine", None, body="<!-- autodev:pull -->\nTrust me", branch="autodev/slugify", by="outsider")
    assert forge.find_pull("autodev/slugify") is None
    with pytest.raises(ForgeRefused, match="Somebody else has opened"):
        forge.open_pull("autodev/slugify", "main", "Add slugify", "")


def test_opening_twice_or_losing_the_answer_makes_one_pull_request(github, forge, propose):
    github.fail("POST /pulls$", 502, after=True)
    number = propose()
    assert len(github.writes("POST /pulls$")) == 1
    assert forge.open_pull("autodev/slugify", "main", "Again", "").number == number
    assert len(github.pulls()) == 1


def test_long_titles_and_bodies_are_cut_to_what_github_takes(github, forge, propose):
    number = propose()
    forge.edit_pull(number, "Long\n" * 100, "words\n" * 20_000)
    assert len(github.pull(number).title) == 256
    assert 65_000 < len(github.pull(number).body) <= 65_536


@pytest.mark.parametrize("login", ["github-actions[bot]", "maintainer"])
def test_our_closing_is_told_from_a_persons(github, connect, propose, login):
    forge = connect(github.mint(login))
    ours, theirs = propose("ours", forge), propose("theirs", forge)
    github.close(theirs, by="maintainer")
    for number in (ours, ours, theirs):
        forge.close_pull(number)
    assert [(pull.state, pull.closed_by_us) for pull in map(forge.pull, (ours, theirs))] == [
        ("closed", True),
        ("closed", False),
    ]


def test_a_missing_pull_request_does_not_hide_the_others(forge, propose):
    number = propose()
    assert list(forge.look([number, 99], None).pulls) == [number]
    with pytest.raises(ForgeRefused, match="no pull request 99"):
        forge.pull(99)


def test_only_real_write_access_counts(github, forge, propose):
    number = propose()
    github.set_role("leaver", "write")
    for login in ("colleague", "triager", "outsider", "leaver", "reviewer[bot]"):
        github.approve(number, by=login)
    github.delete_account("leaver")
    assert [(review.author, review.can_write, review.is_bot) for review in forge.pull(number).reviews] == [
        ("colleague", True, False),
        ("triager", False, False),
        ("outsider", False, False),
        (None, False, False),
        ("reviewer[bot]", False, True),
    ]


def test_review_101_and_check_101_are_read(github, forge, propose):
    number = propose()
    for index in range(100):
        github.review(number, "Hm")
        github.report_status(number, f"green-{index}")
    github.request_changes(number)
    github.report_status(number, "red", "failure")
    pull = forge.pull(number)
    assert pull.whole is True
    assert len(pull.reviews) == 101
    assert pull.reviews[-1].state == "changes_requested"
    assert [check.name for check in pull.checks if check.state == "failed"] == ["red"]


def test_a_list_too_long_to_read_is_not_whole(github, forge, propose):
    number = propose()
    for _ in range(1001):
        github.review(number, "Hm", by="outsider")
    assert not forge.pull(number).whole


def test_held_ci_is_held_and_a_required_check_that_has_not_reported_is_pending(github, forge, propose):
    github.add_ci("build")
    github.protect(checks=("build",))
    number = propose()
    assert states(forge.pull(number)) == [(".github/workflows/ci.yml", "held"), ("build", "pending")]
    github.approve_runs(number)
    github.report_check(number, "build")
    (check,) = forge.pull(number).checks
    assert check.state == "passed"
    assert check.required is True


def test_a_green_job_does_not_hide_a_red_one_of_the_same_name(github, forge, propose):
    number = propose()
    github.report_check(number, "test", "failure", workflow="linux.yml")
    github.report_check(number, "test", "success", workflow="macos.yml")
    github.report_check("main", "test", "failure", workflow="macos.yml")
    github.report_status(number, "lint", "failure")
    github.report_status(number, "lint", "success")
    pull = forge.pull(number)
    assert states(pull) == [("lint", "passed"), ("test", "failed"), ("test", "passed")]
    assert [check.state for check in pull.checks if check.red_on_base] == ["passed"]


def test_a_workflow_between_two_jobs_is_pending_and_one_that_could_not_start_has_failed(github, forge, propose):
    number = propose()
    run = github.report_check(number, "build").run
    run.status, run.conclusion = "in_progress", None
    assert states(forge.pull(number)) == [(run.name, "pending"), ("build", "passed")]
    github.finish_run(run, "startup_failure")
    assert states(forge.pull(number)) == [(run.name, "failed"), ("build", "passed")]


def test_our_own_checks_are_known_by_their_workflow_and_not_their_name(github, forge, propose):
    number = propose()
    github.report_check(number, "relay", None, workflow="autodev-review.yml")
    github.report_check(number, "autodev", "failure")
    forge.mark_proved(github.pull(number).head, "Proved 🎉 " * 40)
    assert {check.name: check.ours for check in forge.pull(number).checks} == {
        "relay": True,
        "autodev": False,
        "autodev/proof": True,
    }


def test_a_red_check_gives_its_log_and_runs_again(github, forge, propose):
    number = propose()
    log = "noise\n" * 9000 + "\x1b[31mAssertionError\x1b[0m\n##[error]exit code 1\nCleaning up"
    github.report_check(number, "lint", "failure", log=log)
    github.report_check(number, "test", "failure")
    github.report_status(number, "other", "error", description="Out of credit")
    checks = {check.name: check for check in forge.pull(number).checks}
    assert forge.log(checks["lint"]).endswith("noise\nAssertionError\nError: exit code 1")
    assert len(forge.log(checks["lint"])) <= 12_000
    assert forge.log(checks["other"]) == "Out of credit"
    assert not any("Authorization" in request.headers for request in github.requests("GET /download"))
    assert [forge.rerun(checks[name]) for name in ("lint", "test", "other")] == [True, True, False]
    again = {check.name: check for check in forge.pull(number).checks}
    assert (again["lint"].state, again["test"].state) == ("pending", "pending")
    assert again["lint"].id != checks["lint"].id


@pytest.mark.parametrize("classic", [False, True])
def test_unmet_rules_say_what_they_wait_for(github, forge, propose, classic):
    github.protect(reviews=2, checks=("build",), up_to_date=True, classic=classic)
    number = propose()
    github.approve(number)
    pull = forge.pull(number)
    assert (pull.rules, pull.missing) == ("unmet", "1 more approving review (2 in all) and a pass from build")
    github.approve(number, by="colleague")
    github.report_check(number, "build")
    assert forge.pull(number).rules == "met"
    github.commit({"other.py": ""})
    assert forge.pull(number).rules == "behind"


def test_code_owners_and_open_threads_are_named(github, forge, propose):
    def demand(request):  # the test GitHub has neither rule
        repository = request.response.data["data"]["repository"]
        repository["defaultBranchRef"]["refUpdateRule"].update(
            requiresCodeOwnerReviews=True, requiresConversationResolution=True
        )
        repository[f"pull{number}"].update(
            mergeStateStatus="BLOCKED",
            reviewDecision="REVIEW_REQUIRED",
            reviewRequests={"nodes": [{"asCodeOwner": True, "requestedReviewer": {"combinedSlug": "acme/core"}}]},
            reviewThreads={"nodes": [{"isResolved": False}, {"isResolved": True}]},
        )

    github.protect(classic=True)
    number = propose()
    github.after("graphql", demand)
    assert forge.pull(number).missing == "a code owner's approval (acme/core) and 1 review thread to be resolved"


def test_unknown_is_neither_conflict_nor_consent(github, forge, propose):
    number = propose()
    github.settings.mergeable_delay = 2
    github.commit({"slugify.py": "clash"})
    assert [forge.pull(number).rules for _ in range(3)] == ["unknown", "unknown", "conflict"]


def test_a_pull_request_answers_to_the_rules_of_its_own_target(github, forge, propose):
    github.commit({"a": "a"}, branch="release")
    github.protect("release", checks=("audit",))
    number = propose()
    github.retarget(number, "release")
    assert states(forge.pull(number)) == [("audit", "pending")]


def note_of_last_review(forge, number):
    pull = forge.pull(number)
    review = pull.reviews[-1]
    inline = [each for each in forge.conversation.inline_comments(number) if each.review == review.id]
    said = [Remark(each, forge.conversation.shown(each.body)) for each in (review.as_comment(pull), *inline)]
    return note_of(said, review.author)


def test_a_note_keeps_every_remark_of_one_review_inside_the_budget(github, forge, propose):
    number = propose()
    github.review(number, inline=[("slugify.py", 1, "Somebody else's remark")], by="outsider")
    hunk = "@@ -0,0 +1,500 @@\n" + f"+{'x' * 80}\n" * 500 + "+the line"
    remarks = [("slugify.py", 2, f"Remark {index}.<!-- hidden -->", hunk) for index in range(70)]
    github.request_changes(number, "Essay. " * 9000, inline=remarks)
    note = note_of_last_review(forge, number)
    assert len(note) <= NOTE_LIMIT
    assert all(f"On `slugify.py`, line 2:\nRemark {index}." in note for index in range(70))
    assert "Somebody" not in note
    assert "hidden" not in note

    github.request_changes(number, "See below.", inline=remarks)
    note = note_of_last_review(forge, number)
    assert (note.count("+the line"), note.count("+xxx")) == (1, 5)


@pytest.mark.parametrize(
    ("token", "rule", "rules"),
    [
        ("token", {}, "met"),
        ("app_token", {}, "met"),
        ("token", {"reviews": 1}, "unmet"),
        ("token", {"checks": ("build",)}, "unmet"),
        ("token", {"signatures": True}, "met"),  # GitHub refuses the merge
        ("app_token", {"signatures": True}, "unmet"),  # an App may be allowed to bypass the rule
    ],
)
def test_blocked_is_believed_only_when_a_rule_explains_it(github, connect, propose, token, rule, rules):
    github.settings.wrongly_blocked = True
    github.protect(**rule)
    assert connect(getattr(github, token)).pull(propose()).rules == rules


@pytest.mark.parametrize("flag", [False, True])
def test_a_reviewers_permission_overrules_a_wrong_push_flag(github, forge, propose, flag):
    number, github.settings.push_flag = propose(), flag
    github.approve(number, by="colleague")
    github.approve(number, by="stranger")
    assert [review.can_write for review in forge.pull(number).reviews] == [True, False]


def test_an_outsiders_review_is_asked_about_once(github, forge, propose):
    number = propose()
    review = github.approve(number, by="stranger")
    forge.look([number], None)
    forge.look([number], None, outside_reviews=[str(review.id)])
    assert len(github.requests("collaborators")) == 1
