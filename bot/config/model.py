"""The keys of `.github/autodev.yml`."""

from typing import Literal

from bot.engine.result import Budget
from bot.graph.model import Frozen

CONFIG_PATH = ".github/autodev.yml"

Adapter = Literal["anthropic", "openai", "openai-chat", "claude-code", "codex", "command"]


class Price(Frozen):
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None


class Lane(Frozen):
    adapter: Adapter
    model: str = ""
    base_url: str | None = None
    key_env: str | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    context_tokens: int | None = None
    price: Price | None = None
    command: str | None = None
    fallbacks: tuple[str, ...] = ()


class Grant(Frozen):
    mode: Literal["deny", "allowlist", "full"] = "deny"
    allow: tuple[str, ...] = ()


class Grants(Frozen):
    command: Grant = Grant()
    http: Grant = Grant()


class Checks(Frozen):
    run: dict[str, str] = {}
    ignore: tuple[str, ...] = ()


class SandboxSettings(Frozen):
    mounts: tuple[str, ...] = ()


class Budgets(Frozen):
    step: Budget = Budget(tool_calls=300)
    run: Budget = Budget(tokens=20_000_000, usd=10)
    day: Budget = Budget(tokens=100_000_000, usd=50)


class Issues(Frozen):
    label: str = "autodev"
    graphs: dict[str, str] = {"autodev:swarm": "swarm"}
    dashboard: bool = True


class PullRequests(Frozen):
    title: str = "{title}"
    commit: str = "{title}\n\n{summary}"
    sign_off: bool = False
    signed: bool = False
    merge_method: Literal["squash", "merge", "rebase"] | None = None


class Config(Frozen):
    test: str | None = None
    setup: str | None = None
    test_timeout: float = 1800  # seconds
    test_paths: tuple[str, ...] = ()
    test_reports: str | None = None
    checks: Checks = Checks()
    env: dict[str, str] = {}
    services: dict[str, int] = {}
    sandbox: SandboxSettings = SandboxSettings()
    grants: Grants = Grants()
    protected: tuple[str, ...] = ()
    lanes: dict[str, Lane] = {}
    roles: dict[str, str] = {}
    budgets: Budgets = Budgets()
    max_open_prs: int = 5
    parallel: int = 4
    mine_without_seeds: bool = False
    reviewers: tuple[str, ...] = ()
    issues: Issues = Issues()
    pull_requests: PullRequests = PullRequests()
    after_merge: tuple[str, ...] = ()
