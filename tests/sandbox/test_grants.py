import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.model import Config
from bot.sandbox.grants import ORDINARY_COMMANDS, command_denial, what_is_granted
from bot.sandbox.hosts import host_denial
from bot.sandbox.package_managers import may_download

CONFIG = Config(test="make check && tox -q", grants={"command": {"allow": ["pytest", "git diff", "cat"]}})

NESTINGS = [
    *("{} && true", "true || {}", "true; {}", "true\n{}", "{} | cat", "{} &\nwait", "( {} )", "{{ {}\n}}", "! {}"),
    *("echo $( {} )", 'echo "$( {} )"', "A=$( {} )", "A=$( {} ) pytest", "cat <( {} )", "echo > $( {} )"),
    *("if {}\nthen true; fi", "for a in 1; do {}\ndone", "while {}\ndo break; done", "case a in a) {}\n;; esac"),
    *("export A=$( {} )", "echo ${{A:-$( {} )}}", "[[ -n $( {} ) ]]", "cat <<< $( {} )", "f() {{ {}\n}}"),
]


@pytest.mark.parametrize(
    "line",
    [
        *("pytest -q -k 'a or b'", "git diff HEAD~1 | cat", "cd tests && pytest", "A=1 pytest $ARGS", '"pytest" -q'),
        *("make check && tox -q", "make check V=1", "echo '$(other)' # `other`", "pytest \\\n  -q", "command -v other"),
        *("cat <<'END'\n$(other) `other`\nEND", "cat <<END\n$HOME $(pytest)\nEND", 'echo "\\$(other)"', ""),
    ],
)
def test_granted(line):
    assert command_denial(CONFIG, line) is None


@pytest.mark.parametrize(
    "line",
    [
        *("other", "git push", "git", "git $VERB", "pytest2", "./pytest", "make install", "$PROGRAM", "py${A}test"),
        *("eval pytest", "exec other", "source a.sh", "bash -c pytest", "env other", "time other", "command other"),
        *("echo `other`", "cat <<END\n`other`\nEND", "cat <<END\n$(other)\nEND", "echo ${A:-`other`}", "pytest 'open"),
        *("PATH=. pytest", "export PATH=.; pytest", "pytest\\\n2", "cat <<END | other\ntext\nEND", "git > out push"),
    ],
)
def test_denied(line):
    assert command_denial(CONFIG, line)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(NESTINGS), max_size=4))
def test_a_command_is_checked_however_it_is_nested(nestings):
    line = "other"
    for nesting in nestings:
        line = nesting.format(line)
    assert command_denial(CONFIG, line)


@pytest.mark.parametrize("nesting", NESTINGS)
def test_nesting_alone_denies_nothing(nesting):
    assert command_denial(CONFIG, nesting.format("pytest -q")) is None


def test_a_denial_names_the_entry_to_add_and_where():
    assert command_denial(CONFIG, "git push origin && twine upload") == (
        "Not granted: `git push`, `twine`. To allow that, add it to grants.command.allow in .github/autodev.yml."
    )


def test_the_modes():
    denying = Config(test="pytest", grants={"command": {"mode": "deny", "allow": ["cat"]}})
    assert command_denial(denying, "pytest -x") is None
    assert "mode: allowlist" in command_denial(denying, "cat a")
    assert command_denial(Config(grants={"command": {"mode": "full"}}), "$(other)") is None


@pytest.mark.parametrize(
    ("url", "granted"),
    [
        ("https://api.example/a", True),
        ("https://API.example.:8443", True),
        ("https://a.b.cdn.example", True),
        ("http://wiki.example:8080", True),
        ("http://wiki.example", False),
        ("https://cdn.example", False),
        ("https://mycdn.example", False),
        ("https://api.example.other.example", False),
        ("https://api.example@other.example", False),
    ],
)
def test_hosts_match_exactly_or_by_suffix(url, granted):
    config = Config(grants={"http": {"allow": ["api.example", "*.cdn.example", "wiki.example:8080"]}})
    assert (host_denial(config, url) is None) == granted


@pytest.mark.parametrize(
    ("line", "granted"),
    [
        ("sed -n 1,5p a.py | nl", True),
        ("find . -name '*.py' -print0 | xargs -0 grep -l x | sort -u", True),
        ("git stash && pytest; git stash pop", True),
        ("mkdir -p a && cp b a/ && ./scripts/check && node_modules/.bin/tsc", True),
        ("curl example.invalid", False),
        ("/usr/bin/curl", False),
        ("../../usr/bin/curl", False),
    ],
)
def test_the_usual_grant_covers_ordinary_work(line, granted):
    config = Config(test="pytest", grants={"command": {"allow": ORDINARY_COMMANDS}})
    assert (command_denial(config, line) is None) == granted


def test_an_agent_is_told_what_it_may_use_instead():
    assert re.fullmatch(r"You may run: pytest, git diff, cat\. .*: make check && tox -q", what_is_granted(CONFIG))


@pytest.mark.parametrize(
    ("line", "downloads"),
    [
        *((line, True) for line in ("pip install six", "python -m pip install -q six", "uv add six", "npm i -D ms")),
        *((line, True) for line in ("cd web && pnpm --filter a add ms", "go get x", "cargo add a", "./mvnw test")),
        *((line, False) for line in ("pytest", "npm test", "uv run pytest", "echo pip install", "python install.py")),
    ],
)
def test_only_package_managers_get_the_hosts_of_setup(line, downloads):
    assert may_download(line) == downloads
