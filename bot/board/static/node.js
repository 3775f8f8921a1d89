// One node of a run: each attempt with what went in and what came out, and the rework that it was part of.

import { button, code, empty, h, list, titled } from "./dom.js";
import { badge, duration, nodeBadges, runLink, tone } from "./format.js";

// `choose` is called with the number of the attempt to show.
export function nodePanel(run, node, choose) {
  const links = (title, ids) =>
    ids.length > 0 &&
    h(
      "p.row",
      {},
      h("span.muted", {}, title),
      ids.map((id) => h("a", { href: runLink(run, id) }, id)),
    );
  function chip({ state, item }, index) {
    const about = `Attempt ${index + 1}: ${state} ${item}`.trim();
    const attributes = { title: about, "aria-label": about, "aria-pressed": String(index + 1 === node.attempt.number) };
    return button(index + 1, () => choose(index + 1), `.chip.${tone(state)}`, attributes);
  }
  return [
    h("h2", {}, node.title || node.id, " ", nodeBadges(node)),
    h("p.muted", {}, [node.id, node.type, node.detail].filter(Boolean).join(" · ")),
    links("After", node.before),
    links("Before", node.after),
    links("Inside", node.inside),
    node.attempts.length > 1 && titled("Attempts", h("div.chips", {}, node.attempts.map(chip))),
    node.attempt ? attempt(node.attempt) : empty("Not reached", "This node has not run."),
    titled("Rework", node.rework.map(request)),
    node.settings && h("details", { "data-key": "settings" }, h("summary", {}, "Settings"), code(node.settings)),
  ];
}

function attempt(step) {
  const took = step.started && step.ended && duration(step.ended - step.started);
  const facts = [step.item && `item ${step.item}`, took, step.model, step.spent].filter(Boolean).join(" · ");
  const isError = step.state.startsWith("failed");
  return [
    h(
      "section.entry",
      {},
      h("strong", {}, `Attempt ${step.number} `),
      badge(step.state),
      h("span.muted", {}, ` ${facts}`),
      step.reason && h(isError ? "p.banner.bad" : "p.text", {}, step.reason),
      titled("Lanes that failed", list(step.fallbacks)),
      titled(step.version ? `Handoff v${step.version}` : "Summary", step.summary && h("p.text", {}, step.summary)),
      step.lists.map(([title, items]) => titled(title, list(items))),
      titled("Output", code(step.output)),
    ),
    step.told.length > 0 &&
      h(
        "section.entry",
        {},
        h("strong", {}, "What it was told"),
        step.told.map(([title, text]) => titled(title, code(text))),
      ),
  ];
}

function request({ id, status, trail, acceptance, evidence }) {
  const hop = ({ node, verb, target, text }) => [h("strong", {}, `${node} ${verb} ${target}`.trim()), `: ${text}`];
  return h(
    "article.entry",
    {},
    h("div.row", {}, h("strong", {}, id), badge(status)),
    list(trail.map(hop)),
    acceptance && h("p.muted", {}, `Wanted: ${acceptance}`),
    evidence.length > 0 && h("p.muted", {}, `Evidence: ${evidence.join(", ")}`),
  );
}
