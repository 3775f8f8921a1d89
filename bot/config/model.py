"""The keys of `.github/autodev.yml`."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from bot.config.fields import (
    Accounts,
    CheckNames,
    Commands,
    Dollars,
    Duration,
    Header,
    Hosts,
    Label,
    Mounts,
    Names,
    PathPatterns,
    Port,
    Template,
    Url,
    Value,
    Variable,
    WorkflowFiles,
)
from bot.document.shape import Count, Filled, Shape, Text
from bot.engine.result import Budget

CONFIG_PATH = ".github/autodev.yml"

Adapter = Literal["anthropic", "openai", "openai-chat", "claude-code", "codex", "command"]


class Price(Shape):
    """US dollars for a million tokens."""

    input: Dollars = Field(description="For input tokens.")
    output: Dollars = Field(description="For output tokens.")
    cached: Dollars | None = Field(default=None, description="For input tokens read from the provider's cache.")


class FromEnvironment(Shape):
    env: Variable = Field(description="The name of the variable that holds the secret.")


class Lane(Shape):
    adapter: Adapter = Field(description="One of anthropic, openai, openai-chat, claude-code, codex and command.")
    model: Text = Field(default="", description="The model's name, as the provider spells it.")
    base_url: Url | None = Field(default=None, description="The API's address, when it is not the provider's own.")
    key_env: Variable | None = Field(default=None, description="The name of the variable that holds the key.")
    key_header: Header | None = Field(default=None, description="The header that carries the key, such as api-key.")
    headers: dict[Header, Text | FromEnvironment] = Field(
        default={}, description="More headers for every request, as name: value, or as name: { env: NAME }."
    )
    reasoning_effort: Filled | None = Field(default=None, description="Passed to the model, such as low or high.")
    max_tokens: Count | None = Field(default=None, description="The most tokens in one answer.")
    context_tokens: Count | None = Field(default=None, description="The size of the model's context.")
    price: Price | None = Field(default=None, description="US dollars for a million tokens.")
    command: Filled | None = Field(default=None, description="The shell line that starts the agent.")
    fallbacks: Names = Field(default=(), description="Other lanes, tried in order when the provider fails.")

    @property
    def header_variables(self) -> list[str]:
        """The variables that hold its secret headers."""
        return [value.env for value in self.headers.values() if isinstance(value, FromEnvironment)]


class Grant(Shape):
    mode: Literal["deny", "allowlist", "full"] = Field(default="deny", description="How much is allowed.")

    @model_validator(mode="before")
    @classmethod
    def _has_a_mode(cls, given: Any) -> Any:
        if isinstance(given, list | str):
            raise ValueError("needs a mode.", "Write it as { mode: allowlist, allow: [...] }, or { mode: deny }.")
        if isinstance(given, dict) and given.get("allow") and not given.get("mode"):
            return given | {"mode": "allowlist"}
        return given


class CommandGrant(Grant):
    allow: Commands = Field(default=(), description="Programs, or prefixes of words such as `npm test`.")


class HttpGrant(Grant):
    allow: Hosts = Field(default=(), description="Hosts, as `host`, `host:port` or `*.suffix`.")


class Grants(Shape):
    command: CommandGrant = Field(default_factory=CommandGrant, description="What agents may run.")
    http: HttpGrant = Field(default_factory=HttpGrant, description="What agents may reach.")


class Credential(Shape):
    env: Variable = Field(description="The name of the variable that holds the secret.")
    header: Header = Field(default="Authorization", description="The header that carries it.")
    scheme: Filled | None = Field(default=None, description="A word to put before it, such as Bearer.")


class Checks(Shape):
    run: dict[str, Filled] = Field(default={}, description="Further commands that a change must pass, by name.")
    ignore: CheckNames = Field(default=(), description="GitHub checks that the merge gate does not wait for.")


class SandboxSettings(Shape):
    mounts: Mounts = Field(default=(), description="More folders of this machine to show, read-only.")
    not_needed: PathPatterns = Field(default=(), description="Submodules and filtered files that no test needs.")
    private_indexes: dict[str, Credential] = Field(
        default={}, description="Package indexes that need a login, as address: { env: NAME, scheme: Bearer }."
    )
    memory_mb: Count | None = Field(default=None, description="The most memory that one command may use.")
    processes: Count = Field(default=2000, description="The most processes that one command may have at once.")


class Budgets(Shape):
    step: Budget = Field(default=Budget(tool_calls=300), description="Limits on one step of an agent.")
    run: Budget = Field(default=Budget(tokens=20_000_000, usd=10), description="Limits on one run.")
    day: Budget = Field(default=Budget(tokens=100_000_000, usd=50), description="Limits on all runs in a day.")

    @field_validator("step", "run", "day", mode="before")
    @classmethod
    def _keeps_other_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        """Setting one limit must not lift the others."""
        default = cls.model_fields[str(info.field_name)].default
        return default.model_dump() | given if isinstance(given, dict) else given

    @field_validator("step", "run", "day")
    @classmethod
    def _is_spendable(cls, budget: Budget) -> Budget:
        for name, limit in budget:
            if limit is not None and not 0 <= limit < 10**15:
                raise ValueError(f"has `{name}` out of range.", "Give a number from 0, or null for no limit.")
        return budget


class Issues(Shape):
    label: Label = Field(default="autodev", description="The label that makes an issue a requirement.")
    graphs: dict[Label, Filled] = Field(
        default={"autodev:swarm": "swarm"}, description="More labels, each with the graph that it runs."
    )
    dashboard: bool = Field(default=True, description="Whether to keep a dashboard issue.")


class PullRequests(Shape):
    title: Template = Field(default="{title}", description="The template of a pull request's title.")
    commit: Template = Field(default="{title}\n\n{summary}", description="The template of a commit message.")
    reviewers: Names = Field(default=(), description="Who is asked to review: accounts, or teams as org/team.")
    sign_off: bool = Field(default=False, description="Whether commits carry Signed-off-by.")
    signed: bool = Field(default=False, description="Whether commits are made through GitHub, which signs them.")
    merge_method: Literal["squash", "merge", "rebase"] | None = Field(
        default=None, description="How to merge. The default is a method that the repository allows."
    )


class Config(Shape):
    test: Filled | None = Field(default=None, description="One shell line that runs the tests.")
    setup: Filled | None = Field(default=None, description="One shell line that installs what the tests need.")
    test_timeout: Duration = Field(default=1800, description="A time such as 30m or 90s, or a number of seconds.")
    pinned_budget: Duration | None = Field(
        default=None, description="The time for Pinned. The default is one run of the tests or 60s, whichever is more."
    )
    test_paths: PathPatterns = Field(default=(), description="Patterns of test files and fixtures, as in .gitignore.")
    test_reports: Filled | None = Field(default=None, description="A pattern of the JUnit files that `test` writes.")
    checks: Checks = Field(default_factory=Checks, description="Checks besides the tests, under `run` and `ignore`.")
    env: dict[Variable, Value] = Field(default={}, description="Variables for every command, as NAME: value.")
    services: dict[str, Port] = Field(default={}, description="Loopback ports to forward, as name: port.")
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings, description="What the sandbox shows.")
    grants: Grants = Field(
        default_factory=Grants, description="Under `command` and `http`, each as { mode: allowlist, allow: [...] }."
    )
    credentials: dict[str, Credential] = Field(
        default={}, description="Secrets that `http` nodes send, as granted host: { env: NAME, scheme: Bearer }."
    )
    protected: PathPatterns = Field(default=(), description="More paths that no agent may change, as in .gitignore.")
    lanes: dict[str, Lane] = Field(default={}, description="Routes to models, as name: { adapter: ..., model: ... }.")
    roles: dict[str, Filled] = Field(default={}, description="The lane of each role, as role: lane.")
    budgets: Budgets = Field(default_factory=Budgets, description="Limits on spending, by `step`, `run` and `day`.")
    target: Filled | None = Field(default=None, description="The branch to merge into, if not the default branch.")
    max_open_prs: Count = Field(default=5, description="The most unfinished runs of the backlog at once.")
    parallel: Count = Field(default=4, description="The most runs that are worked on at once.")
    mine_without_seeds: bool = Field(default=False, description="Whether to propose work when no seed is ready.")
    reviewers: Accounts = Field(default=(), description="Accounts whose reviews count even without write access.")
    issues: Issues = Field(default_factory=Issues, description="How issues become requirements.")
    pull_requests: PullRequests = Field(default_factory=PullRequests, description="How changes are worded and merged.")
    after_merge: WorkflowFiles = Field(default=(), description="Workflow files to dispatch after a merge.")
