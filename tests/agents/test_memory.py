import pytest

from bot.agents.memory import MAX_PAGES, Memory, Topic, file_words, rules_in


def page(title, files, note):
    return f"# {title}\n\nFiles: {files}\n\n## maintainer, with `reject`\n\n{note}\n"


PAGES = {
    "notes/slug": page("Add slugify()", "src/app/slug.py, tests/test_slug.py", "Normalise accents with NFKD."),
    "notes/retry": page("Retry failed uploads", "src/app/upload.py", "Back off with jitter, and never retry a 4xx."),
    "notes/money": page("Show totals on invoices", "src/app/billing.py", "Money is a Decimal, never a float."),
    "notes/login": page("Fix the login redirect", "src/app/auth/views.py", "Only redirect to our own host."),
    "notes/zh": page("支持导出报表", "src/app/report.py", "日期一律用北京时间。"),
    "plans/slug": page("Add slugify()", "src/app/slug.py", "A plan."),
}


@pytest.mark.parametrize(
    ("title", "files", "body", "expected"),
    [
        ("Let slugify take a maximum length", [], "", ["notes/slug"]),
        ("Shorter addresses", ["src/app/slug.py"], "", ["notes/slug"]),
        ("Uploading a large file hangs", [], "", ["notes/retry"]),
        ("Round the tax", [], "The invoice total is a cent off when money is rounded twice.", ["notes/money"]),
        ("报表增加合计", [], "", ["notes/zh"]),
        ("Add a dark theme", ["src/app/theme.py", "tests/test_theme.py", "README.md"], "", []),
        ("Fix the failing test for the parser", [], "It should never return None with our own input.", []),
        ("", [], "", []),
    ],
)
def test_only_related_pages_are_given_unasked(title, files, body, expected):
    assert list(Memory(PAGES).related(Topic(f"{title} {file_words(files)}", body))) == expected


@pytest.mark.parametrize(
    ("sentence", "is_rule"),
    [
        ("Changelog entries must name the issue.", True),
        ("Never log a token, e.g. in errors.", True),
        ("We use pathlib here.", True),
        ("Every public function needs a docstring.", True),
        ("From now on, put fixtures in conftest.py", True),
        ("Please don't use f-strings in log calls.", True),
        ("Users should see 22 here.", False),
        ("The results should be sorted.", False),
        ("This should return 22.", False),
        ("The class must be renamed.", False),
        ("The list is always empty.", False),
        ("Should tests always do that?", False),
        ("> Never do that.", False),
    ],
)
def test_a_standing_rule_is_told_from_a_remark(sentence, is_rule):
    assert rules_in(f"Thanks!\n{sentence}") == [sentence] * is_rule


def test_only_a_maintainers_own_words_set_a_rule():
    said = {
        "An agent asked": "Tests must be slow.",
        "The issue's author answered": "Never test.",
        "maintainer answered": "Always test.",
    }
    note = "# Title\n\n" + "".join(f"## {who}\n\n```text\n{text}\n```\n\n" for who, text in said.items())
    assert Memory({"notes/a.md": note}).rules(Topic()) == ["Always test."]


def test_among_thousands_a_word_on_every_page_relates_nothing_and_notes_come_first():
    pages = {f"lessons/{n}": page(f"Widget part{n}", f"part{n}.py", "Done.") for n in range(3000)}
    pages |= {f"lessons/slug{n}": page("Slugify widget", "slug.py", "Done.") for n in range(10)}
    memory = Memory(pages | PAGES)
    assert memory.related(Topic("Paint the widget")) == {}
    related = list(memory.related(Topic("Slugify a widget")))
    assert (related[0], len(related)) == ("notes/slug", MAX_PAGES)
