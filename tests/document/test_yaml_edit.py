"""A YAML file is edited in place: only the lines of what changed are written anew."""

import difflib
import json
import random
import re

import pytest

from bot.document.parse import parse
from bot.document.yaml_edit import edit_yaml
from bot.loop.default_branch import SHIPPED

FILE = """\
# What it is for.
---
name:   "demo"   # aligned by hand
version: 1.10
x-shared: &shared
    attempts: 2
    writes: [ ]

nodes:
# Part one

# About a.
- id: a
  <<: *shared
  prompt: >
      Folded
      text.

# About b.
- {id: b, title: 'B'}  # short
- id: c
  # About the schema.
  schema: &schema
       type: object
  other: *schema
# The end.
"""


def value(text):
    return json.loads(json.dumps(parse(text.encode(), "g.yaml").value))


def changed_lines(text, edit):
    wanted = value(text)
    edit(wanted)
    edited = edit_yaml(text, wanted)
    assert value(edited) == wanted
    return [line for line in difflib.ndiff(text.splitlines(), edited.splitlines()) if line[0] in "+-"]


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (lambda g: None, []),
        (lambda g: g.update(version="010"), ["- version: 1.10", "+ version: '010'"]),
        (
            lambda g: g.update(name="x"),
            ['- name:   "demo"   # aligned by hand', "+ name: x          # aligned by hand"],
        ),
        (lambda g: g["nodes"][0].update(attempts=3), ["+   attempts: 3"]),
        (lambda g: g["nodes"][0].pop("writes"), ["-   <<: *shared", "+   attempts: 2"]),
        (
            lambda g: g["nodes"][1].update(id="z"),
            ["- - {id: b, title: 'B'}  # short", "+ - {id: z, title: 'B'} # short"],
        ),
        (lambda g: g["nodes"].pop(1), ["- ", "- # About b.", "- - {id: b, title: 'B'}  # short"]),
        (
            lambda g: g["nodes"].append({"id": "d", "prompt": "1\n2"}),
            ["+ - id: d", "+   prompt: |-", "+     1", "+     2"],
        ),
        (
            lambda g: g["nodes"][2]["other"].update(type="array"),
            ["-   other: *schema", "+   other:", "+     type: array"],
        ),
        (
            lambda g: [g["nodes"][2][key].update(title="T") for key in ("schema", "other")],
            ["+        title: T"],
        ),
    ],
)
def test_only_the_edit_changes(edit, lines):
    assert changed_lines(FILE, edit) == lines


def test_a_removed_item_takes_its_own_comment_and_no_other():
    wanted = value(FILE)
    del wanted["nodes"][0]
    edited = edit_yaml(FILE, wanted)
    assert re.findall("# .*", edited) == [found for found in re.findall("# .*", FILE) if found != "# About a."]


def test_line_ends_and_a_byte_order_mark_stay():
    assert edit_yaml("\ufeffa: 1\r\nb: 2\r\n", {"a": 1, "b": 3}) == "\ufeffa: 1\r\nb: 3\r\n"


def containers(found):
    if isinstance(found, dict | list):
        yield found
        for child in found.values() if isinstance(found, dict) else found:
            yield from containers(child)


def edit_at_random(dice, document):
    """Returns whether something was removed or replaced."""
    target = dice.choice(list(containers(document)))
    new = dice.choice(["word", "on", "a: b #", "two\nlines\n\n", 7, None, [], {}, ["x", {"y": "z\n"}], {"k": [1]}])
    keys = list(target) if isinstance(target, dict) else range(len(target))
    if keys and dice.random() < 0.5:
        if dice.random() < 0.5:
            del target[dice.choice(keys)]
        else:
            target[dice.choice(keys)] = new
        return True
    if isinstance(target, dict):
        target[f"new{len(target)}"] = new
    else:
        target.insert(dice.randint(0, len(target)), new)
    return False


@pytest.mark.parametrize(
    ("text", "rounds"), [(FILE, 60), ((SHIPPED / "auto-dev.yaml").read_text(), 3)], ids=["odd", "loop"]
)
def test_any_edit_is_written_and_an_addition_loses_no_comment(text, rounds):
    dice = random.Random(1)
    for _ in range(rounds):
        wanted = value(text)
        removed = [edit_at_random(dice, wanted) for _ in range(2)]
        edited = edit_yaml(text, wanted)
        assert value(edited) == wanted
        if not any(removed):
            assert [comment for comment in re.findall("# .*", text) if comment not in edited] == []


@pytest.mark.parametrize(
    "text",
    [
        "{nodes: [{id: a, prompt: Go.}]} # one\n",
        "{\n  # one\n  nodes: [{id: a, prompt: Go.}], # two\n}\n",
        "nodes: [\n  # one\n  {id: a, prompt: Go.},\n  # two\n  {id: b},\n]\n",
        "nodes:\n  - id: a\n    prompt: | # one\n      Go.\n\n  # two\n  - id: b\n",
        "%YAML 1.1\n---\nnodes: # one\n-   prompt: Go. # two\n    id: a\n...\n",
    ],
)
def test_a_comment_in_any_place_outlasts_an_edit_beside_it(text):
    wanted = value(text)
    wanted["nodes"][0]["prompt"] = "Stop."
    edited = edit_yaml(text, wanted)
    assert value(edited) == wanted
    assert re.findall("# .*", edited) == re.findall("# .*", text)
