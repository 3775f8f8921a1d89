"""How each agent CLI is started, and where it leaves its answer."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from bot.agents.parse_result import result_schema
from bot.agents.prompt import Prompt
from bot.agents.task import Session
from bot.agents.wire.protocol import present
from bot.config.model import Config
from bot.errors import StepError

DUMMY_KEY = "autodev-has-the-real-key"
RESULT_FILE = "result"
SEE_IMAGES = ("claude-code", "codex")


@dataclass(frozen=True)
class Setup:
    """What an adapter builds its command line from. Paths and the URL are as the sandbox sees them."""

    session: Session
    prompt: Prompt
    program: str
    folder: str  # writable, and gone afterwards
    url: str
    images: list[str]

    @property
    def result_path(self) -> str:
        return f"{self.folder}/{RESULT_FILE}"

    def whole_prompt(self, how_to_end: str) -> str:
        schema = json.dumps(result_schema(self.session.task.step, exact=True))
        return f"{self.prompt.system}\n\n{self.prompt.task}\n\n{how_to_end} Its schema: {schema}"


@dataclass(frozen=True)
class Launch:
    line: str
    stdin: str
    env: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)  # to put in the folder
    answer: Callable[[str], JsonValue] | None = None  # reads it from stdout; without this, it is in the result file


def claude_code(setup: Setup) -> Launch:
    session = setup.session
    node, lane = session.task.node, session.client.endpoint.lane
    allowed = ["Read", *(("Edit", "Write") if node.may_write else ()), *_bash_rules(session.config)]
    words = [setup.program, "--print", "--bare", "--no-session-persistence", "--strict-mcp-config"]
    options = {"--model": lane.model, "--effort": lane.reasoning_effort}
    words += [word for option in present(**options).items() for word in option]
    schema = json.dumps(result_schema(session.task.step, exact=True))
    words += ["--output-format", "stream-json", "--verbose", "--json-schema", schema]
    words += ["--setting-sources", "", "--append-system-prompt-file", f"{setup.folder}/system.md"]
    words += ["--add-dir", str(session.ledger_mount.inside), setup.folder]
    words += ["--permission-mode", "dontAsk", "--allowedTools", *allowed]
    env = present(
        ANTHROPIC_BASE_URL=setup.url,
        ANTHROPIC_API_KEY=DUMMY_KEY,
        CLAUDE_CONFIG_DIR=setup.folder,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_RETRIES=str(_retries(session)),
        CLAUDE_CODE_MAX_OUTPUT_TOKENS=lane.max_tokens and str(lane.max_tokens),
        DISABLE_AUTOUPDATER="1",
    )
    return Launch(shlex.join(words), setup.prompt.task, env, {"system.md": setup.prompt.system}, _claude_answer)


def codex(setup: Setup) -> Launch:
    lane = setup.session.client.endpoint.lane
    settings = present(model=lane.model, model_reasoning_effort=lane.reasoning_effort) | {
        "model_provider": "autodev",
        "model_providers.autodev.name": "autodev",
        "model_providers.autodev.base_url": f"{setup.url}/v1",
        "model_providers.autodev.env_key": "OPENAI_API_KEY",
        "model_providers.autodev.wire_api": "responses",
        "model_providers.autodev.request_max_retries": 0,  # these would multiply with the stream's
        "model_providers.autodev.stream_max_retries": _retries(setup.session),
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "web_search": "disabled",
        "project_doc_max_bytes": 0,  # AGENTS.md comes from the default branch, not from the workspace
    }
    # Its own sandbox does not nest under ours. No --output-schema: that takes only schemas with every field required.
    mode = "danger-full-access" if setup.session.box.enabled else "workspace-write"
    images = [word for path in setup.images for word in ("--image", path)]
    words = [setup.program, "exec", *images, "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", mode]
    return Launch(
        shlex.join([*words, "--output-last-message", setup.result_path, "-"]),
        setup.whole_prompt("Your last message must be your result, as one JSON object and nothing else."),
        {"CODEX_HOME": setup.folder, "OPENAI_API_KEY": DUMMY_KEY},
        {"config.toml": "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())},
    )


def command(setup: Setup) -> Launch:
    lane = setup.session.client.endpoint.lane
    prompt = setup.whole_prompt(f"End by writing your result, as one JSON object, to the file {setup.result_path}.")
    env = {"AUTODEV_PROMPT": f"{setup.folder}/prompt.md", "AUTODEV_RESULT": setup.result_path}
    env |= present(AUTODEV_MODEL=lane.model, AUTODEV_REASONING_EFFORT=lane.reasoning_effort)
    if setup.url:
        env |= {"ANTHROPIC_BASE_URL": setup.url, "OPENAI_BASE_URL": f"{setup.url}/v1"}
        env |= dict.fromkeys(filter(None, ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", lane.key_env)), DUMMY_KEY)
    return Launch(setup.program, prompt, env, {"prompt.md": prompt})


ADAPTERS: dict[str, Callable[[Setup], Launch]] = {"claude-code": claude_code, "codex": codex, "command": command}


def _retries(session: Session) -> int:
    """A CLI doubles its own waits, so eleven of them come to some minutes."""
    return min(session.client.timeouts.tries - 1, 11)


def _bash_rules(config: Config) -> list[str]:
    grant = config.grants.command
    if grant.mode == "full":
        return ["Bash"]
    granted = [*(grant.allow if grant.mode == "allowlist" else ()), config.test, config.setup]
    return ["Bash(./*)" if entry == "./" else f"Bash({entry}:*)" for entry in granted if entry]


def _claude_answer(stdout: str) -> JsonValue:
    try:
        ending = json.loads(stdout.rstrip().rpartition("\n")[2])
    except (ValueError, RecursionError):
        return ""
    if not isinstance(ending, dict):
        return ""
    if ending.get("is_error"):  # whatever its exit code and subtype say
        raise StepError("agent_failed", f"Claude Code failed: {ending.get('result') or ending.get('errors')}")
    answer: JsonValue = ending.get("structured_output") or ending.get("result") or ""
    return answer
