"""What people, and CI, do on GitHub. The rules that bind clients bind them too: a forbidden act raises Refusal."""

from functools import wraps
from pathlib import Path

from tests.rigs.github import actions, issues, merging, pulls, refs
from tests.rigs.github.access import ACTIONS, EVERYTHING, Token
from tests.rigs.github.model import Pull, Refusal
from tests.rigs.github.repository import EMPTY_TREE


def act(method):
    """Each act takes `pace` seconds, since GitHub's times are whole seconds and order matters."""

    @wraps(method)
    def locked(self, *args, **kwargs):
        with self.world.lock:
            self.world.skew += self.pace
            return method(self, *args, **kwargs)

    return locked


class People:
    """An issue or pull request is given as its record or its number; `files` maps paths to text, bytes or None."""

    pace = 1.0

    def _as(self, login):
        return Token(self.world.account(login), EVERYTHING)

    def _issue(self, issue):
        return self.world.issue(getattr(issue, "number", issue))

    def _commit_of(self, target):
        return self.world.resolve(target) if isinstance(target, str) else self._issue(target).head

    def _write(self, parent, files, message, by, signed=False):
        git = self.world.git
        tree = git.with_files(git.commit(parent).tree if parent else EMPTY_TREE, files)
        return self.world.commit(tree, [parent] if parent else [], message + "\n", self.world.account(by), signed)

    @act
    def commit(self, files, *, branch=None, message="Change files", by="maintainer", signed=False):
        """Put a commit on a branch, the default one unless named, whatever its rules say."""
        branch = branch or self.world.default_branch
        parent = self.world.tip(branch) or self.world.tip(self.world.default_branch)
        commit = self._write(parent, files, message, by, signed)
        refs.move(self.world, self._as(by), f"refs/heads/{branch}", commit)
        return commit

    @act
    def force_push(self, commit, *, by="maintainer"):
        """Put the default branch back on an earlier commit."""
        refs.move(self.world, self._as(by), f"refs/heads/{self.world.default_branch}", commit)

    @act
    def push(self, pull, files, *, message="Change files", by="maintainer", force=False, signed=False):
        """Add a commit to a pull request; with `force`, replace its commits with that one."""
        pull = self._issue(pull)
        if not self._as(by).can_push and self.world.account(by) is not pull.fork:
            raise Refusal(403, f"Permission to {self.world.full_name}.git denied to {by}.")
        head = pull.head if pull.fork else self.world.tip(pull.branch) or pull.head
        commit = self._write(self.world.tip(pull.base) if force else head, files, message, by, signed)
        merging.move_head(self.world, self._as(by), pull, commit)
        return commit

    @act
    def delete_branch(self, branch, *, by="maintainer"):
        refs.move(self.world, self._as(by), f"refs/heads/{branch}", None)

    @act
    def open_pull(self, title, files, *, body="", branch=None, base=None, by="colleague", fork=False, draft=False):
        """With no files, from `branch` as it is. Someone who cannot push opens it from a fork."""
        world, token = self.world, self._as(by)
        branch, base = branch or f"{by}/patch-{len(world.issues) + 1}", base or world.default_branch
        if fork or not (token.can_push or files is None):
            head = self._write(world.tip(base), files, title, by)
            return pulls.create(world, token, title, body, branch, base, draft, fork_head=head)
        if files:
            head = self._write(world.tip(branch) or world.tip(base), files, title, by)
            refs.move(world, token, f"refs/heads/{branch}", head)
        return pulls.create(world, token, title, body, branch, base, draft)

    @act
    def review(self, pull, body="", *, state="COMMENTED", inline=(), by="maintainer", commit=None):
        """`inline` holds (path, line, body) or (path, line, body, hunk); `commit` is the one being read."""
        return pulls.review(self.world, self._as(by), self._issue(pull), state, body, inline, commit)

    def approve(self, pull, body="", **details):
        return self.review(pull, body, state="APPROVED", **details)

    def request_changes(self, pull, body="Please change this.", **details):
        return self.review(pull, body, state="CHANGES_REQUESTED", **details)

    @act
    def reply(self, pull, to, body, *, by="maintainer"):
        """In the thread that the inline comment `to` began."""
        return pulls.reply(self.world, self._as(by), self._issue(pull), to.id, body).inline[0]

    def attach(self, data, media_type="image/png"):
        """Pastes a file, and gives the address that GitHub puts in the text."""
        address = f"{self.world.url}/user-attachments/assets/{self.world.new_id()}"
        self.world.attachments[address] = (data, media_type)
        return address

    @act
    def dismiss(self, review, *, by="maintainer"):
        pulls.dismiss(self.world, self.world.account(by), review)

    @act
    def request_review(self, pull, of, *, as_code_owner=False):
        """`of` is a login, or a team as org/team."""
        self._issue(pull).asked[of] = as_code_owner

    @act
    def resolve_threads(self, pull):
        for thread in pulls.threads(self._issue(pull)):
            thread.resolved = True

    @act
    def set_draft(self, pull, draft=True):
        self._issue(pull).draft = draft

    @act
    def retarget(self, pull, base):
        pulls.retarget(self.world, self._issue(pull), base)

    @act
    def update_branch(self, pull, *, resolution=None, by="maintainer"):
        """Merge the base in; `resolution` holds files changed by hand in that merge."""
        return merging.update_branch(self.world, self._as(by), self._issue(pull), resolution=resolution)

    @act
    def merge(self, pull, *, method=None, by="maintainer"):
        method = method or self.world.settings.merge_methods[0]
        return merging.merge(self.world, self._as(by), self._issue(pull), merge_method=method)

    @act
    def finish_merges(self):
        """Carry out the merge requests that `settings.hold_merges` kept pending."""
        for request in list(self.world.merge_requests.values()):
            if request.status == "pending":
                merging.carry_out(self.world, request)

    @act
    def run_queue(self, passes=True):
        """The merge queue's checks end: it merges its pull requests, or throws them out."""
        merging.run_queue(self.world, passes)

    @act
    def enqueue(self, pull, *, by="maintainer"):
        """The click on "Merge when ready"."""
        merging.enqueue(self.world, self._as(by), self._issue(pull), None)

    @act
    def dequeue(self, pull, *, by="maintainer"):
        merging.dequeue(self.world, self.world.account(by), self._issue(pull))

    @act
    def close(self, issue, *, reason=None, by="maintainer"):
        pulls.set_state(self.world, self._as(by), self._issue(issue), "closed", reason)

    @act
    def reopen(self, issue, *, by="maintainer"):
        pulls.set_state(self.world, self._as(by), self._issue(issue), "open")

    @act
    def open_issue(self, title, body="", *, labels=(), by="maintainer"):
        """The labels go on in the author's name, whoever that is, as an issue form's do."""
        issue = issues.create(self.world, self.world.account(by), title, body)
        issues.set_labels(self.world, issue.author, issue, labels)
        return issue

    @act
    def edit_issue(self, issue, *, title=None, body=None, by=None):
        issue = self._issue(issue)
        issues.edit(self.world, self.world.account(by) if by else issue.author, issue, title, body)

    @act
    def label(self, issue, *names, by="maintainer"):
        issues.relabel(self.world, self.world.account(by), self._issue(issue), add=names)

    @act
    def unlabel(self, issue, name, *, by="maintainer"):
        issues.relabel(self.world, self.world.account(by), self._issue(issue), remove=name)

    @act
    def comment(self, issue, body, *, by="maintainer"):
        return issues.comment(self.world, self.world.account(by), self._issue(issue), body)

    @act
    def edit_comment(self, comment, body, *, by=None):
        issues.edit_comment(self.world, self.world.account(by) if by else comment.author, comment, body)

    @act
    def delete_comment(self, comment, *, by="maintainer"):
        issues.delete_comment(self.world, self.world.account(by), comment)

    @act
    def report_check(self, target, name, conclusion="success", *, log="", workflow="ci.yml"):
        """An Actions job on a pull request's head, a branch or a commit ends; with None, it is running."""
        world, commit = self.world, self._commit_of(target)
        runs = [run for run in world.runs_on.get(commit, ()) if run.workflow == workflow]
        if not runs:
            pull = None if isinstance(target, str) else self._issue(target)
            event, branch = ("pull_request", pull.branch) if isinstance(pull, Pull) else ("push", world.default_branch)
            runs = [actions.start_run(world, workflow, event, commit, branch, world.account("maintainer"))]
        job = next((job for job in runs[-1].jobs if job.name == name), None) or actions.add_job(world, runs[-1], name)
        actions.set_job(world, job, conclusion, log)
        return job

    @act
    def report_status(self, target, context, state="success", *, description=None, url=None, by="other-ci[bot]"):
        account = self.world.account(by)
        return actions.post_status(self.world, account, self._commit_of(target), context, state, description, url)

    @act
    def approve_runs(self, pull):
        """The click that lets held CI start."""
        for run in self.world.runs_on.get(self._commit_of(pull), ()):
            if run.held:
                actions.release(self.world, run)

    @act
    def start_run(self, workflow, event="schedule"):
        """A running workflow run that no client dispatched, such as a scheduled tick."""
        world, branch = self.world, self.world.default_branch
        run = actions.start_run(world, workflow, event, world.tip(branch), branch, world.account(ACTIONS))
        run.status = "in_progress"
        return run

    @act
    def finish_run(self, run, conclusion="success"):
        actions.finish(self.world, run, conclusion)

    @act
    def upload_artifact(self, run, name, files):
        """`files` may be a folder. Its hidden files are left out, as upload-artifact does."""
        if isinstance(files, Path):
            found = {path.relative_to(files).as_posix(): path for path in files.rglob("*") if path.is_file()}
            files = {inner: path.read_bytes() for inner, path in found.items() if "/." not in f"/{inner}"}
        return actions.upload(self.world, run, name, files)
