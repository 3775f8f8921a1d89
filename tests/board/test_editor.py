"""The editor in Chromium."""

import json
import re

import pytest

from bot.graph.load import load_graph
from tests.rigs.board import centre, drag, expect, node, press, serving
from tests.rigs.bot import Bot
from tests.rigs.model import ModelServer, finish
from tests.rigs.repo import write
from tests.rigs.sample import CONFIG

pytestmark = pytest.mark.real

CHECKS = """\
# Two checks.
nodes:
  - { id: 检查, prompt: Look. } # the first
  - { id: 检查二, prompt: Look again. }
  - id: sum
    needs: [检查, 检查二]
    inputs: { one: $nodes.检查.summary, two: $context.nodes.检查二.summary }
"""


@pytest.fixture
def path(tmp_path):
    write(tmp_path, {"graphs/checks.yaml": CHECKS})
    return tmp_path / "graphs/checks.yaml"


@pytest.fixture
def editor(page, path, tmp_path):
    with serving(tmp_path) as server:
        page.goto(f"{server.url}#/graphs/checks")
        expect(page.locator(".problems")).to_contain_text("Valid")
        yield


def add(page, kind, id):
    press(page, "Add a node")
    press(page, kind)
    expect(node(page, id)).to_be_visible()


def link(page, source, target):
    drag(page, node(page, source).locator(".port"), centre(node(page, target)))
    expect(page.locator(".line")).not_to_have_count(0)


def saved(page):
    expect(page.locator("#toasts")).to_contain_text("Saved graphs/")


def test_an_id_that_is_still_being_typed_is_saved_and_only_its_references_follow(page, editor, path):
    node(page, "检查").click()
    page.get_by_label("id", exact=True).fill("first")
    page.keyboard.press("Control+s")
    saved(page)
    assert path.read_text() == re.sub("检查(?!二)", "first", CHECKS)


def test_a_double_click_on_save_saves(page, editor, path):
    node(page, "sum").click()
    page.get_by_label("prompt").fill("Sum up.")
    page.get_by_role("button", name="Save", exact=True).dblclick()
    saved(page)
    page.get_by_label("prompt").fill("Sum it up.")
    press(page, "YAML")
    expect(page.locator("dialog")).to_contain_text("Sum it up.")
    expect(page.locator(".notices")).to_be_empty()
    assert path.read_text() == CHECKS + "    prompt: Sum up.\n"


def test_a_problem_marks_its_node_and_opens_its_field(page, editor):
    node(page, "检查二").press("Delete")
    expect(node(page, "sum")).to_have_class(re.compile("bad"))
    page.locator(".problem").click()
    expect(page.get_by_label("id", exact=True)).to_have_value("sum")
    expect(page.get_by_label("inputs")).to_be_focused()


def test_a_new_node_takes_its_prompt_at_once_and_keeps_it_through_another_type(page, editor):
    add(page, "agent", "agent1")
    page.keyboard.type("Think.")
    for kind in ("command", "agent"):
        press(page, "Change the type")
        page.locator(".panel").get_by_role("button", name=kind, exact=True).click()
    expect(page.get_by_label("prompt")).to_have_value("Think.")


def test_shapes_and_lines_may_come_before_the_fields(page, editor, tmp_path):
    press(page, "New")
    expect(page.locator("[data-node]")).to_have_count(0)
    for kind in ("command", "agent"):
        add(page, kind, f"{kind}1")
    link(page, "command1", "agent1")
    page.get_by_label("fail").check()
    page.get_by_label("complete").uncheck()
    expect(page.locator(".line")).to_have_text("fail")
    node(page, "command1").press("Enter")
    page.keyboard.type("true")
    page.get_by_label("Graph name").fill("retry")
    press(page, "Save")
    saved(page)
    graph = load_graph((tmp_path / "graphs/retry.yaml").read_bytes(), "retry.yaml")
    assert graph.targets == {("command1", "fail"): ["agent1"]}
    assert graph.by_id["command1"].command == "true"


def test_a_line_from_a_fanout_names_its_target(page, editor):
    add(page, "fanout", "fanout1")
    link(page, "fanout1", "sum")
    expect(page.get_by_label("target", exact=True)).to_have_value("sum")


def test_another_graph_is_opened_and_the_edits_wait(page, editor):
    node(page, "sum").click()
    page.get_by_label("prompt").fill("Sum up.")
    for name in ("feature-delivery", "checks"):
        press(page, "Open")
        press(page, name)
        expect(page.get_by_label("Graph name")).to_have_value(name)
    node(page, "sum").click()
    expect(page.get_by_label("prompt")).to_have_value("Sum up.")
    press(page, "Discard them")
    expect(page.get_by_label("prompt")).to_have_value("")


def test_a_change_on_disk_is_loaded_but_never_over_unsaved_edits(page, editor, path):
    path.write_text(CHECKS + "  - id: second\n")
    node(page, "second").click()
    page.get_by_label("prompt").fill("Mine.")
    path.write_text(CHECKS + "  - id: third\n")
    expect(page.locator(".notices")).to_contain_text("changed on disk")
    expect(page.get_by_label("prompt")).to_have_value("Mine.")
    press(page, "Load it from disk")
    expect(node(page, "third")).to_be_visible()
    press(page, "Undo")
    expect(node(page, "second")).to_be_visible()


def test_edits_outlast_the_board_and_the_browser(page, browser, path, tmp_path):
    page.on("dialog", lambda leaving: leaving.accept())
    with serving(tmp_path) as server:
        page.goto(f"{server.url}#/graphs/checks")
        node(page, "sum").click()
        page.get_by_label("title").fill("Before")
        expect(node(page, "sum")).to_contain_text("Before")
    page.get_by_label("title").press_sequentially(" and after")
    expect(page.locator(".problems")).to_contain_text("Your edits are kept")
    expect(page.locator("#toasts")).to_be_empty()
    with serving(tmp_path) as server, browser.new_page() as elsewhere:
        for each in (page, elsewhere):
            each.goto(f"{server.url}#/graphs/checks")
            expect(node(each, "sum")).to_contain_text("Before and after")
    assert path.read_text() == CHECKS


def test_a_graph_is_built_saved_and_run(page, tmp_path):
    with ModelServer() as model:
        model.script(finish(summary="Hello from the lane."))
        write(tmp_path, {CONFIG: json.dumps({"lanes": {"careful": model.lane()}})})
        with serving(tmp_path) as server:
            page.goto(f"{server.url}#/graphs")
            problems = page.locator(".problems")
            press(page, "Add a node")
            press(page, "agent")
            page.get_by_label("id", exact=True).fill("greet")
            page.keyboard.press("Tab")
            expect(node(page, "greet")).to_be_visible()
            page.get_by_label("prompt").fill("Say hello.")
            page.get_by_label("lane", exact=True).select_option("careful")
            press(page, "Add a node")
            press(page, "command")
            expect(problems).to_contain_text("`command`")
            page.get_by_label("command", exact=True).fill('echo "$INPUT_SAID" > said.txt')
            page.get_by_label("inputs").fill("said: $nodes.greet.summary")
            expect(problems).to_contain_text("Valid")

            drag(page, node(page, "command1"), (500, 650))
            for _ in ("drawn and deleted", "drawn again"):
                for line in page.locator(".line").all():
                    line.press("Delete")
                expect(page.locator(".line")).to_have_count(0)
                drag(page, node(page, "greet").locator(".port"), (500, 650))
                expect(page.locator(".line")).to_have_count(1)

            node(page, "greet").press("Delete")
            expect(node(page, "greet")).to_have_count(0)
            page.keyboard.press("Control+z")
            expect(page.locator(".line")).to_have_count(1)

            page.get_by_label("Graph name").fill("hello")
            press(page, "Save")
            expect(page.locator("#toasts")).to_contain_text("Saved graphs/hello.yaml")
            saved = (tmp_path / "graphs/hello.yaml").read_bytes()
            graph = load_graph(saved, "hello.yaml", ["careful"])
            assert [(edge.source, edge.target) for edge in graph.edges] == [("greet", "command1")]
            assert b"layout:" in saved
            assert model.requests == []
            assert Bot(tmp_path).runs() == {}

            press(page, "Save and run")
            press(page, "Run")
            expect(page.get_by_role("heading", level=1)).to_have_text("hello done")
    assert (tmp_path / "said.txt").read_text() == "Hello from the lane.\n"
