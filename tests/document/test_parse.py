import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.document.model import MAX_BYTES
from bot.document.parse import parse
from bot.errors import Invalid


def refusal(text, name="f.yaml"):
    with pytest.raises(Invalid) as caught:
        parse(text if isinstance(text, bytes) else text.encode(), name)
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize(
    "word", ["on", "yes", "no", "off", "1.10", "010", "0x1F", "1e3", "12:30", "2027-01-31", ".inf"]
)
def test_yaml_keeps_words_as_they_were_written(word):
    assert parse(f"{word}: {word}".encode(), "f.yaml").value == {word: word}


def test_yaml_has_numbers_booleans_and_null():
    value = parse(b"[7, -1.5, true, False, ~, '7', !!str 7, {1: }]", "f.yaml").value
    assert json.dumps(value) == '[7, -1.5, true, false, null, "7", "7", {"1": null}]'


def test_own_keys_win_over_merged_ones():
    text = b"a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {'<<': 1}"
    value = parse(text, "f.yaml").value
    assert (value["c"], value["d"]) == ({"x": 3, "y": 1, "z": 2}, {"<<": 1})


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_however_they_were_saved(name, encoding):
    document = parse('{\r\n  "a": [\r\n    1,\r\n    {"é": "日本"}\r\n  ]\r\n}\r\n'.encode(encoding), name)
    assert document.value == {"a": [1, {"é": "日本"}]}
    assert document.locate(("a", 1, "é")) == (4, 6)
    assert document.locate(("a", 0, "absent")) == (3, 5)


@pytest.mark.parametrize(("name", "text"), [("f.json", " \n"), ("f.yaml", ""), ("f.yaml", "# a\n---\n")])
def test_an_empty_file_holds_nothing(name, text):
    assert parse(text.encode(), name).value is None


@pytest.mark.parametrize(
    ("name", "text", "start", "words"),
    [
        ("f.json", '[\n  {"a": 1}\n  {"a": 2}]', "f.json:3:3: ", "','"),
        ("f.json", "[1,\n]", "f.json:", "Remove the comma"),
        ("f.json", "[\n// why\n]", "f.json:2:1: ", "Remove the comment"),
        ("f.json", '{"a": 1,\n "a": 2}', "f.json:2:2: ", "`a` is given twice"),
        ("f.json", "[1,\n NaN]", "f.json:2:2: ", "no such number"),
        ("f.json", '["\\ud83d"]', "f.json:1:2: ", "half of a character"),
        ("f.json", b'[\n"caf\xe9"]', "f.json:2: ", "Save it as UTF-8"),
        ("f.yaml", b"a: caf\xe9 x", "f.yaml: ", "UTF-8"),
        ("f.yaml", "a: 1\nb: x: y", "f.yaml:2:5: ", "quote"),
        ("f.yaml", "a:\n\tb: 1", "f.yaml:2:1: ", "not tabs"),
        ("f.yaml", "a:\u00a01\nb: 2", "f.yaml:2:2: ", "no-break space"),
        ("f.yaml", "```yaml\na: 1\n```", "f.yaml:1:1: ", "code fence"),
        ("f.json", "```json\n[]\n```", "f.json:1:1: ", "code fence"),
        ("f.yaml", "a: 1\nb: 2\na: 3", "f.yaml:3:1: ", "`a` is given twice"),
        ("f.yaml", "a: 1\n---\nb: 2", "f.yaml:3:1: ", "second YAML document"),
        ("f.yaml", "run: ! grep x", "f.yaml:1:6: ", "quotes"),
        ("f.yaml", "a: &a [*a]", "f.yaml:1:8: ", "anchor"),
        ("f.yaml", "a: {{ b }}", "f.yaml:1:5: ", "quote"),
    ],
)
def test_a_broken_file_gets_its_place_and_a_fix(name, text, start, words):
    message = str(refusal(text, name))
    assert message.startswith(start)
    assert words in message


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
def test_nesting_has_a_limit(name):
    assert parse(b"[" * 64 + b"]" * 64, name).value
    for depth in (65, 100_000):
        assert "64 levels" in refusal("[" * depth + "]" * depth, name).message


def test_aliases_cannot_get_round_the_limits():
    wide = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    deep = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70))
    long = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]"
    assert "Aliases expand" in refusal(wide).message
    assert "Aliases expand" in refusal(long).message
    assert "64 levels" in refusal(deep).message


def test_size_has_a_limit():
    assert "32 MB" in refusal(b" " * (MAX_BYTES + 1)).message


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*'[]{}:,-?"\n 1a|', "&a ", "*a ", "<<: ", "---\n", "! ", ": "])), st.booleans())
def test_any_text_is_read_or_refused_in_words(pieces, as_json):
    try:
        document = parse("".join(pieces).encode(), "f.json" if as_json else "f.yaml")
    except Invalid as invalid:
        assert all(problem.fix for problem in invalid.problems)
    else:
        assert json.loads(json.dumps(document.value)) == document.value
        assert min(document.locate((0, "a"))) >= 1
