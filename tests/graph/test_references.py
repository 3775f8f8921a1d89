from types import MappingProxyType

import pytest

from bot.graph.references import resolve

SCOPE = {
    "input": {"files": ["a", "b"], "sly": "$item", "名前": 1},
    "nodes": MappingProxyType({"my-plan": MappingProxyType({"output": {"n": 0}})}),
    "item": "x",
    "index": 0,
}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("$input.files", ["a", "b"]),
        (["$input.files.1", "$input.files[0]", "$input.名前"], ["b", "a", 1]),
        ({"a": ["$item", "$index", 5]}, {"a": ["x", 0, 5]}),
        ("$nodes.my-plan.output.n", 0),
        (["$nodes.later.output", "$input.files.9", "$item.0", "$item.upper", "$context.x"], [None] * 5),
        ("$input.sly", "$item"),
        (
            ["$HOME", "$5", "see $item", "$item too", "$items", "$$"],
            ["$HOME", "$5", "see $item", "$item too", "$items", "$$"],
        ),
        (["$$input.files", "$$$item"], ["$input.files", "$$item"]),
    ],
)
def test_a_reference_is_a_whole_value(value, expected):
    assert resolve(value, SCOPE) == expected


def test_lazy_mappings_come_out_as_plain_json():
    assert repr(resolve("$nodes", SCOPE)) == "{'my-plan': {'output': {'n': 0}}}"
