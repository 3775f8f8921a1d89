"""What counts as a question, a point and a reference."""

import pytest

from bot.forge.commands import spoken_text
from bot.forge.feedback import Remark, is_question, points_in, references
from bot.forge.snapshot import Comment
from bot.loop.tick.red_checks import cause_of


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("why 2?", True),
        ("Is this safe? It looks odd.", True),
        ("@autodev why?", True),
        ("なぜ？", True),
        ("@colleague thoughts?", False),
        ("Use `a?.b` here.", False),
        ("```rust\nread()?\n```", False),
        ("> why 2?\n\nI see.", False),
        ("See https://a.example/b?c=d", False),
    ],
)
def test_a_question(text, asks):
    assert is_question(text) == asks


def test_each_item_of_a_list_is_a_point_but_not_one_in_code():
    text = "Two things:\n\n1. Rename it\n   - everywhere\n2. Like so:\n```diff\n- a\n- b\n```"
    points = points_in(Remark(Comment(1, 1, "maintainer", text, 0), text))
    assert points == ["Rename it\n   - everywhere", "Like so:\n```diff\n- a\n- b\n```"]


def test_only_references_to_this_repository_count():
    home = "https://github.com/acme/widgets"
    text = (
        f"#1, (GH-2) acme/widgets#3 {home}/pull/4#r9 #1; not other/repo#5, `#6`, &#7; a#8, #123abc or {home}-x/pull/9"
    )
    assert references(text, home) == [1, 2, 3, 4]


def test_commands_are_not_passed_on_as_words():
    assert spoken_text("First.\n/autodev pause\n/autodev fix Do it.") == "First.\n\nDo it."
    assert spoken_text("/autodev decide reject\nNo.") == "No."


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Semantic Pull Request", "title"),
        ("lint-pr-title", "title"),
        ("commitlint", "commits"),
        ("Check commit messages", "commits"),
        ("DCO", "sign-off"),
        ("license/cla", "pull request"),
        ("require-label", "pull request"),
        ("pre-commit.ci - pr", None),
        ("pre-commit lint", None),
        ("clang-format", None),
        ("test (labels)", None),
        ("changelog", None),
    ],
)
def test_a_check_that_judges_no_file_is_known_by_its_name(name, cause):
    assert cause_of(name) == cause
