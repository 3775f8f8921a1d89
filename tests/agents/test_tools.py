import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.agents.text_files import TextFile
from bot.agents.tools import MAX_OUTPUT
from tests.rigs.model import Turn, call, finish


@pytest.fixture
def use(desk, model):
    """What the agent is told after each of some calls."""

    def use(*calls, **node):
        model.script(sum(calls, Turn()), finish())
        desk.answer(**node)
        return [block["content"] for block in model.requests[-1].history[-1]["content"]]

    return use


def test_a_long_file_is_read_in_pages(desk, use):
    desk.write({"long.txt": "".join(f"line {n}\n" for n in range(1, 1001)), "wide.txt": ("x" * 500 + "\n") * 300})
    first, last, wide = use(
        call("read", path="long.txt"), call("read", path="long.txt", line=1000), call("read", path="wide.txt")
    )
    assert first.endswith("400\tline 400\n[1000 lines in all. Go on with line=401.]")
    assert last == "1000\tline 1000"
    assert "left out" not in wide
    assert "Go on with line=" in wide


def test_search_and_list_need_no_grant_and_skip_ignored_files(desk, use):
    desk.config["grants"] = {}
    desk.write({".gitignore": "build/\n", "build/x.py": "slug", "src/é.py": "def slug(): '$(id)'", "a.md": "Slug"})
    assert use(
        call("search", pattern="slug"),
        call("search", pattern="slug", path="*.md", ignore_case=True),
        call("search", pattern=r"'\$\(id\)'", path="src"),
        call("search", pattern="--absent"),
        call("list", path="src"),
    ) == [
        "src/é.py\n1:def slug(): '$(id)'",
        "a.md\n1:Slug",
        "src/é.py\n1:def slug(): '$(id)'",
        "No matches.",
        "src/é.py",
    ]


def test_a_plain_folder_can_be_listed_and_searched(desk, use):
    (desk.root / ".git").rename(desk.folder / "git")
    desk.write({"notes/a.md": "slug"})
    listed, found = use(call("list"), call("search", pattern="slug"))
    assert listed.endswith("notes/a.md")
    assert found == "notes/a.md\n1:slug"


def test_paths_start_at_the_nodes_working_folder(desk, use):
    desk.write({"web/app.js": "one", "top.txt": "two"})
    said = use(
        call("read", path="app.js"),
        call("read", path="../top.txt"),
        call("search", pattern="one"),
        call("search", pattern="two", path=".."),
        call("run", command="cat app.js"),
        cwd="web",
    )
    assert said == ["1\tone", "1\ttwo", "app.js\n1:one", "../top.txt\n1:two", "Exit code 0.\none"]


def test_mistakes_are_answered_with_the_way_out(desk, use):
    desk.write({"a.py": "x = 1\nx = 1\n    return total\n", "logo.png": b"\x89PNG\0"})
    mistakes = {
        "No such file": call("read", path="b.py"),
        "binary or UTF-16": call("read", path="logo.png"),
        "only 3 lines": call("read", path="a.py", line=9),
        "2 times": call("edit", path="a.py", old="x = 1", new=""),
        "nearest text is at line 3:\n    return total": call("edit", path="a.py", old="\treturn total", new=""),
        "`text`: Field required": call("write", path="a.py"),
        "Invalid JSON": Turn(calls=(("read", "{path"),)),
        "no tool `bash`": call("bash", command="ls"),
        "Unmatched": call("search", pattern="("),
        "NUL": call("search", pattern="\0"),
    }
    for expected, said in zip(mistakes, use(*mistakes.values()), strict=True):
        assert said.startswith("Error: ")
        assert expected in said


def edit(old, new):
    return "edit", {"old": old, "new": new}


def write(text):
    return "write", {"text": text}


BOM = b"\xef\xbb\xbf"
CHANGES = [  # before, the call, after; None where it is refused
    (b"caf\xe9\r\none\r\ntwo\r\n", edit("one\ntwo", "1\n2\n3"), b"caf\xe9\r\n1\r\n2\r\n3\r\n"),
    (b"caf\xe9\nname\n", edit("name", "Café"), None),
    (b"caf\xe9\nname\n", write("cafe\nname\n"), None),
    (b"# -*- coding: cp1252 -*-\nx = 'a'\n", edit("'a'", "'é'"), None),
    (b'<?xml version="1.0" encoding="ISO-8859-1"?>\n<a/>', edit("<a/>", "<é/>"), None),
    (b"# coding: utf-8\nx = 'a'\n", edit("'a'", "'é'"), "# coding: utf-8\nx = 'é'\n".encode()),
    ("表n\n".encode("shift_jis"), edit("\\n", "x"), None),
    ("one\n".encode("utf-16"), write("two\n"), None),
    ("one\n".encode("utf-16"), edit("o", "0"), None),
    (BOM + b"one\r\ntwo\r\n", write("1\ntwo\n"), BOM + b"1\r\ntwo\r\n"),
    (BOM + b"one\n", edit("one", "zero\none"), BOM + b"zero\none\n"),
    (b"a\r\nb\nc\r\nd\n", edit("b\nc", "b\nC\nE"), b"a\r\nb\nC\r\nE\r\nd\n"),
    (b"a\r\nb\nc\r\n", write("new\na\nb\nc\n"), b"new\r\na\r\nb\nc\r\n"),
    (b"a\rb\r", edit("a\nb", "a\nB"), b"a\rB\r"),
    (b"a\r\nb\n", edit("a\r\n", "a\n"), b"a\nb\n"),
    (b"a\nb", write("a\nc\n"), b"a\nc"),
    (b"a\nb\n", write("a\nc"), b"a\nc\n"),
    (b"a\nb", edit("b", "b\n"), b"a\nb\n"),
    (b"", write("a\r\n"), b"a\r\n"),
    (b"x" * 3000 + b"\n", write("x\n[... 1,000 characters left out ...]\nx\n"), None),
]


def test_a_file_tool_changes_only_what_was_asked_or_refuses(desk, use):
    desk.write({f"{number}.txt": before for number, (before, _, _) in enumerate(CHANGES)})
    said = use(*(call(tool, path=f"{n}.txt", **arguments) for n, (_, (tool, arguments), _) in enumerate(CHANGES)))
    for number, (before, change, after) in enumerate(CHANGES):
        assert (desk.root / f"{number}.txt").read_bytes() == (after or before), change
        assert said[number].startswith("Error: ") == (after is None), change


def test_a_file_keeps_its_mode_and_a_link_stays_a_link(desk, use):
    desk.write({"run.sh": "echo 1\n"})
    (desk.root / "run.sh").chmod(0o755)
    (desk.root / "link.sh").symlink_to("run.sh")
    use(call("write", path="link.sh", text="echo 2\n"), call("edit", path="link.sh", old="2", new="3"))
    assert (desk.root / "link.sh").is_symlink()
    assert desk.read("run.sh") == "echo 3\n"
    assert (desk.root / "run.sh").stat().st_mode & 0o777 == 0o755


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([b"a", b" ", b"\n", b"\r\n", b"\r", b"\xe9 ", BOM]), max_size=12).map(b"".join),
    st.booleans(),
)
def test_an_edit_of_one_word_leaves_every_other_byte(around, first):
    before = b" old " + around if first else around + b" old " + around
    assert TextFile.of(before).edited("old", "new", False)[0] == before.replace(b"old", b"new")


def test_only_the_end_of_a_passing_suite_is_shown(desk, use):
    desk.config["test"] = "seq 500"
    passed, whole = use(call("run", command="seq 500"), call("run", command="seq 500 | cat"))
    assert passed.splitlines()[1:3] == ["[488 lines left out, since the tests passed. Add `| cat` to see all.]", "489"]
    assert len(whole.splitlines()) == 501


def test_colours_and_progress_bars_do_not_reach_the_model(use):
    assert use(call("run", command=r"printf '10%%\r99%%\r\033[32mok\033[0m\r\n'")) == ["Exit code 0.\nok\n"]


def test_no_file_tool_leaves_the_workspace(desk, use):
    outside = desk.folder / "outside.txt"
    outside.write_text("private")
    (desk.root / "link").symlink_to(outside)
    said = use(
        *(call("read", path=path) for path in ("link", "../outside.txt", str(outside))),
        call("write", path="link", text="changed"),
        call("search", pattern="private", path=".."),
        call("delete", path="../outside.txt"),
    )
    assert all("outside the workspace" in text for text in said)
    assert outside.read_text() == "private"


def test_a_read_only_role_can_run_tools_that_write_and_nothing_is_kept(desk, model, use):
    wrote, ran = use(call("write", path="a.py", text=""), call("run", command="touch a.py"), writes=[])
    assert "is read-only" in wrote
    assert ran == "Exit code 0."
    assert not (desk.root / "a.py").exists()


def test_commands_are_held_to_the_grant(desk, use):
    desk.config |= {"grants": {"command": {"mode": "allowlist", "allow": ["ls"]}}, "test": "touch tested"}
    allowed, denied, _ = use(*(call("run", command=line) for line in ("ls", "ls && touch x", "touch tested")))
    assert allowed == "Exit code 0."
    assert "grants.command.allow" in denied
    assert [path.name for path in desk.root.glob("[!.]*")] == ["tested"]


def test_output_is_bounded_and_survives_a_timeout(use):
    long, slow = use(call("run", command="seq 200000"), call("run", command="echo begun; sleep 60", timeout=0.5))
    assert len(long) < MAX_OUTPUT + 100
    assert long.endswith("200000\n")
    assert slow == "Timed out after 0.5 s.\nbegun\n"


def test_the_ledger_is_where_the_prompt_says_and_cannot_be_changed(desk, model, use):
    (desk.ledger / "README.md").write_text("The plan.")
    use(call("list"))
    page = re.search(r"starts at (\S+)\.", model.requests[0].last)[1]
    read, found, ran = use(
        call("read", path=page),
        call("search", pattern="plan", path=page),
        call("run", command=f"cat {page}; rm {page}"),
    )
    assert read == "1\tThe plan."
    assert found.endswith("README.md\n1:The plan.")
    assert "The plan." in ran
    assert (desk.ledger / "README.md").exists()


def test_the_memory_is_searched_by_words_and_read_by_name(desk, use):
    long = "# Slugs\n\n" + "Keep them short. " * 400
    desk.pages |= {"plans/slugs.md": long, "notes/dates.md": "# Dates"}
    found, whole, nothing = use(*(call("recall", query=query) for query in ("a slug", "plans/slugs.md", "zebra")))
    assert found.startswith("[plans/slugs.md: written before any person had reviewed it]\n# Slugs")
    assert "left out" in found
    assert "Dates" not in found
    assert (whole, nothing) == (long, "Nothing found.")
