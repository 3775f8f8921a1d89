import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH
from bot.errors import Invalid


def edited(text, **changes):
    return edit(text.encode(), REQUIREMENTS_PATH, **changes).decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_new_status_changes_no_other_byte(encoding, mark):
    text = (
        mark + '{"v":1.10,\r\n\t"requirements" : [\r\n\r\n\t\t{"status" : "queued","id":7,"title":"é\\u00e9 ]}"}\r\n]}'
    )
    after = edit(text.encode(encoding), REQUIREMENTS_PATH, update={"7": {"status": "done", "title": "éé ]}"}})
    assert after == text.replace("queued", "done").encode(encoding)


def test_additions_follow_one_line_entries():
    before = '[\n  { "title": "Add search" }\n]\n'
    after = edited(before, update={"add-search": {"status": "done"}}, append=[{"title": "日本", "tags": ["a", "b"]}])
    assert after == '[\n  { "title": "Add search", "status": "done" },\n  { "title": "日本", "tags": ["a", "b"] }\n]\n'


def test_a_missing_file_is_started():
    assert edit(None, REQUIREMENTS_PATH, append=[{"title": "a"}]) == b'[\n  {\n    "title": "a"\n  }\n]\n'


def test_an_empty_list_keeps_its_wrapper():
    expected = json.dumps({"requirements": [{"title": "a"}], "v": 1}, indent=4)
    assert edited(json.dumps({"requirements": [], "v": 1}, indent=4), append=[{"title": "a"}]) == expected


def test_bad_entries_and_departed_ids_are_left_alone():
    before = '[7, {}, {"title": "a"}, {"title": "a"}]'
    after = edited(before, update={"a": {"status": "done"}, "gone": {"status": "done"}})
    assert after == '[7, {}, {"title": "a", "status": "done"}, {"title": "a"}]'


def test_a_broken_file_is_never_rewritten():
    with pytest.raises(Invalid):
        edited('[{"title": "a"', append=[{"title": "b"}])


FIELDS = st.dictionaries(st.sampled_from(["status", "body", 'é"']), st.text() | st.lists(st.integers(), max_size=2))
LAYOUTS = st.sampled_from([{"indent": 2}, {"indent": 4}, {"indent": "\t"}, {}, {"separators": (",", ":")}])


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(FIELDS, FIELDS), min_size=1, max_size=3), st.lists(FIELDS, max_size=2), LAYOUTS, st.data())
def test_an_edit_gives_what_the_files_own_formatter_would(pairs, additions, layout, data):
    wrapped, newline = data.draw(st.booleans()), data.draw(st.sampled_from(["\n", "\r\n"]))

    def saved(entries):
        value = {"requirements": entries, "after": 1} if wrapped else entries
        return json.dumps(value, ensure_ascii=False, **layout).replace("\n", newline)

    before = [{"id": str(index), **fields} for index, (fields, _) in enumerate(pairs)]
    update = {str(index): fields for index, (_, fields) in enumerate(pairs)}
    append = [{"title": "new", **fields} for fields in additions]
    after = [entry | update[entry["id"]] for entry in before] + append
    assert edited(saved(before), update=update, append=append) == saved(after)
