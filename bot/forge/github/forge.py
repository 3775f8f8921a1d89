"""The forge protocol, on GitHub."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.config.model import Config
from bot.forge.github import merging
from bot.forge.github.accounts import ACTIONS, Accounts, is_bot, login_of, marked
from bot.forge.github.address import Address
from bot.forge.github.api import Api, Json, document, explain
from bot.forge.github.branches import Branches
from bot.forge.github.checks import ANNOTATIONS_CHECK, PROOF_STATUS, log_of
from bot.forge.github.conversation import GitHubConversation
from bot.forge.github.inspection import Inspection, inspect
from bot.forge.github.jobs import TICK_WORKFLOW, GitHubJobs, dispatch, recent_runs
from bot.forge.github.pulls import CLOSED_MARK
from bot.forge.github.reader import Reader
from bot.forge.markup import BODY_LIMIT, TITLE_LIMIT, fit
from bot.forge.protocol import Forge, ForgeRefused, ForgeUnavailable, MergeAnswer
from bot.forge.reviews import outcome_of
from bot.forge.snapshot import Annotation, Check, Commit, Pull, Review, View
from bot.git.remote import Remote
from bot.git.repository import Repository

_MAX_ANNOTATIONS = 50  # in one request
_STATUS_LIMIT = 140  # characters in a commit status


class GitHubForge(Forge):
    def __init__(
        self,
        address: Address,
        token: Callable[[], str],
        remote: Remote,
        repo: Repository,
        config: Config,
        before_write: Callable[[], None] = lambda: None,
    ) -> None:
        self.address = address
        self.config = config  # may be replaced once the default branch's own has been read
        self._api = Api(address, token, before_write)
        self._accounts = Accounts(self._api)
        self._reader = Reader(self._api, self._accounts)
        self._branches = Branches(self._api, remote, repo, before_write)
        self._rerunning: set[int] = set()
        self.conversation = self._conversation = GitHubConversation(self._api, self._accounts)
        self.jobs = GitHubJobs(self._api, self._branches)

    def default_branch(self) -> str:
        return self._branches.default()

    def tip(self, branch: str) -> str | None:
        return self._branches.tip(branch)

    def fetch(self, *commits: str) -> None:
        self._branches.fetch(*commits)

    def publish(self, branch: str, commit: str, expected: str | None, *, rewrite: bool = False) -> str:
        return self._branches.publish(
            branch, commit, expected, signed=self.config.pull_requests.signed, rewrite=rewrite
        )

    def delete_branch(self, branch: str, expected: str) -> None:
        self._branches.delete(branch, expected)

    def look(
        self,
        pulls: Collection[int],
        comments_since: float | None,
        outside_reviews: Collection[str] = (),
        opening: str | None = None,
    ) -> View:
        self._accounts.forget_rights()
        self._rerunning.clear()
        self._conversation.forget_lists()
        found, issues = self._reader.look(pulls, [self.config.issues.label, *self.config.issues.graphs], opening)
        for issue in issues:
            if not issue.has_comments:
                self._conversation.note_no_comments(issue.number)
        comments = [] if comments_since is None else self._conversation.since(comments_since)
        checked = {number: self._with_rights(pull, skip=outside_reviews) for number, pull in found.items()}
        return View(checked, tuple(issues), tuple(comments))

    def pull(self, number: int) -> Pull:
        if pull := self._reader.look([number])[0].get(number):
            return self._with_rights(pull, approvals=True)
        raise ForgeRefused(f"{self.address.slug} has no pull request {number}.")

    def find_pull(self, branch: str) -> Pull | None:
        return self._reader.find(branch)

    def persons_pull(self, branch: str, usual_target: str) -> int:
        if listed := self._api.get("pulls", head=f"{self.address.owner}:{branch}", state="open").data:
            return int(listed[0]["number"])
        raise ForgeRefused(f"{branch} has no open pull request. Open one first.")

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": target, **_description(title, body)}
        try:
            reply = self._api.write("POST", "pulls", fields, expect=(422,))
        except ForgeUnavailable:
            if pull := self._open_pull(branch):
                return pull
            raise
        if reply.ok:
            made = reply.data
            self._conversation.note_no_comments(made["number"])
            pull = Pull(made["number"], made["html_url"], "open", True, branch, made["head"]["sha"], target)
            asked = made.get("requested_reviewers") or made.get("requested_teams")  # as code owners
            return replace(pull, title=made["title"], body=body, awaits_review=bool(asked))
        if "already exists" not in reply.message:
            raise ForgeRefused(explain(self.address, "POST", "pulls", reply.status, reply.message))
        if pull := self._open_pull(branch):
            return pull
        raise ForgeRefused(
            f"Somebody else has opened a pull request from {branch}. Close it, and autodev opens its own."
        )

    def edit_pull(self, number: int, title: str | None, body: str | None) -> None:
        self._api.write("PATCH", f"pulls/{number}", _description(title, body))

    def close_pull(self, number: int) -> None:
        fields = {"state": "closed"}
        if not is_bot(self._accounts.viewer):
            current = self._api.get(f"pulls/{number}").data
            if current["state"] == "closed":
                return
            fields["body"] = fit(current["body"] or "", BODY_LIMIT - len(CLOSED_MARK)) + CLOSED_MARK
        self._api.write("PATCH", f"pulls/{number}", fields, expect=(422,))  # it has been merged meanwhile

    def reopen_pull(self, number: int) -> None:
        fields = {"state": "open"}
        if not is_bot(self._accounts.viewer):
            fields["body"] = (self._api.get(f"pulls/{number}").data["body"] or "").replace(CLOSED_MARK, "")
        self._api.write("PATCH", f"pulls/{number}", fields)

    def merge(self, pull: Pull, base: str, title: str, message: str) -> MergeAnswer:
        """GitHub cannot pin the target, so `base` is the caller's to check before and after."""
        if pull.has_queue:
            return MergeAnswer("queued") if pull.queued else merging.enqueue(self._api, pull)
        method = merging.method_for(self._reader.base(pull.target), self.config.pull_requests.merge_method)
        fields = {"merge_method": method, "commit_title": title, "commit_message": message}
        try:
            return merging.merge_now(self._api, pull, fields)
        except ForgeUnavailable:
            now = self.pull(pull.number)
            if now.state == "merged" and now.head == pull.head:
                return MergeAnswer("merged", now.landed)
            raise

    def merges_by_rebase(self, target: str) -> bool:
        return merging.method_for(self._reader.base(target), self.config.pull_requests.merge_method) == "rebase"

    def dequeue(self, pull: Pull) -> None:
        self._api.mutate(document("dequeue"), id=self._api.get(f"pulls/{pull.number}").data["node_id"])

    def request_review(self, number: int, reviewers: Collection[str]) -> None:
        people = [name for name in reviewers if "/" not in name and name.lower() != self._accounts.viewer.lower()]
        teams = [name.partition("/")[2] for name in reviewers if "/" in name]
        if people or teams:
            fields = {"reviewers": people, "team_reviewers": teams}
            self._api.write("POST", f"pulls/{number}/requested_reviewers", fields)

    def recent_commits(self, branch: str, path: str = "") -> list[Commit]:
        return self._reader.recent_commits(branch, path)

    def mark_proved(self, commit: str, description: str) -> None:
        # GitHub refuses a description with a character beyond the basic plane, such as most emoji.
        text = fit("".join(char for char in " ".join(description.split()) if char <= "\uffff"), _STATUS_LIMIT)
        self._api.write(
            "POST", f"statuses/{commit}", {"state": "success", "context": PROOF_STATUS, "description": text}
        )

    def annotate(self, commit: str, title: str, summary: str, lines: Sequence[Annotation]) -> None:
        marks = [
            {"path": path, "start_line": line, "end_line": end, "annotation_level": "warning", "message": message}
            for path, line, end, message in lines[:_MAX_ANNOTATIONS]
        ]
        output = {"title": fit(title, TITLE_LIMIT - 1), "summary": fit(summary, BODY_LIMIT // 4), "annotations": marks}
        fields = {"name": ANNOTATIONS_CHECK, "head_sha": commit, "conclusion": "neutral", "output": output}
        # Only an App with `checks: write` may. The description lists the same lines.
        self._api.write("POST", "check-runs", fields, expect=(403, 404, 422))

    def rerun(self, check: Check) -> bool:
        """Only jobs of Actions: another App's check can be asked for again by that App alone."""
        if check.run is None:
            return False
        if check.run not in self._rerunning:  # one request reruns all of a workflow's failed jobs
            if not self._api.write("POST", f"actions/runs/{check.run}/rerun-failed-jobs", expect=(403, 404, 409)).ok:
                return False
            self._rerunning.add(check.run)
            self._watch(check.run)
        return True

    def _watch(self, run: int) -> None:
        """Starts a job that wakes a tick when a rerun ends. Under the default token its end may send no event."""
        if self._accounts.viewer == ACTIONS:
            # An older workflow file has no such input. Then the schedule wakes the tick, as the status comment says.
            with suppress(ForgeRefused, ForgeUnavailable):
                dispatch(self._api, TICK_WORKFLOW, self.default_branch(), watch=str(run))

    def log(self, check: Check) -> str:
        return log_of(self._api, check)

    def run_workflow(self, name: str, branch: str, commit: str) -> None:
        ours = ("workflow_dispatch", branch, self._accounts.viewer)
        runs = recent_runs(self._api, name)
        last = next((run for run in runs if (run["event"], run["head_branch"], login_of(run["actor"])) == ours), None)
        if not (last and self._branches.contains(last["head_sha"], commit)):
            dispatch(self._api, name, branch)

    def inspect(self, state_branch: str = "autodev-state") -> Inspection:
        return inspect(self._api, self._accounts, self._reader, [state_branch])

    def _with_rights(self, pull: Pull, skip: Collection[str] = (), *, approvals: bool = False) -> Pull:
        """Asks for a reviewer's permission wherever a wrong `authorCanPushToRepository` would matter.

        That is for a verdict that would not count and, just before a merge, for an approval that would.
        """

        def checked(review: Review) -> Review:
            doubted = approvals if review.can_write else review.id not in skip
            if not (doubted and pull.state == "open" and outcome_of(review)):
                return review
            allowed = self._accounts.write_permission(review.author)
            return review if allowed is None else replace(review, can_write=allowed)

        return replace(pull, reviews=tuple(map(checked, pull.reviews)))

    def _open_pull(self, branch: str) -> Pull | None:
        pull = self.find_pull(branch)
        return pull if pull and pull.state == "open" else None


def _description(title: str | None, body: str | None) -> Json:
    fields = {"title": title and fit(" ".join(title.split()), TITLE_LIMIT), "body": body and marked("pull", body)}
    return {name: value for name, value in fields.items() if value is not None}
