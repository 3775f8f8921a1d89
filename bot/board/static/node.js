// One node of a run: each attempt with what went in and what came out, and the rework that it was part of.

import { code, empty, h, list, titled } from "./dom.js";
import { badge, duration, runLink } from "./format.js";

export function nodePanel(run, node) {
  const links = (title, ids) =>
    ids.length > 0 && h("p.row", {}, h("span.muted", {}, title), ids.map((id) => h("a", { href: runLink(run, id) }, id)));
  return [
    h("h2", {}, node.title || node.id, " ", badge(node.state)),
    h("p.muted", {}, [node.id, node.type, node.detail].filter(Boolean).join(" · ")),
    links("After", node.before),
    links("Before", node.after),
    links("Inside", node.inside),
    node.attempts.toReversed().map((each, index) => attempt(node.id, each, index === 0)),
    !node.attempts.length && empty("Not reached", "This node has not run."),
    titled("Rework", node.rework.map(request)),
    node.settings && h("details", { "data-key": "settings" }, h("summary", {}, "Settings"), code(node.settings)),
  ];
}

function attempt(node, step, open) {
  const took = step.started && step.ended && duration(step.ended - step.started);
  const facts = [step.item !== null && `item ${step.item}`, took, step.model, step.spent].filter(Boolean).join(" · ");
  const received = step.received.map(({ node: from, version, summary }) => `${from} v${version}: ${summary}`);
  const isError = step.state.startsWith("failed");
  return h(
    "details.entry",
    { open, "data-key": `${node} ${step.number}` },
    h("summary", {}, `Attempt ${step.number} `, badge(step.state), h("span.muted", {}, ` ${facts}`)),
    step.reason && h(isError ? "p.banner.bad" : "p.text", {}, step.reason),
    titled("The attempt before failed", step.failure && h("p.text", {}, step.failure)),
    titled("Lanes that failed", list(step.fallbacks)),
    titled(step.version ? `Handoff v${step.version}` : "Summary", step.summary && h("p.text", {}, step.summary)),
    titled("Output", code(step.output)),
    titled("Artifacts", list(step.artifacts)),
    titled("Open issues", list(step.issues)),
    titled("Input", code(step.input)),
    titled("Handed to it", list(received)),
  );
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
