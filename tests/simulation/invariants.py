"""What must hold whatever happens. It is judged from GitHub's side and the tests' own log, not by the bot's code."""

import json
import re
from collections import Counter

from tests.rigs.github.repository import FOLDER
from tests.simulation.sample import passing_line

REPORT = "moved during the merge"
FAIR_BLOCKS = ("max_failures", "dead_leases", "red_base", "landed_red", "step_budget", "budget")


class Broken(AssertionError):
    """Its first word names the invariant."""


class Invariants:
    def __init__(self, github, test_log, people):
        self.github, self.git, self.test_log, self.people = github, github.world.git, test_log, people
        self.delivered = set()  # (run, step)
        self.owed_reports = []
        self.merged = []  # by the bot

    def on_read(self, job, request):
        """GitHub cannot pin reviews or the base in a merge call, so a job answers for what it last read."""
        if request.line == "git refs" and f"refs/heads/{self.github.default_branch}\n".encode() in request.body:
            job.seen["base"] = self.github.tip()
        for number in re.findall(rb"pullRequest\(number: (\d+)\)", request.body):
            job.seen[int(number)] = self._is_approved(self.github.pull(int(number)))

    def on_merge(self, job, pull):
        self.merged.append(pull)
        if job.seen.get(pull.number) != pull.head:
            raise Broken(f"approval: #{pull.number} was merged with no standing approval of that change")
        meant = self.git.merge(job.seen["base"], pull.head)
        if meant and (strays := self._changes(job.seen["base"], meant) - self.people.paths_shown(pull)):
            raise Broken(f"unreviewed: #{pull.number} also brought in {', '.join(sorted(strays))}")
        if not self._is_proved(meant):
            raise Broken(f"proof: #{pull.number} was merged with no passing run of the tree that was to land")
        if not self._is_proved(self.git.commit(pull.merge_commit).tree):
            self.owed_reports.append(pull)

    def on_model_call(self, run, step):
        if (run, step) in self.delivered:
            raise Broken(f"paid-twice: {step} of {run} was delivered already")

    def runs(self):
        """Each run's summary on the state branch."""
        tip = self.github.tip("autodev-state")
        shelves = tip and self.git.entry(tip, "runs")
        files = self.git.walk(shelves[1]) if shelves else ()
        return [json.loads(self.git.read(sha)[1]) for path, _, sha in files if path.endswith("/summary.json")]

    def at_rest(self):
        self._no_duplicates()
        self._no_commit_lost()
        for pull in self.owed_reports:
            if not any(REPORT in comment.body for comment in self.github.comments(pull)):
                raise Broken(f"report: the base moved under #{pull.number}, and nobody was told")
        runs = {run["id"]: run for run in self.runs()}
        for run in runs.values():
            if fault := self._is_stuck(run):
                raise Broken(f"stuck: {run['id']} {fault} ({run['status']} at {run['node']}: {run['reason']})")
        unfinished = sum(bool(run["node"]) for run in runs.values())
        if (missing := set(self.people.requirements) - runs.keys()) and unfinished < 5:
            raise Broken(f"stuck: {', '.join(sorted(missing))} never started")

    def _is_stuck(self, run):
        pull = run["facts"].get("pull") and self.github.pull(run["facts"]["pull"])
        if run["status"] == "running" or (run["status"] in ("blocked", "waiting") and not run["reason"]):
            return "is not at rest"
        if run["status"] == "blocked" and run["code"] not in FAIR_BLOCKS:
            return f"is blocked as {run['code']}, which nothing in a schedule calls for"
        if run["status"] == "done" and not (pull and pull.merged):
            return "is done, and was not merged"
        if run["status"] == "cancelled" and pull and pull.state == "open":
            return "left its pull request open"
        if run["status"] != "waiting" or run["paused"] or run["facts"].get("questions"):
            return None
        if not pull or pull.state != "open":
            return "waits with no open pull request"
        if "can't be rebased" in run["reason"]:  # GitHub's own limit, after a conflict; a person has to rebase it
            return None
        fresh = [review for review in pull.reviews if str(review.id) not in run["facts"].get("early", ())]
        return "is approved, and was not merged" if self._is_approved(pull, fresh) else None

    def _is_approved(self, pull, approvals=None):
        """The head, if a writer's last word approves it and no writer's asks for changes."""
        last = {review.author.login: review for review in pull.reviews if review.author.can_write}
        standing = [review for review in last.values() if approvals is None or review in approvals]
        approved = {review.commit for review in standing if review.state == "APPROVED"}
        objected = any(review.state == "CHANGES_REQUESTED" for review in last.values())
        return pull.head if not objected and approved & self._same_change(pull.head) else None

    def _same_change(self, head):
        commit = self.git.commit(head)
        clean = len(commit.parents) == 2 and self.git.merge(*commit.parents) == commit.tree
        return {head} | (self._same_change(commit.parents[0]) if clean else set())

    def _changes(self, commit, tree):
        old, new = (
            {row for row in self.git.walk(each) if row[1] != FOLDER} for each in (self.git.commit(commit).tree, tree)
        )
        return {path for path, _, _ in old ^ new}

    def _is_proved(self, tree):
        return bool(tree) and passing_line(self.git, tree) in self.test_log.read_text().splitlines()

    def _no_duplicates(self):
        github = self.github
        made = [f"a pull request from {pull.branch}" for pull in github.pulls() if pull.branch != "autodev/+records"]
        made += ["the dashboard" for issue in github.issues() if issue.author.is_bot]
        made += [f"{each.body.splitlines()[0]} on #{each.on}" for each in github.comments() if each.author.is_bot]
        commit = self.git.commit(github.tip())
        while commit.parents:
            made += {f"a merge of {name}" for name in re.findall(r"Autodev-Requirement: (\S+)", commit.message)}
            commit = self.git.commit(commit.parents[0])
        rebased = github.settings.merge_methods == ("rebase",)  # then each commit of a change has the trailer
        for thing, count in Counter(made).items():
            if count > 1 and not (rebased and thing.startswith("a merge")):
                raise Broken(f"duplicate: {thing}, {count} times")

    def _no_commit_lost(self):
        for commit, pull in self.people.commits:
            heads = [pull.head, self.github.tip(pull.branch)] if pull else [self.github.tip()]
            if not any(head and self.git.is_ancestor(commit, head) for head in heads):
                raise Broken(f"lost-commit: {commit[:10]}, pushed to {pull.branch if pull else 'the base'}")
