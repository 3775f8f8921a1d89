"""Everything that the test GitHub knows. Hold `lock` to touch it."""

import itertools
import threading
from fnmatch import fnmatchcase

from tests.rigs.github.access import Access
from tests.rigs.github.model import Account, Pull, not_found
from tests.rigs.github.repository import Repository

SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n\nc2lnbmVkIGJ5IHRoZSB0ZXN0IEdpdEh1Yg==\n-----END PGP SIGNATURE-----"


class World:
    def __init__(self, folder, full_name, default_branch, settings, clock):
        self.lock = threading.RLock()
        self.full_name, self.default_branch, self.settings = full_name, default_branch, settings
        self.clock, self.skew = clock, 0.0
        self.created = self.now()
        self.url = self.storage_url = ""
        self.git = Repository(folder, default_branch)
        self.access = Access(self.now, settings)
        # Past 32 bits, as the ids of comments, reviews and runs are on GitHub.
        self._ids = itertools.count(5_000_000_001)
        self.accounts = {}
        self.owner, self.name = self.account(full_name.split("/")[0]), full_name.split("/")[1]
        self.issues = {}  # by number; pull requests too
        self.comments, self.labels, self.merge_requests = {}, {}, {}
        self.runs, self.jobs, self.artifacts, self.downloads = {}, {}, {}, {}
        self.runs_on, self.statuses_on = {}, {}  # by commit
        self.ci = {}  # workflow file -> (job names, result)
        self.attachments = {}  # address -> (data, media type)
        self.annotations = {}  # by commit
        self.rules = []
        self.signed = set()

    def now(self):
        return self.clock() + self.skew

    def new_id(self):
        return next(self._ids)

    def account(self, login):
        return self.accounts.setdefault(login.lower(), Account(len(self.accounts) + 1, login))

    def issue(self, number):
        return found(self.issues, number)

    def pull(self, number):
        if not isinstance(pull := self.issue(number), Pull):
            raise not_found()
        return pull

    def pulls(self, state=None):
        return [each for each in self.issues.values() if isinstance(each, Pull) and state in (None, each.state)]

    def tip(self, branch):
        return self.git.refs.get(f"refs/heads/{branch}")

    def resolve(self, name):
        """The commit that a branch, a ref or a SHA names, or None."""
        name = self.default_branch if name == "HEAD" else name
        named = self.tip(name) or self.git.refs.get(name) or self.git.refs.get(f"refs/{name}")
        return named or (name if self.git.kind(name) == "commit" else None)

    def rules_for(self, branch, account=None):
        """The rules on a branch, without those that the account may bypass."""
        login = account and account.login
        return [rules for rules in self.rules if fnmatchcase(branch, rules.branch) and login not in rules.bypass]

    def identity(self, account):
        return f"{account.login} <{account.id}+{account.login}@users.noreply.github.com> {int(self.now())} +0000"

    def commit(self, tree, parents, message, account, signed=True):
        author = self.identity(account)
        committer = f"GitHub <noreply@github.com> {int(self.now())} +0000" if signed else author
        sha = self.git.write_commit(tree, parents, message, author, committer, SIGNATURE if signed else None)
        if signed:
            self.signed.add(sha)
        return sha


def found(records, number):
    if int(number) not in records:
        raise not_found()
    return records[int(number)]
