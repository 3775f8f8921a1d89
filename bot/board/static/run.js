// One run: its graph, live, beside what it asks, what it made and what happened.

import { actions, decision, leaveNote } from "./commands.js";
import { canvas, pressable } from "./canvas.js";
import { button, empty, fill, h } from "./dom.js";
import { nodePanel } from "./node.js";
import { get, oneAtATime } from "./api.js";
import { diffTab, nodesTab, notesTab, proofTab, prose, specTab, timelineTab } from "./tabs.js";
import { badge, runLink, spend, stateOf, tone } from "./format.js";

const TABS = ["Spec", "Diff", "Proof", "Timeline", "Notes", "Nodes"];

export function runPage(id) {
  let [card, run, node, diff, failure] = [];
  let [selected, tab, loaded] = ["", "Spec", ""];
  const sent = new Set();
  const select = (name) => (location.hash = runLink(id, name));
  const graph = canvas(() => select());
  const [heading, asks, tabs, panel] = ["header.heading", "div.asks", "div.tabs", "div.panel"].map((each) => h(each));
  const side = h("aside", { onkeydown: (event) => event.key === "Escape" && select() }, asks, tabs, panel);
  const element = h("div.split", {}, heading, graph.element, side);

  const load = oneAtATime(async () => {
    const first = !run;
    try {
      [run, node] = await Promise.all([get("run", { id }), selected && get("node", { id, node: selected })]);
      if (tab === "Diff" && diff?.commit !== run.commit) diff = { commit: run.commit, ...(await get("diff", { id })) };
      failure = null;
    } catch (error) {
      failure = error.message;
    }
    draw();
    if (first) graph.frame(selected || card?.node || run?.nodes.findLast((each) => each.steps)?.id);
    else if (!selected && card?.status === "running") graph.reveal(card.node);
  });

  function draw() {
    if (!card) return fill(panel, empty("There is no such run", h("a", { href: "#/" }, "Back to the runs")));
    fill(heading, title(card, run), h("div.row", {}, actions(card, run)));
    if (failure || !run) return fill(panel, failure && h("p.banner.bad", {}, failure));
    drawGraph();
    fill(asks, standing(), run.questions.map(question));
    fill(tabs, TABS.map(tabButton));
    fill(panel, node ? nodePanel(id, node) : content());
  }

  function drawGraph() {
    const taken = new Set(run.taken.map((pair) => JSON.stringify(pair)));
    const shown = ({ id: name, title, type, state, stalled, steps }) => ({
      id: name,
      title: title || name,
      caption: `${type} · ${state}`,
      count: steps > 1 && steps,
      classes: `${stalled ? "bad" : tone(state)} ${name === selected.split("/")[0] ? "selected" : ""}`,
      attributes: pressable(() => select(name)),
    });
    const walked = ({ from, to }) => ({ classes: taken.has(JSON.stringify([from, to])) ? "taken" : "" });
    graph.draw(run.drawing, run.nodes.map(shown), walked);
  }

  function standing() {
    const answer = card.asks && !run.questions.length && button("Answer", () => leaveNote(id, "Your answer"), ".primary");
    const kind = card.status === "blocked" ? ".bad" : "";
    const told = run.reason && !run.questions.length && h(`div.banner${kind}`, {}, h("p", {}, run.reason), answer);
    return [told, run.report && h("p.banner.bad", {}, run.report)];
  }

  function question(asked) {
    const onGitHub = asked.url && h("a.button.primary", { href: asked.url }, "Review on GitHub");
    return h(
      "section.question",
      { "data-key": asked.step }, // so that a half-made click or note never passes to a later question
      h("h2", {}, asked.title),
      (asked.approved || asked.url) && h("p", {}, asked.reason),
      asked.body && !asked.approved && h("details", { open: true }, h("summary", {}, "What you are asked"), prose(asked.body)),
      onGitHub || (!asked.approved && decision(id, asked, sent)),
    );
  }

  function tabButton(name) {
    function open() {
      [tab, node] = [name, null];
      if (selected) select();
      else load();
    }
    return button(name, open, "", { "aria-pressed": String(!selected && name === tab) });
  }

  function content() {
    const show = { Spec: specTab, Proof: proofTab, Timeline: timelineTab, Notes: notesTab, Nodes: nodesTab };
    return tab === "Diff" ? diff && diffTab(diff) : show[tab](run);
  }

  return {
    element,
    visit(_, name = "") {
      selected = name;
      if (name) tabs.scrollIntoView();
    },
    update(values) {
      card = values[`run:${id}`];
      const wanted = JSON.stringify([card?.seq, selected, values.work?.busy]);
      if (!card || !run) draw();
      if (card && wanted !== loaded) load();
      loaded = wanted;
    },
  };
}

function title(card, run) {
  const facts = [card.id, card.graph, run?.branch, spend(card)].filter(Boolean).join(" · ");
  const pull = run?.url && [" · ", h("a", { href: run.url }, "pull request")];
  return h("div", {}, h("h1", {}, card.title, " ", badge(stateOf(card))), h("span.muted", {}, facts, pull));
}
