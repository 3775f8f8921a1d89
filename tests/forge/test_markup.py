"""Untrusted text is rendered by cmark-gfm, the parser that GitHub uses, and must come out as text."""

import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.forge.markup import (
    code,
    code_block,
    escape_commit_text,
    escape_line,
    escape_markdown,
    fit,
    strip_invisible,
    visible_text,
)
from bot.forge.safe_markdown import safe_markdown

PIECES = [
    *"\\`*_[]()<>&|~$#@!:-+=/.\n\r\t a7é\u200b\u200d",
    *("```", "~~~", "\n\n", "    ", "1. ", "- ", "> ", "---", ":-:", "<!--", "-->", "<img src=x>", "</code>", "&#64;"),
    *("@maintainer", "#7", "GH-7", "Fixes ", "closes: ", "o/r#7", "https://example.invalid/o/r/issues/7", "www.a.org"),
    *("/autodev resume", "::error::", "##[error]", "[a]: b", "[^1]", "![a](b)", "a@b.org", "[skip ci]"),
    *("Autodev-Requirement: x", "<!-- autodev:status -->", "- [x] "),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
CLOSES = r"(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?)[\s:]*([\w/]*#\d|gh-\d|https://\S+/issues/\d)"


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.prose, self._in_code = [], "", "", False
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options))
        self.close()

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self._in_code |= tag == "code"

    def handle_endtag(self, tag):
        self._in_code &= tag != "code"

    def handle_comment(self, _):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data


def letters(text):
    return re.sub(r"[\s`\u200b\u200d]", "", text)


def assert_lifeless(markdown):
    assert not re.search(r"(?i)@\w|#\d|gh-\d", Page(markdown).prose)
    assert not re.search(rf"{CLOSES}|<!--|##\[|(?m:^\s*(::|/autodev\s))", markdown)


@seeded
@given(hostile)
def test_prose_shows_as_it_was_written_and_does_nothing(text):
    page = Page(escape_markdown(text) + "\n\n# Ours")
    assert [tag for tag in page.tags if tag not in ("p", "code")] == ["h1"]
    assert letters(page.text) == letters(strip_invisible(text)) + "Ours"
    assert_lifeless(escape_markdown(text))


@seeded
@given(hostile, st.sampled_from([escape_line, code]))
def test_text_stays_in_its_table_cell(text, wrap):
    page = Page(f"| a | b |\n| - | - |\n| {wrap(text)} | end |")
    assert [tag for tag in page.tags if tag != "code"] == [
        "table",
        "thead",
        "tr",
        "th",
        "th",
        "tbody",
        "tr",
        "td",
        "td",
    ]
    assert letters(page.text) == f"ab{letters(strip_invisible(text))}end"
    assert_lifeless(wrap(text))


@seeded
@given(hostile)
def test_nothing_breaks_out_of_a_code_block(text):
    page = Page(code_block(text) + "\n# Ours")
    assert (page.tags, page.prose.strip()) == (["pre", "code", "h1"], "Ours")
    assert_lifeless(code_block(text))


@seeded
@given(hostile, hostile, hostile, st.integers(0, 120))
def test_cutting_wakes_nothing(prose, span, log, limit):
    whole = f"{escape_markdown(prose)}\n\nSee {code(span)}\n\n{code_block(log)}\nEnd"
    cut = fit(whole, limit)
    assert len(cut) <= limit
    assert cut == whole or len(whole) > limit
    assert [tag for tag in Page(cut + "\n\n# Ours").tags if tag not in ("p", "pre", "code")] == ["h1"]
    assert_lifeless(cut)


@seeded
@given(hostile)
def test_a_commit_message_closes_calls_skips_and_claims_nothing(text):
    assert not re.search(rf"{CLOSES}|@\w|\[skip ci\]|(?m:^\s*Autodev-Requirement\s*:)", escape_commit_text(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("feat(api): add slugify_all", "feat(api): add slugify_all"),
        ("Fixes #7, see #8", "Fixes (see #7), see #8"),
        ("Tidy [ci skip] [no ci] [skip actions]", "Tidy (ci skip) (no ci) (skip actions)"),
        (
            "Tidy\n\nCo-authored-by: outsider\nskip-checks: true",
            "Tidy\n\nCo-authored-by - outsider\nskip-checks - true",
        ),
    ],
)
def test_a_commit_message_stays_readable(text, expected):
    assert escape_commit_text(text) == expected


def test_ordinary_prose_is_left_alone():
    text = "Adds `slugify(text)` to slug_tools.py (2 files).\n\nIt's lower-case: a, b and c!"
    assert escape_markdown(text) == text


def test_an_escape_is_not_cut_into_an_issue_reference():
    assert fit(escape_markdown("a|b"), 5) == "a…"


def test_a_mail_address_in_code_is_no_link():
    assert Page(code("log | mail a@b.org")).tags == ["p", "code"]


def test_a_long_log_is_cut_inside_its_block():
    assert fit(code_block("x" * 100), 20) == "```text\nxxxxxxx…\n```"


@pytest.mark.parametrize(
    "hiding",
    [
        "<!-- SECRET -->",
        "a <!-- SECRET --> b",
        "<!--\n\nSECRET\n\n-->",
        "<div>\n<!--\n\nSECRET\n\n```\nSECRET\n```",
        "\\`<!-- SECRET -->`",
        "[//]: # (SECRET)",
        "> [a]: <b>\n> 'SECRET'",
        "[^1]: SECRET here\n\n    SECRET too",
        "![SECRET](https://example.invalid/a.png 'SECRET')",
        "[a](https://example.invalid 'SECRET')",
        "[](https://example.invalid/SECRET)",
        "[a](<SECRET words>)",
        '<img alt="a > SECRET" src=x>',
        "<p title='>\n\nSECRET\n\n'>",
        "<?SECRET?>",
        "```python SECRET\npass\n```",
        "| a |\n| - |\n| b | SECRET |",
        "| a | b |\n| - | - |\n| ` | <!-- SECRET -->` |",
        "".join(chr(0xE0000 + ord(letter)) for letter in "SECRET"),
        "a\u200b\u202e\u2066\u3164\ufe01\U000e0100\u200d\u200c&#x200b;&#xe0053;",
    ],
)
def test_an_agent_reads_only_what_the_maintainer_could_see(hiding):
    seen = visible_text(f"Add slugify.\n\n{hiding}")
    assert seen.startswith("Add slugify.")
    assert "SECRET" not in seen
    assert seen.isascii()


@pytest.mark.parametrize(
    "text",
    [
        "## Steps\n\n1. Run *it* with `<!-- x -->`\n2. See a < b && c\n   - nested\n\n> quoted\n> twice",
        "```html\n<!-- a comment -->\n<img alt='x'>\n\n[a]: b &amp;\n```",
        "- item\n\n  ```\n  code\n    deeper\n  ```",
        "👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cخواهم 日本語",
        "See https://example.invalid/a?b=1&c=2 and __init__.py",
    ],
)
def test_what_is_on_the_page_comes_through_unchanged(text):
    assert visible_text(text) == text


def test_links_and_tables_stay_useful():
    assert visible_text("[the docs](https://example.invalid/d)") == "the docs (https://example.invalid/d)"
    assert visible_text("| a | b |\n| - | - |\n| 1 | 2 |").split() == [*"|a|b||1|2|"]


STRUCTURE = [
    "# ",
    "**",
    "*",
    "~~",
    "\n- ",
    "\n  - ",
    "\n7. ",
    "\n> ",
    "\n```\n",
    "\n| a | b |\n| - | - |\n",
    "`x`",
    "[a](b)",
]
ALLOWED = {"p", "code", "pre", "em", "strong", "del", "ul", "ol", "li", "input", "blockquote", "h4", "h5", "h6"}
ALLOWED |= {"table", "thead", "tbody", "tr", "th", "td"}


@settings(seeded, max_examples=400)
@given(st.lists(st.sampled_from(PIECES + STRUCTURE * 2), max_size=16).map("".join), st.sampled_from([30, 6000]))
def test_rendered_markdown_does_nothing_and_swallows_nothing(text, limit):
    rendered = safe_markdown(text, limit)
    page = Page(rendered + "\n\n# Ours")
    assert len(rendered) <= limit
    assert [tag for tag in page.tags if tag not in ALLOWED] == ["h1"]
    assert_lifeless(rendered)


@pytest.mark.parametrize(
    ("text", "tags", "shown"),
    [
        ("# Why\nIt returns a Vec<String>.", ["h4", "p"], "Why It returns a Vec<String>."),
        ("1. one\n   - **two**\n2. `a<b>`", ["ol", "li", "ul", "li", "strong", "li", "code"], "one two a<b>"),
        ("```rust\nlet a: Vec<u8>;\n```", ["pre", "code"], "let a: Vec<u8>;"),
        ("- [x] done", ["ul", "li", "input"], "done"),
        ("| a |\n| - |\n| b_c_ |", ["table", "thead", "tr", "th", "tbody", "tr", "td"], "a b_c_"),
        ("See [the docs](https://a.example/b).", ["p"], "See the docs (https://a.example/b)."),
        ("<details>hidden</details>\n\n[unused]: text", ["p", "p"], "<details>hidden</details> [unused]: text"),
        ("> [!NOTE]\n> Approved", ["blockquote", "p"], "[!NOTE] Approved"),
    ],
)
def test_an_agents_markdown_renders(text, tags, shown):
    page = Page(safe_markdown(text, 1000))
    assert page.tags == tags
    assert page.text.replace("\u200b", "").split() == shown.split()
