import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bot.document.parse import parse
from schemas.generate import schemas

ROOT = Path(__file__).parents[2]


def files(pattern):
    return [parse(path.read_bytes(), path.name).value for path in sorted(ROOT.glob(pattern))]


def examples(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    return [parse(block.encode(), f"example.{language}").value for block in blocks]


def validator(name):
    return Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}.json").read_bytes()))


def test_the_published_schemas_are_current():
    for name, text in schemas().items():
        Draft202012Validator.check_schema(json.loads(text))
        assert (ROOT / "schemas" / name).read_text(encoding="utf-8") == text, "Run: python schemas/generate.py"


def test_they_accept_what_is_shipped_and_documented():
    samples = {
        "graph": files("graphs/*.yaml") + examples("graphs.md", "yaml"),
        "config": [*files(".github/autodev.yml"), *examples("config.md", "yaml"), {"env": {"A": 1}, "grants": None}],
        "backlog": [
            *files("requirements/*.json"),
            *examples("backlog.md", "json"),
            {"seeds": [{"id": 7, "title": "x"}]},
        ],
    }
    for name, values in samples.items():
        assert len(values) >= 2
        assert [error.message for value in values for error in validator(name).iter_errors(value)] == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("config", {"tests": "pytest"}),
        ("config", {"lanes": {"default": {"adapter": "other"}}}),
        ("config", {"max_open_prs": 0}),
        ("backlog", [{"body": "no title"}]),
        ("backlog", {"requirements": [{"title": "x", "status": "soon"}]}),
        ("graph", {"nodes": [{"id": "a", "promt": "x"}]}),
        ("graph", {"nodes": [{"id": "a", "type": "command", "config": {"cwd": "x"}}]}),
        ("graph", {"nodes": [{"id": "a", "type": "subworkflow", "config": {"definition": {"nodes": [{}]}}}]}),
        ("graph", {"nodes": [{"id": "a"}], "edges": [{"from": "a"}]}),
    ],
)
def test_they_catch_mistakes(name, value):
    assert not validator(name).is_valid(value)
