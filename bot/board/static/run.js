// One run: its graph, live, beside what it asks, what it made and what happened. The server says how it stands.

import { get, oneAtATime } from "./api.js";
import { canvas, pressable } from "./canvas.js";
import { answerBox, commandButtons, commentsBox } from "./commands.js";
import { diffTab, lineKey } from "./diff.js";
import { button, empty, fill, h } from "./dom.js";
import { draftsOf } from "./drafts.js";
import { badge, runLink, spend, tone } from "./format.js";
import { nodePanel } from "./node.js";
import { nodesTab, notesTab, proofTab, prose, specTab, timelineTab } from "./tabs.js";

const TABS = ["Review", "Spec", "Diff", "Proof", "Timeline", "Notes", "Nodes"];
const LEVELS = { error: ".bad", warning: ".warn", info: "" };

export function runPage(id) {
  let [card, run, node, diff, failure] = [];
  let [selected, attempt, chosenTab, loaded] = ["", 0, null, ""];
  const select = (name) => (location.hash = runLink(id, name));
  const graph = canvas(() => select(selected === run?.inside ? "" : run?.inside));
  const parts = ["header.heading", "div.crumbs", "div.notices", "div.tabs", "div.panel", "div.answer.asks"];
  const [heading, crumbs, notices, tabs, panel, answer] = parts.map((each) => h(each));
  const side = h("aside", { onkeydown }, notices, tabs, panel, answer);
  const element = h("div.split.run", {}, heading, graph.element, side);
  graph.element.append(crumbs);

  // Until the person chooses one, it is the question, if there is one.
  function tab() {
    const asks = run.questions.length > 0;
    if (chosenTab && (asks || chosenTab !== "Review")) return chosenTab;
    return asks ? "Review" : "Spec";
  }

  function showAttempt(number) {
    attempt = number;
    load();
  }

  const load = oneAtATime(async () => {
    const before = run;
    try {
      const asked = { id, node: selected, attempt };
      const found = await Promise.all([get("run", asked), selected && get("node", asked)]);
      const { commit } = found[0];
      if (chosenTab === "Diff" && diff?.commit !== commit) diff = { commit, ...(await get("diff", { id })) };
      [run, node, failure] = [...found, null];
    } catch (error) {
      failure = error.message;
    }
    draw();
    const inDrawing = (path) => (path?.startsWith(prefix()) ? path.slice(prefix().length).split("/")[0] : null);
    const focus = selected || card?.node || run?.nodes.findLast((each) => each.steps)?.id;
    if (run?.inside !== before?.inside) graph.frame(inDrawing(focus));
    else if (!selected && card?.state === "running") graph.reveal(inDrawing(card.node));
  });

  const page = {
    id,
    drafts: draftsOf(id),
    sent: new Set(),
    changing: new Set(),
    unfolded: new Set(),
    redraw: draw,
    reload: load,
  };
  const prefix = () => (run?.inside ? `${run.inside}/` : "");

  function draw() {
    if (!card) return fill(panel, empty("There is no such run", h("a", { href: "#/" }, "Back to the runs")));
    fill(heading, title(card, run), h("div.row", {}, commandButtons(card, run, page.drafts)));
    if (failure || !run) return fill(panel, failure && h("p.banner.bad", {}, failure));
    drawGraph();
    fill(notices, run.notices.map(notice));
    fill(tabs, TABS.filter((name) => name !== "Review" || run.questions.length).map(tabButton));
    fill(panel, node ? nodePanel(id, node, showAttempt) : content());
    const reviewsHere = run.questions.some(({ kind, url, answer: given }) => kind === "change" && !url && !given);
    fill(answer, pinned() && question(pinned(), false), !reviewsHere && mayComment() && commentsBox(page));
  }

  function drawGraph() {
    const taken = new Set(run.taken.map((pair) => JSON.stringify(pair)));
    const here = run.nodes.filter(
      (each) => each.id.startsWith(prefix()) && !each.id.slice(prefix().length).includes("/"),
    );
    const shown = ({ id: path, title, type, state, stalled, failed, steps }) => ({
      id: path.slice(prefix().length),
      title: title || path.slice(prefix().length),
      caption: `${type} · ${failed ? `${failed} failed` : state}`,
      count: steps > 1 && steps,
      classes: `${stalled || failed ? "bad" : tone(state)} ${path === selected ? "selected" : ""}`,
      attributes: pressable(() => select(path)),
    });
    const walked = ({ from, to }) => ({
      classes: taken.has(JSON.stringify([prefix() + from, prefix() + to])) ? "taken" : "",
    });
    graph.draw(run.drawing, here.map(shown), walked);
    const names = run.inside ? run.inside.split("/") : [];
    const crumb = (name, index) => [" / ", h("a", { href: runLink(id, names.slice(0, index + 1).join("/")) }, name)];
    fill(crumbs, run.inside && [h("a", { href: runLink(id) }, card.graph), names.map(crumb)]);
  }

  function notice({ level, text, node: path }) {
    const details = path && [" ", h("a", { href: runLink(id, path) }, `Open ${path}`)];
    return h(`p.banner${LEVELS[level]}`, {}, text, details);
  }

  // The question whose buttons stay in view under every tab: the review of the change, or the only one.
  const pinned = () => run.questions.find(({ kind }) => kind === "change" || run.questions.length === 1);

  const mayComment = () => run.commands.includes("note");

  function question(asked, withPage) {
    return h(
      "section.question",
      { "data-key": asked.step }, // so that a half-made click or note never passes to a later question
      h("h2", {}, asked.title, asked.item && h("span.muted", {}, ` · item ${asked.item}`)),
      withPage && prose(asked.page),
      asked.why && h(asked.kind === "text" || asked.url ? "p.text" : "p.banner.warn", {}, asked.why),
      answerBox(page, asked),
    );
  }

  function tabButton(name) {
    return button(name, () => openTab(name), "", { "aria-pressed": String(!selected && name === tab()) });
  }

  function openTab(name) {
    [chosenTab, node, panel.scrollTop] = [name, null, 0];
    if (selected) select();
    else return load();
  }

  async function showLine(path, line) {
    page.unfolded.add(path);
    await openTab("Diff");
    panel.querySelector(`[data-key="${CSS.escape(lineKey(path, line))}"]`)?.scrollIntoView({ block: "center" });
  }

  function content() {
    const own = (asked) =>
      asked.page.length ? prose(asked.page) : h("p.hint", {}, "Look at the other tabs, and answer below.");
    const show = {
      Review: () => run.questions.map((asked) => (asked === pinned() ? own(asked) : question(asked, true))),
      Diff: () => diff && diffTab(page, diff, run.proofs.change, mayComment()),
      Proof: () => proofTab(run, showLine),
      Spec: specTab,
      Timeline: timelineTab,
      Notes: notesTab,
      Nodes: nodesTab,
    };
    return show[tab()](run);
  }

  function onkeydown(event) {
    if (event.key === "Escape" && !event.target.matches("textarea")) select();
  }

  return {
    element,
    visit(_, name = "") {
      [selected, attempt, panel.scrollTop] = [name, 0, 0];
    },
    update(values) {
      card = values[`run:${id}`];
      const wanted = JSON.stringify([card?.seq, card?.state, selected, values.work?.busy, values.reviews]);
      if (!card || !run) draw();
      if (card && wanted !== loaded) load();
      loaded = wanted;
    },
  };
}

function title(card, run) {
  const facts = [card.id, card.graph, run?.branch, spend(card)].filter(Boolean).join(" · ");
  const pull = run?.url && [" · ", h("a", { href: run.url }, "pull request")];
  const state = card.merged ? "merged" : (run?.state ?? card.state);
  const badges = [state, card.archived && "archived"].filter(Boolean).map((word) => [" ", badge(word)]);
  return h("div", {}, h("h1", {}, card.title, badges), h("span.muted", {}, facts, pull));
}
