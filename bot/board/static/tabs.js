// The tabs of a run's page.

import { code, empty, h, list, titled } from "./dom.js";
import { badge, moment, plural, runLink } from "./format.js";

// The server has parsed the Markdown into tags with no attributes.
export function prose(items) {
  const part = (item) => (typeof item === "string" ? item : h(item[0], {}, item.slice(1).map(part)));
  return h("div.prose", {}, items.map(part));
}

export function specTab({ requirement, spec, description, input }) {
  const text = (value) => value && h("p.text", {}, value);
  const { title, body, acceptance, comments } = requirement ?? {};
  const sections = Object.entries(spec ?? {}).map(([name, value]) =>
    titled(name.replaceAll("_", " "), Array.isArray(value) ? list(value) : text(value)),
  );
  if (!requirement) return [sections, titled("Graph", text(description)), titled("Input", code(input) || "None.")];
  return [
    titled("Requirement", h("p", {}, h("strong", {}, title)), text(body)),
    titled("Acceptance", list(acceptance)),
    titled("Discussion", comments?.map((comment) => text(`${comment.by}: ${comment.text}`))),
    sections,
  ];
}

export function diffTab({ text, cut }) {
  if (!text) return empty("No change yet", "The diff shows here once an agent has changed a file.");
  const files = text.split(/^(?=diff --git )/m).map(fileDiff);
  return [files, cut && h("p.banner.bad", {}, "This diff is cut short. Read the rest with git before you decide.")];
}

function fileDiff(text, index) {
  const [header, ...lines] = text.replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  const [about, hunks] = first < 0 ? [lines, []] : [lines.slice(0, first), lines.slice(first)];
  const name = header.match(/^diff --git a\/(.*) b\/\1$/)?.[1] ?? header.replace("diff --git ", "");
  const kinds = { "+": ".added", "-": ".removed", "@": ".hunk" };
  const count = (sign) => hunks.filter((line) => line[0] === sign).length;
  const notes = about.filter((line) => !/^(index|---|\+\+\+) /.test(line));
  return h(
    "details.diff",
    { open: lines.length < 1000, "data-key": `file ${index}` },
    h("summary", {}, h("code", {}, name), h("span.muted", {}, ` +${count("+")} −${count("-")}`)),
    h(
      "pre",
      { tabindex: 0 },
      notes.map((line) => h("span.hunk", {}, line)),
      hunks.map((line) => h(`span${kinds[line[0]] ?? ""}`, {}, line)),
    ),
  );
}

export function proofTab({ proof }) {
  if (!proof) return empty("No proof yet", "The system runs the tests itself once there is a change.");
  const cell = (content) => h("td", {}, content);
  const row = ({ name, verdict, detail }) => h("tr", {}, h("th", {}, name), cell(badge(verdict)), cell(detail));
  const declared = proof.declares.map(({ kind, test, reason }) => `${test || kind}: ${reason}`);
  return [
    titled("Declared by the agent, for you to judge", list(declared)),
    titled(`Observed on tree ${proof.tree.slice(0, 10)}`, h("table", {}, proof.rows.map(row))),
    titled("Noticed by the system", list(proof.notices)),
    titled("Said back to the implementer", code(proof.feedback)),
  ];
}

export function timelineTab({ timeline, earlier }) {
  const rows = timeline.toReversed().map(({ at, text }) => h("li", {}, moment(at), h("span.text", {}, text)));
  return [h("ol.timeline", {}, rows), earlier > 0 && h("p.hint", {}, `${plural(earlier, "earlier event")}.`)];
}

export function notesTab({ notes }) {
  if (!notes.length) return empty("No notes", "A note reaches the run's next agent. Decisions show here too.");
  const note = ({ at, by, text, outcome, unread }) => {
    const state = outcome ? badge(outcome) : unread && h("span.muted", {}, "not read yet");
    return h("article.entry", {}, h("div.row", {}, h("strong", {}, by), state, moment(at)), h("p.text", {}, text));
  };
  return notes.map(note);
}

export function nodesTab({ id, nodes }) {
  const row = (node) => {
    const cells = [h("a", { href: runLink(id, node.id) }, node.id), node.type, badge(node.state), node.steps];
    return h("tr", {}, cells.map((cell) => h("td", {}, cell)));
  };
  const heads = ["Node", "Type", "State", "Steps"].map((name) => h("th", {}, name));
  return h("table", {}, h("tr", {}, heads), nodes.map(row));
}
