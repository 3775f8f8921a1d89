"""The forge for a repository with no GitHub remote, or a plain folder."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from bot.forge.local.absent import LocalConversation, NoJobs
from bot.forge.local.records import Record, Records
from bot.forge.protocol import RECENT_COMMITS, BranchMoved, Forge, ForgeRefused, MergeAnswer
from bot.forge.snapshot import Annotation, Check, Commit, Pull, Review, View
from bot.forge.wording.description import without_markers
from bot.git.branches import Branches, InTheWay, Moved
from bot.git.isolated import EMAIL, NAME
from bot.git.repository import Repository

USUAL_DEFAULTS = ("main", "master", "trunk")


class LocalForge(Forge):
    def __init__(self, repo: Repository | None, folder: Path) -> None:
        self._repository = repo
        self._records = Records(folder)
        self._default: str | None = None
        self.conversation = LocalConversation(self.keep_comment)
        self.jobs = NoJobs()

    def default_branch(self) -> str:
        if self._repository and self._default is None:
            with self._locked():
                self._default = self._remote_head() or self._local_default()
        return self._default or ""

    def tip(self, branch: str) -> str | None:
        return self._branches.tip(branch) if self._repository else None

    def fetch(self, *commits: str) -> None:
        """Every commit is already here."""

    def look(
        self,
        pulls: Collection[int],
        comments_since: float | None,
        outside_reviews: Collection[str] = (),
        opening: str | None = None,
    ) -> View:
        with self._locked():
            return View({n: self._observe(self._records.load(n)) for n in pulls if self._records.path(n).exists()})

    def pull(self, number: int) -> Pull:
        with self._locked():
            return self._observe(self._records.load(number))

    def find_pull(self, branch: str) -> Pull | None:
        number = self._records.read("newest", {}).get(branch)
        return self.pull(number) if number else None

    def persons_pull(self, branch: str, usual_target: str) -> int:
        """Here every branch counts as a pull request."""
        return self.open_pull(branch, usual_target, branch, "").number

    def publish(self, branch: str, commit: str, expected: str | None, *, rewrite: bool = False) -> str:
        with self._locked():
            if self.tip(branch) == commit:
                return commit
            if expected and not rewrite and not self._repo.is_ancestor(expected, commit):
                raise BranchMoved(f"{branch} holds commits that {commit[:7]} lacks, so it was left as it is.")
            commit = self._signed(commit)
            try:
                self._branches.move(branch, commit, expected)
            except Moved as error:
                raise BranchMoved(str(error)) from error
            except InTheWay as error:
                raise ForgeRefused(str(error)) from error
        self.find_pull(branch)  # notes the new head, in case a person deletes the branch next
        return commit

    def delete_branch(self, branch: str, expected: str) -> None:
        if self._repository:
            self._branches.delete(branch, expected)

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        with self._locked():
            newest = self._records.read("newest", {})
            key = branch or f"? {title}"  # no branch's name looks like this
            if key in newest and (pull := self._observe(self._records.load(newest[key]))).state == "open":
                return pull
            head, base = self.tip(branch) or "", self.tip(target) or ""
            record = Record(max(newest.values(), default=0) + 1, branch, target, title, body, head, base)
            self._records.save(record)
            self._records.write("newest", {**newest, key: record.number})
            return self._observe(record)

    def edit_pull(self, number: int, title: str | None, body: str | None) -> None:
        with self._editing(number) as record:
            record.title, record.body = title or record.title, body or record.body

    def description(self, number: int) -> tuple[str, str]:
        """A pull request's title, and its page: the bot's replies, newest first, and then the description."""
        record = self._records.load(number)
        return record.title, "\n\n---\n\n".join([*reversed(record.comments.values()), without_markers(record.body)])

    def close_pull(self, number: int) -> None:
        with self._editing(number) as record:
            if record.state == "open":
                record.state, record.closed_by_us = "closed", True

    def reopen_pull(self, number: int) -> None:
        with self._editing(number) as record:
            if record.state == "closed":
                record.state, record.closed_by_us = "open", False

    def review(self, number: int, author: str, state: str, body: str = "") -> None:
        """A review of the branch as it is now, by someone who can write to it."""
        with self._editing(number) as record:
            if record.state != "open":
                raise ForgeRefused(f"Pull request {number} is already {record.state}.")
            review = {"author": author, "state": state, "commit": record.head, "body": body}
            record.reviews.append({"id": f"{number}.{len(record.reviews) + 1}", **review})

    def merge(self, pull: Pull, base: str, title: str, message: str) -> MergeAnswer:
        with self._editing(pull.number) as record:
            if record.state == "merged":
                return MergeAnswer("merged", record.landed)
            if record.state == "closed":
                return MergeAnswer("later", reason="The pull request is closed.")
            if record.head != pull.head:
                return MergeAnswer("later", reason=f"The branch {record.branch} has moved.")
            merge = self._repo.merge(base, pull.head)
            if merge.conflicts:
                return MergeAnswer("later", reason=f"It conflicts with {record.target}: {', '.join(merge.conflicts)}.")
            record.merging = self._signed(self._repo.commit(merge.tree, [base, pull.head], f"{title}\n\n{message}"))
            self._records.save(record)
            try:
                self._branches.move(record.target, record.merging, base)
            except (Moved, InTheWay) as error:
                return MergeAnswer("later", reason=str(error))
            record.state, record.landed, record.closed_by_us = "merged", record.merging, True
            return MergeAnswer("merged", record.landed)

    def merges_by_rebase(self, target: str) -> bool:
        return False

    def dequeue(self, pull: Pull) -> None:
        """There is no queue."""

    def request_review(self, number: int, reviewers: Collection[str]) -> None:
        """Whoever runs autodev here is the reviewer."""

    def recent_commits(self, branch: str, path: str = "") -> list[Commit]:
        if not (tip := self.tip(branch)):
            return []
        log = self._repo.git.text(
            "log", "-z", f"-{RECENT_COMMITS}", "--format=%an%n%B", tip, "--", *filter(None, [path])
        )
        entries = (entry.partition("\n") for entry in log.split("\0") if entry)
        return [Commit(message, None, is_bot=name.endswith("[bot]")) for name, _, message in entries]

    def keep_comment(self, number: int, key: str, text: str) -> None:
        with self._editing(number) as record:
            record.comments[key] = text

    def mark_proved(self, commit: str, description: str) -> None:
        """There is no page to show it on."""

    def annotate(self, commit: str, title: str, summary: str, lines: Sequence[Annotation]) -> None:
        """There is no page to show them on."""

    def rerun(self, check: Check) -> bool:
        return False

    def log(self, check: Check) -> str:
        return ""

    def run_workflow(self, name: str, branch: str, commit: str) -> None:
        """Workflows run on GitHub alone."""

    @property
    def _repo(self) -> Repository:
        if not self._repository:
            raise ForgeRefused("This step needs a git repository. Run it inside one.")
        return self._repository

    @property
    def _branches(self) -> Branches:
        return Branches(self._repo, self._records.path("moving"))

    def _signed(self, commit: str) -> str:
        """With `commit.gpgsign`, a copy that the user's own git commits and signs."""
        repo = self._repo
        if repo.git.text("config", "--type=bool", "--default=false", "commit.gpgsign") != "true":
            return commit
        parents = [word for parent in repo.parents(commit) for word in ("-p", parent)]
        git = repo.git.using(GIT_AUTHOR_NAME=NAME, GIT_AUTHOR_EMAIL=EMAIL)
        made = git.attempt("commit-tree", "-S", *parents, repo.tree(commit), stdin=f"{repo.message(commit)}\n".encode())
        if made.code:
            fix = "Unlock your signing key, or turn `commit.gpgsign` off."
            raise ForgeRefused(f"Git could not sign the commit: {made.error.strip()} {fix}")
        return made.out.decode().strip()

    def _remote_head(self) -> str | None:
        if not (remote := self._repo.remote_name()):
            return None
        prefix = f"refs/remotes/{remote}/"
        name = self._repo.git.text("for-each-ref", "--format=%(symref)", f"{prefix}HEAD").removeprefix(prefix)
        if name and not self.tip(name):
            self._branches.move(name, self._repo.identify(prefix + name), None)
        return name or None

    def _local_default(self) -> str:
        """Git does not record which branch is the default, so it is worked out once and remembered."""
        remembered = str(self._records.read("default-branch", ""))
        if remembered and self.tip(remembered):
            return remembered
        self._repo.identify("HEAD")  # says so if there is no commit yet
        current = self._repo.git.text("branch", "--show-current")
        configured = self._repo.git.text("config", "--default=", "init.defaultBranch")
        usual = [name for name in (configured, *USUAL_DEFAULTS) if name and self.tip(name)]
        if remembered and not usual:
            fix = f"Check out the branch to merge into, and delete {self._records.path('default-branch')}."
            raise ForgeRefused(f"autodev merges into {remembered}, which no longer exists. {fix}")
        name = current if current in usual else usual[0] if usual else self._first_checked_out() or current
        if not name:
            raise ForgeRefused("No branch is checked out. Check out the branch that autodev should merge into.")
        self._records.write("default-branch", name)
        return name

    def _first_checked_out(self) -> str | None:
        """The oldest branch that the reflog knows and that still exists."""
        moves = re.findall(r"(?m)^checkout: moving from (\S+)", self._repo.git.text("reflog", "--format=%gs"))
        return next(filter(self.tip, reversed(moves)), None)

    def _observe(self, record: Record) -> Pull:
        conflicts = False
        if record.state == "open" and record.head:
            before = asdict(record)
            conflicts = self._catch_up(record)
            if asdict(record) != before:
                self._records.save(record)
        return Pull(
            number=record.number,
            url="",
            state=record.state,
            ours=True,
            branch=record.branch,
            head=record.head,
            target=record.target,
            rules="conflict" if conflicts else "met",
            reviews=tuple(Review(**review, can_write=True) for review in record.reviews),
            closed_by_us=record.closed_by_us,
            landed=record.landed,
            title=record.title,
            body=record.body,
        )

    def _catch_up(self, record: Record) -> bool:
        """Take in what a person did with plain git. True if the branch conflicts with its target."""
        repo, head, target = self._repo, self.tip(record.branch), self.tip(record.target)
        record.head = head or record.head
        if not target or not (head or repo.resolve(record.head)):
            record.state = "closed"
            return False
        if target == record.base and head and repo.is_ancestor(target, head):
            return False
        if not repo.merge_base(target, record.head):  # the target's whole history was rewritten
            return True
        merge = repo.merge(target, record.head)
        # Merged, squashed or picked: the branch had something to add, and now it has not.
        if merge.tree == repo.tree(target) and repo.merge(record.base, record.head).tree != repo.tree(record.base):
            record.closed_by_us = bool(record.merging and repo.is_ancestor(record.merging, target))
            record.state, record.landed = "merged", record.merging if record.closed_by_us else target
        elif not head:
            record.state = "closed"
        return record.state == "open" and bool(merge.conflicts)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._records.locked():
            if self._repository:
                self._branches.recover()
            yield

    @contextmanager
    def _editing(self, number: int) -> Iterator[Record]:
        with self._locked():
            record = self._records.load(number)
            self._observe(record)
            yield record
            self._records.save(record)
