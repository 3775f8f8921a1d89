"""Tokens: what each may do, for how long, and how often."""

import hashlib
from dataclasses import dataclass

from tests.rigs.github.model import Account, Refusal

ACTIONS = "github-actions[bot]"
APP = "autodev[bot]"
SCOPES = ("actions", "checks", "contents", "issues", "pull_requests", "statuses")
READ = dict.fromkeys(SCOPES, "read")
WRITE = dict.fromkeys(SCOPES, "write")
EVERYTHING = WRITE | {"workflows": "write", "administration": "write"}
HOUR = 3600


@dataclass(eq=False)
class Token:
    account: Account
    scopes: dict
    expires: float | None = None

    @property
    def is_default(self):
        """Whether this is a job's own GITHUB_TOKEN."""
        return self.account.login == ACTIONS

    def allows(self, scope, level="read"):
        return scope == "metadata" or self.scopes.get(scope) in (level, "write")

    def require(self, scopes, level="read"):
        """Any one of the scopes, written `a|b`, will do."""
        if not any(self.allows(scope, level) for scope in scopes.split("|")):
            holder = "integration" if self.account.is_bot else "personal access token"
            accepted = {"X-Accepted-GitHub-Permissions": "; ".join(f"{scope}={level}" for scope in scopes.split("|"))}
            raise Refusal(403, f"Resource not accessible by {holder}", headers=accepted)

    @property
    def can_push(self):
        return self.allows("contents", "write") and (self.account.is_bot or self.account.can_write)


@dataclass
class Quota:
    resource: str
    limit: int
    reset: int
    used: int = 0

    @property
    def remaining(self):
        return max(0, self.limit - self.used)

    def headers(self):
        names = ("limit", "remaining", "reset", "used", "resource")
        return {f"X-RateLimit-{name.title()}": str(getattr(self, name)) for name in names}


class Access:
    def __init__(self, now, settings):
        self._now, self._settings = now, settings
        self.tokens, self._quotas, self._writes = {}, {}, {}

    def mint(self, account, scopes, lifetime=None):
        digest = hashlib.sha256(f"{account.login} {len(self.tokens)}".encode()).hexdigest()
        # Installation tokens are long, and hold dots, dashes and underscores.
        secret = f"ghs_{account.id}_{digest * 4}.{digest * 3}-{digest[:40]}" if account.is_bot else f"ghp_{digest[:36]}"
        self.tokens[secret] = Token(account, dict(scopes), None if lifetime is None else self._now() + lifetime)
        return secret

    def authenticate(self, secret):
        token = self.tokens.get(secret)
        if not token or token.account.deleted or (token.expires is not None and token.expires <= self._now()):
            raise Refusal(401, "Bad credentials")
        return token

    def quota(self, token, resource):
        quota = self._quotas.get((token.account, resource))
        if quota is None or quota.reset <= self._now():
            quota = self._quotas[token.account, resource] = Quota(resource, 0, int(self._now()) + HOUR)
        quota.limit = self._settings.requests_per_hour or (1000 if token.is_default else 5000)
        return quota

    def count_write(self, token):
        if self._settings.writes_per_minute is None:
            return
        recent = [at for at in self._writes.get(token.account, ()) if at > self._now() - 60]
        if len(recent) >= self._settings.writes_per_minute:
            message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
            raise Refusal(403, message, headers={"Retry-After": "60"})
        self._writes[token.account] = [*recent, self._now()]
