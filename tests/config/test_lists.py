import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.load import load_config
from bot.errors import Invalid
from bot.graph.load import load_graph
from bot.proof.paths import protected

BOTH = ["deploy/prod/app.yml", "infra/main.tf"]
OTHERS = ["src/app.py", "docs/guide.md"]


def protects(written, paths):
    return protected(load_config(f"protected: {written}".encode()), paths, ())


@pytest.mark.parametrize(
    "written",
    [
        "[./deploy/, ./infra]",
        "deploy/, infra/",
        "deploy,infra",
        "deploy/ infra/",
        "deploy; infra",
        "|\n  deploy/\n  # the cloud\n  infra/  # all of it",
        "|\n  - deploy/\n  - infra/",
        "\n  deploy/\n  infra/",
        r"['deploy\prod\', '.\infra\*.tf']",
        "'{deploy,infra}/'",
        "'**/*.{yml,tf}'",
        "'./{deploy/{prod,test}, infra}/**'",
        "['deploy/**.yml', '**.tf']",
        "[/Deploy//prod/, INFRA/./main.tf]",
        "['deploy/*', ' infra ']",
        """'"deploy/", "infra/"'""",
        "[src/../deploy, //infra]",
    ],
)
def test_paths_are_protected_however_they_are_written(written):
    assert protects(written, BOTH + OTHERS) == BOTH


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("Design Docs/", "Design Docs/plan.md"),
        ("'a,b.csv'", "a,b.csv"),
        ("'notes v1.2.md'", "notes v1.2.md"),
        ("'Smith, John.txt'", "Smith, John.txt"),
        (r"'\#1.txt'", "#1.txt"),
        ("'app/[id]/page.tsx'", "app/[id]/page.tsx"),
        ("'{{project}}/'", "{{project}}/setup.py"),
        ("caf\u00e9/", "cafe\u0301/menu"),
        ("vendor/lib/", "vendor/lib"),
    ],
)
def test_an_unusual_name_is_protected_too(written, path):
    assert protects(written, [path, *OTHERS]) == [path]


def test_a_leading_dot_means_the_root_and_exceptions_hold():
    paths = ["deploy/a", "deploy/README.md", "src/deploy/a"]
    assert protects("['./deploy/*', '!./deploy/README.md']", paths) == ["deploy/a"]


@pytest.mark.parametrize(
    ("key", "written", "meant"),
    [
        ("test_paths", "./spec/, ./qa", ("/spec/", "/qa")),
        ("reviewers", "'@ann, @bob https://github.com/cy'", ("ann", "bob", "cy")),
        ("after_merge", "./.github/workflows/a.yml, b.yaml, a.yml", ("a.yml", "b.yaml")),
        ("sandbox.mounts", "/opt/My SDK, $HOME/data", ("/opt/My SDK", "~/data")),
        ("grants.command.allow", "pytest, npm run *, Bash(git diff:*)", ("pytest", "npm run", "git diff")),
        ("grants.command.allow", "cut -d, -f1,2", ("cut -d, -f1,2",)),
        ("grants.command.allow", "ls,cat", ("ls", "cat")),
        ("grants.http.allow", "a.example, .b.example c.example:8080", ("a.example", "*.b.example", "c.example:8080")),
        ("checks.ignore", "['Build, test', CI / lint (pull_request)]", ("Build, test", "lint")),
        ("checks.ignore", "test (linux, 3.11), docs", ("test (linux, 3.11), docs", "test (linux, 3.11)", "docs")),
    ],
)
def test_other_lists_mean_what_their_author_meant(key, written, meant):
    *outer, last = key.split(".")
    text = "".join(f"{'  ' * depth}{name}:\n" for depth, name in enumerate(outer))
    value = load_config(f"{text}{'  ' * len(outer)}{last}: {written}".encode())
    for name in key.split("."):
        value = getattr(value, name)
    assert value == meant


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("protected: ../deploy", "repository's root"),
        (r"protected: C:\repo\deploy", "repository's root"),
        ("protected: ^deploy/.*", "as in .gitignore"),
        ("protected: '[z-a].txt'", "a range as [a-z]"),
        ("protected: (deploy|infra)/", "as in .gitignore"),
        ("protected: '" + "{a,b}" * 30 + "'", "Use `*`"),
        ("reviewers: ['@acme/core']", "each person's login"),
        ("after_merge: Deploy", "as in deploy.yml"),
        ("sandbox: {mounts: ['/data:/data:ro']}", "same path"),
        ("sandbox: {mounts: [data]}", "Start each with"),
        ("grants: {command: {allow: ['*']}}", "mode: full"),
        ("grants: {http: {allow: ['a.example:99999']}}", "host:port"),
    ],
)
def test_what_could_never_work_is_refused_with_the_fix(text, fix):
    with pytest.raises(Invalid) as caught:
        load_config(text.encode())
    assert fix in str(caught.value)


def test_lists_in_graphs():
    text = rb"""
    nodes:
      - {id: a, outcomes: "yes, no", cwd: 'web\app', writes: "src/**, {docs,tests}/"}
      - {id: b, type: gate, consumeInput: "$input.request, id"}
      - {id: c, needs: "a, b"}
    """
    a, b, c = load_graph(text, "g.yaml").nodes
    assert a.outcomes == ("yes", "no")
    assert a.cwd == "web/app"
    assert a.writes == ("src", "docs/", "tests/")
    assert b.consume_input == ("request", "id")
    assert c.needs == ("a", "b")
    with pytest.raises(Invalid, match="Name the folder"):
        load_graph(b"nodes: [{id: a, writes: 'src/*.py'}]", "g.yaml")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("ab/\\.*,{}[]!-# \n'", max_size=12))
def test_any_pattern_can_be_matched_or_is_refused(text):
    try:
        config = load_config(json.dumps({"protected": text}).encode())
    except Invalid as invalid:
        assert all(problem.fix for problem in invalid.problems)
    else:
        assert ".github/x" in protected(config, [".github/x", "a/b"], ())
