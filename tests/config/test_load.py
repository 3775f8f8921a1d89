import re
from pathlib import Path
from typing import get_args, get_origin

import pytest
from pydantic import BaseModel

from bot.config.load import load_config
from bot.config.model import Config
from bot.engine.result import Budget
from bot.errors import Invalid

PAGE = (Path(__file__).parents[2] / "docs/config.md").read_text(encoding="utf-8")


def problems(text):
    with pytest.raises(Invalid) as caught:
        load_config(text.encode())
    return [str(problem).removeprefix(".github/autodev.yml:") for problem in caught.value.problems]


@pytest.mark.parametrize("data", [None, b"", b"# later\n", b"lanes:\ngrants:\n  http:\nbudgets:\n  run:\ntest:\n"])
def test_nothing_said_gives_the_defaults(data):
    assert load_config(data).model_dump() == Config().model_dump()


def test_the_documented_example_loads():
    config = load_config(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1].encode())
    assert config.lanes["default"].fallbacks == ("local",)
    assert config.grants.command.allow == ("python", "pytest", "git diff")
    assert config.grants.http.mode == "deny"


def test_values_mean_what_their_author_meant():
    config = load_config(
        b"test: true\nenv: {PORT: 5432, PYTHON: 3.10, DEBUG: True, COUNTRY: no, UMASK: 022, EMPTY: }\n"
        b"mine_without_seeds: yes\nreviewers: maintainer\nmax_open_prs: 010\ngrants: {command: {allow: [make]}}"
    )
    assert config.env == {
        "PORT": "5432",
        "PYTHON": "3.10",
        "DEBUG": "True",
        "COUNTRY": "no",
        "UMASK": "022",
        "EMPTY": "",
    }
    assert config.test == "true"
    assert config.mine_without_seeds is True
    assert config.reviewers == ("maintainer",)
    assert (config.max_open_prs, config.grants.command.mode) == (10, "allowlist")


@pytest.mark.parametrize(
    ("text", "seconds"), [("30m", 1800), ("90s", 90), ("45", 45), ("1h30m", 5400), ("2 Minutes", 120)]
)
def test_a_timeout_is_a_time_or_seconds(text, seconds):
    assert load_config(f"test_timeout: {text}".encode()).test_timeout == seconds


def test_setting_one_limit_lifts_no_other():
    budgets = load_config(b"budgets: {run: {usd: 2.50}, day: {usd: null, tokens: 1_000}}").budgets
    assert budgets.run == Budget(tokens=20_000_000, usd=2.5)
    assert budgets.day == Budget(tokens=1000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tests: pytest", "1:1: Unknown key `tests`. Did you mean `test`?"),
        ("maxOpenPrs: 1", "Did you mean `max_open_prs`?"),
        (
            "lanes:\n  a:\n    adapter: codex\n    base-url: x",
            "4:5: Unknown key `lanes.a.base-url`. Did you mean `base_url`?",
        ),
        ("lanes: {a: {adapter: antropic}}", "Did you mean `anthropic`?"),
        ("lanes: {a: {model: m}}", "`lanes.a.adapter` is missing"),
        ("lanes: {a: {adapter: openai}}", "names no model"),
        ("lanes: {a: {adapter: command}}", "Add `command`"),
        ("lanes: {a: {adapter: codex, fallbacks: [a]}}", "falls back on itself"),
        ("lanes: {local: {adapter: codex}, a: {adapter: codex, fallbacks: [locl]}}", "Did you mean `local`?"),
        ("lanes: {a: {adapter: codex, base_url: localhost}}", "http://"),
        ("grants:\n  command: [python]", "2:3: `grants.command` needs a mode. Write it as { mode: allowlist, allow:"),
        ("grants: [python]", "mode: allowlist"),
        ("grants: {http: {allow: ['https://example.com/']}}", "no scheme or path"),
        ("pull_requests: {title: 'feat: {name}'}", "Use {title}, {summary}, {id} and {issue}"),
        ("pull_requests: {title: '{title.upper}'}", "unknown field"),
        ("pull_requests: {commit: 'a { b'}", "write a brace as"),
        ("test_timeout: soon", "such as 30m"),
        ("test_timeout: 5ms", "such as 30m"),
        ("test: [a, b]", "must be text, not a list"),
        ("max_open_prs: 0", "greater than or equal to 1"),
        ("budgets: {run: {usd: -1}}", "null for no limit"),
        ("budgets: {run: {usd: nan}}", "null for no limit"),
        ("budgets: {run: {token: 5}}", "Did you mean `tokens`?"),
        ("env: {A B: 1}", "not a variable's name"),
        ("services: {db: 99999}", "65535"),
        ("- test", "must be a mapping"),
    ],
)
def test_a_mistake_gets_its_fix(text, words):
    (problem,) = problems(text)
    assert words in problem


def test_problems_are_listed_together():
    found = problems("test: a\ntest: b\nparallel: many\nroles:\n  reviewer: carefull\nlanes:\n  careful: {adapter: x}")
    assert [problem.split(":")[0] for problem in found] == ["2", "3", "5", "7"]
    assert "Did you mean `careful`?" in found[2]


def test_a_key_pasted_in_place_of_its_name_is_not_repeated():
    (problem,) = problems("lanes: {a: {adapter: codex, key_env: made-up-key-123}}")
    assert "made-up" not in problem


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if not get_origin(kind) and hasattr(kind, "model_fields")), None)
        if inner and issubclass(inner, BaseModel):
            step = "<scope>" if inner is Budget else f"{name}.<name>" if get_origin(field.annotation) is dict else name
            yield from keys(inner, f"{prefix}{step}.")
        else:
            yield prefix + name


def test_every_key_is_documented_and_no_other():
    assert set(re.findall(r"^\| `(\S+)` \|", PAGE, re.MULTILINE)) == set(keys(Config))
