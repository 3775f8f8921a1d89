"""What must hold whatever happens. It is judged from GitHub's side and the tests' own log, not by the bot's code."""

import json
import re
from collections import Counter
from itertools import combinations

from bot.engine.names import safe_name
from bot.journal.state_branch.layout import run_folder
from tests.rigs.github.repository import FOLDER
from tests.simulation.sample import passing_line

REPORT = re.compile("What landed has been proved since|Its tests FAIL")
FAIR_BLOCKS = ("max_failures", "dead_leases", "landed_red", "step_budget", "budget")


class Broken(AssertionError):
    """Its first word names the invariant."""


class Invariants:
    def __init__(self, github, test_log, people):
        self.github, self.git, self.test_log, self.people = github, github.world.git, test_log, people
        self.delivered = {}  # (run, step) -> the commit that its job's workflow came from
        self.owed_reports = []
        self.in_batches = 0  # merges that only their batch had a proof for
        self._batch_so_far = None  # the last of those, while the tree that it left has no proof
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
        in_batch = not self._is_proved(meant) and self._is_in_proved_batch(job, pull)
        if not (self._is_proved(meant) or in_batch or pull.number in self.people.told_to_merge):
            raise Broken(f"proof: #{pull.number} was merged with no passing run of the tree that was to land")
        self.in_batches += in_batch
        if self._batch_so_far and self._batch_so_far.merge_commit == job.seen["base"]:
            self.owed_reports.remove(self._batch_so_far)  # this merge answers for the one before it
        self._batch_so_far = None
        if not self._is_proved(self.git.commit(pull.merge_commit).tree):
            self.owed_reports.append(pull)
            self._batch_so_far = pull if in_batch else None

    def _is_in_proved_batch(self, job, pull):
        """Whether merging some of the other approved pull requests next would leave a proved tree."""
        others = [head for number, head in job.seen.items() if number not in ("base", pull.number) and head]
        for heads in (heads for size in range(len(others)) for heads in combinations(others, size + 1)):
            commit, identity = job.seen["base"], self.git.commit(pull.head).author
            for head in (pull.head, *heads):
                tree = commit and self.git.merge(commit, head)
                commit = tree and self.git.write_commit(tree, (commit, head), "Trial\n", identity, identity)
            if commit and self._is_proved(tree):
                return True
        return False

    def on_model_call(self, run, step):
        # The results of a job whose run was cancelled meanwhile are not taken.
        source = self.delivered.get((run, step))
        if source and self.is_vouched(run, source) and not any(each["type"] == "reopened" for each in self.events(run)):
            raise Broken(f"paid-twice: {step} of {run} was delivered already")

    def is_vouched(self, run, source):
        """Whether anything shows that a job's workflow came from the default branch. If not, the job counts as lost.

        Nothing does if its commit came just after the lease, and a force push has removed it since.
        """
        was_leased_on = any(event["type"] == "leased" and event.get("commit") == source for event in self.events(run))
        return was_leased_on or self.git.is_ancestor(source, self.github.tip())

    def events(self, run):
        """A run's journal, as saved."""
        journal = self.github.read(f"{run_folder(safe_name(run))}/events.jsonl", "autodev-state") or ""
        return [json.loads(line) for line in journal.splitlines()]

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
            if not any(REPORT.search(comment.body) for comment in self.github.comments(pull)):
                raise Broken(f"report: what #{pull.number} left was not proved, and nobody was told")
        runs = {run["id"]: run for run in self.runs()}
        for run in runs.values():
            if fault := self._is_stuck(run):
                raise Broken(f"stuck: {run['id']} {fault} ({run['status']} at {run['node']}: {run['reason']})")
        unfinished = sum(bool(run["node"]) for run in runs.values())
        if (
            (missing := set(self.people.requirements) - runs.keys())
            and unfinished < 5
            and not self.people.base_is_red()
        ):
            raise Broken(f"stuck: {', '.join(sorted(missing))} never started")

    def _is_stuck(self, run):
        pull = run["facts"].get("pull") and self.github.pull(run["facts"]["pull"])
        if run["status"] == "running" or (run["status"] in ("blocked", "waiting") and not run["reason"]):
            return "is not at rest"
        if run["code"] == "red_base":
            return None if run["paused"] or self.people.base_is_red() else "still waits for a base that is green"
        if run["status"] == "cancelled" and run["reason"].startswith("The entry was"):
            return "was cancelled by a slip in the backlog"
        if run["code"] == "needs_rebase" and any(on is pull for _, on in self.people.commits):
            return None  # a person's commit conflicts with a rewritten base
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
        if "is proved" in run["reason"] and self.people.base_is_red():  # in a batch that waits for the base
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
        made = [f"a pull request from {pull.branch}" for pull in github.pulls() if _is_made_once(pull)]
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
            if not any(head and self._holds(head, commit) for head in heads):
                raise Broken(f"lost-commit: {commit[:10]}, pushed to {pull.branch if pull else 'the base'}")

    def _holds(self, head, commit):
        """The commit or, since a branch is rebased off a rewritten base or for a rebase merge, a copy of it."""
        theirs = self.git.commit(commit)
        if self.git.is_ancestor(commit, head):
            return True
        paths = self._changes(theirs.parents[0], theirs.tree)
        return any(
            copy.parents and copy.author == theirs.author and self._changes(copy.parents[0], copy.tree) == paths
            for copy in map(self.git.commit, self.git.history(head))
        )


def _is_made_once(pull):
    """The records' pull request comes and goes, and a closed question is asked again when its run is reopened."""
    return "+" not in pull.branch or pull.state == "open"
