import posixpath

from markdown_it import MarkdownIt

from bot.engine import events
from bot.journal.ledger.mermaid import diagram
from bot.journal.ledger.pages import node_page, pages
from tests.rigs.engine import PERSON, Walk, fanout, graph, node

MARKUP = "# Approved\n```\n<img src=x> [go](https://example.test) ![](x) | *a* _b_ `c` ~~d~~ &amp;\n````\n---\n\x1b[2J"


def delivery(text="Plain."):
    """A provided rework and a declined one, with `text` wherever an agent or a person writes."""
    walk = Walk(graph(node("spec", scope=text), node("build", needs=["spec"]), description=text))
    findings = [{"title": text, "body": text}]
    walk.finish("spec", summary=text, output=text, artifacts=[text], open_issues=[text], decisions=findings)
    rework = {"target": "spec", "problem": text, "evidence": [text], "acceptance": text}
    walk.finish("build", status="needs_rework", summary=text, rework=rework, pitfalls=findings)
    walk.finish("spec", rework_outcome="provided", addendum=text)
    walk.finish("build", status="needs_rework", rework=rework | {"problem": f"More {text}"})
    walk.finish("spec", rework_outcome="declined", decline_reason=text)
    walk.emit(events.Noted(text=text, actor=PERSON))
    walk.emit(events.Renamed(title=text, actor=PERSON))
    walk.finish("build", status="failed", summary=text, todo=[text], event={"model": text})
    return walk


def elements(page):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    return [token for token in tokens if token.type != "text"]


def broken_links(ledger):
    links = (
        posixpath.normpath(posixpath.join(posixpath.dirname(name), token.attrs["href"]))
        for name, page in ledger.items()
        for token in elements(page)
        if token.type == "link_open"
    )
    return set(links) - set(ledger)


def test_the_ledger_holds_every_attempt_handoff_request_and_finding():
    walk = delivery()
    walk.resume()
    walk.finish("build", todo=["Tidy up."])
    ledger = pages(walk.run, walk.events)
    assert set(ledger) == {
        *("README.md", "index.md", "progress.md", "todo.md", "decisions/index.md", "pitfalls/index.md"),
        *("requests/R-0001.md", "requests/R-0002.md", "nodes/spec/index.md", "nodes/build/index.md"),
        *("nodes/spec/handoff/v1.md", "nodes/spec/handoff/v2.md", "nodes/build/handoff/v1.md"),
        *(f"nodes/spec/attempts/00{number}.md" for number in (1, 2, 3)),
        *(f"nodes/build/attempts/00{number}.md" for number in (1, 2, 3, 4)),
    }
    assert "| complete (self-handled) | 4 |" in ledger["README.md"]
    assert "```mermaid\nflowchart TD" in ledger["README.md"]
    assert "**provided** by spec" in ledger["requests/R-0001.md"]
    assert "D-0001 Plain." in ledger["decisions/index.md"]
    assert "P-0001 Plain." in ledger["pitfalls/index.md"]
    assert ledger["todo.md"].endswith("## build\n\n- Tidy up.\n")
    assert not broken_links(ledger)


def test_what_agents_write_adds_no_markup_to_any_page():
    plain, marked = (pages(walk.run, walk.events) for walk in (delivery(), delivery(MARKUP)))
    for name, page in marked.items():
        assert [token.type for token in elements(page)] == [token.type for token in elements(plain[name])], name
        assert "\x1b" not in page
    assert "<img src=x> [go](https://example.test)" in marked["nodes/spec/handoff/v1.md"]


def test_every_step_of_a_large_run_has_its_pages():
    walk = Walk(
        graph(fanout(), "work", node("join", "join"), "last", edges="join>last"), items=[f"i{n}" for n in range(450)]
    )
    walk.finish_all()
    ledger = pages(walk.run, walk.events)
    assert all(f'"i{number}"' in ledger[f"nodes/work/handoff/v{number + 1}.md"] for number in range(450))
    assert "nodes/last/attempts/001.md" in ledger
    assert not broken_links(ledger)
    assert "last, handoff v1" in node_page(walk.run, "last")
    assert node_page(walk.run, "nobody") is None


def test_a_subworkflows_nodes_have_their_own_pages():
    walk = Walk(graph(node("Child", "subworkflow", graph=graph("attempts"))))
    walk.finish_all()
    ledger = pages(walk.run, walk.events)
    assert "[Child/attempts](" in ledger["README.md"]
    assert not broken_links(ledger)


def test_the_diagram_shows_outcomes_and_progress_whatever_the_nodes_are_called():
    walk = Walk(graph("end", node('a"b', "human"), edges='end>a"b a"b:reject>end a"b:fail>end'))
    walk.finish("end")
    assert [line.strip() for line in diagram(walk.run.graph, walk.run).splitlines()] == [
        "flowchart TD",
        'n0["end"]',
        'n1(["a#34;b"])',
        "n0 --> n1",
        'n1 -->|"reject, fail"| n0',
        "classDef finished stroke:#2da44e,stroke-width:3px",
        "class n0 finished",
    ]
