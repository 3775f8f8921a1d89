"""An update that arrives in the middle of a click, a drag or a sentence leaves it whole."""

import random
import time

import pytest

from tests.rigs.board import centre, expect, grab, node, press, serving
from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import answers, project

pytestmark = pytest.mark.real


@pytest.fixture
def update(page, tmp_path):
    """Opens a run that waits on a person. Gives a function that changes it, and waits until the page shows that."""
    bot = Bot(Repo.create(tmp_path, project("two")).path, answers("two"))
    bot.run()

    def update():
        bot("note", "two", "From the terminal.")
        expect(page.locator(".panel")).to_contain_text("From the terminal.")

    with serving(tmp_path) as server:
        page.goto(f"{server.url}#/run/two")
        press(page, "Notes")
        expect(page.locator(".panel")).to_contain_text("No notes")
        yield update


def test_a_note_is_typed_through_an_update(page, update):
    page.get_by_label("Your note").click()
    page.keyboard.type("It should")
    update()
    page.keyboard.type(" be 22.")
    expect(page.get_by_label("Your note")).to_have_value("It should be 22.")


def test_a_click_spans_an_update(page, update):
    page.get_by_role("button", name="Pause").hover()
    page.mouse.down()
    update()
    page.mouse.up()
    expect(page.get_by_role("heading", level=1)).to_contain_text("paused")


def test_a_resized_note_keeps_its_size(page, update):
    note = page.get_by_label("Your note")
    box = note.bounding_box()
    note.hover(position={"x": box["width"] - 6, "y": box["height"] - 6})
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 6, box["y"] + box["height"] + 94, steps=4)
    page.mouse.up()
    update()
    assert note.bounding_box()["height"] == pytest.approx(box["height"] + 100, abs=6)


def test_an_answer_to_a_paused_run_is_shown_and_not_asked_for_again(page, update):
    press(page, "Pause")
    expect(page.get_by_role("heading", level=1)).to_contain_text("paused")
    press(page, "Request changes")
    expect(page.locator(".question")).to_contain_text("answered “Request changes”")
    update()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)


def test_selected_text_stays_selected(page, update):
    page.get_by_role("heading", level=1).dblclick(position={"x": 8, "y": 10})
    update()
    assert page.evaluate("getSelection().toString()") == "Add"


@pytest.fixture
def answer(page, tmp_path):
    """Opens the editor on two nodes, with the check of an edit held back. Gives a function that lets it through."""
    held = []

    def answer():
        (late,) = held
        late.continue_()
        expect(page.locator(".problems")).to_contain_text("Valid")

    with serving(tmp_path) as server:
        page.goto(f"{server.url}#/graphs")
        for id in ("gate1", "command1"):
            press(page, "Add a node")
            press(page, id[:-1])
            expect(node(page, id)).to_be_visible()
        page.route("**/api/preview*", lambda route: held.append(route), times=1)
        page.get_by_label("command", exact=True).fill("true")
        deadline = time.monotonic() + 20
        while not held and time.monotonic() < deadline:
            page.wait_for_timeout(10)
        yield answer


def test_a_node_stays_under_the_pointer_while_it_is_dragged(page, answer):
    grab(page, node(page, "command1"), (500, 650))
    answer()
    assert centre(node(page, "command1")) == pytest.approx((500, 650), abs=6)


def test_a_dropped_node_does_not_jump_back(page, answer):
    grab(page, node(page, "command1"), (500, 650))
    page.mouse.up()
    page.route("**/api/preview*", lambda route: None)
    answer()
    assert centre(node(page, "command1")) == pytest.approx((500, 650), abs=6)


def test_a_link_is_drawn_through_an_update(page, answer):
    grab(page, node(page, "gate1").locator(".port"), centre(node(page, "command1")))
    answer()
    expect(page.locator(".band")).to_have_count(1)
    page.mouse.up()
    expect(page.locator(".line")).to_have_count(1)


def test_a_click_that_ends_a_rename_counts(page, answer):
    answer()
    page.get_by_label("id", exact=True).fill("check")
    page.get_by_role("button", name="Delete node").hover()
    page.mouse.down()
    expect(node(page, "check")).to_be_visible()
    page.mouse.up()
    expect(page.locator("[data-node]")).to_have_count(1)


def test_a_tap_that_ends_a_rename_selects_what_was_tapped(page, answer):
    answer()
    page.get_by_label("id", exact=True).fill("check")
    node(page, "gate1").click()
    expect(node(page, "check")).to_be_visible()
    expect(page.get_by_label("id", exact=True)).to_have_value("gate1")


def test_undo_in_a_field_brings_back_no_text_of_another_node(page, tmp_path):
    with serving(tmp_path) as server:
        page.goto(f"{server.url}#/graphs")
        prompt = page.get_by_label("prompt")
        for keys in (["x", "Control+a", "Control+x"], ["Control+z"]):
            press(page, "Add a node")
            press(page, "agent")
            for key in keys:
                prompt.press(key)
        expect(node(page, "agent2")).to_be_visible()
        assert prompt.input_value() == ""


def tree(dice, depth):
    """Children as `[tag, attributes, children]`, or text."""

    def child():
        names = dice.sample(["data-key", "title", "class"], dice.randrange(3))
        return [dice.choice(["p", "div"]), {name: dice.choice("abc") for name in names}, tree(dice, depth - 1)]

    return [child() if depth and dice.random() < 0.7 else dice.choice("xyz") for _ in range(dice.randrange(5))]


def test_a_page_that_was_changed_in_place_equals_one_built_afresh(page, tmp_path):
    dice = random.Random(1)
    differing = """async (trees) => {
        const { fill, h } = await import("/static/dom.js");
        const made = (item) => (item.map ? h(item[0], item[1], item[2].map(made)) : item);
        const kept = h("div");
        return trees.filter((tree) => (fill(kept, tree.map(made)), !kept.isEqualNode(h("div", {}, tree.map(made)))));
    }"""
    with serving(tmp_path) as server:
        page.goto(server.url)
        assert page.evaluate(differing, [tree(dice, 3) for _ in range(300)]) == []
