// The tabs of a run's page.

import { button, code, empty, h, list, titled } from "./dom.js";
import { badge, moment, nodeBadges, plural, runLink } from "./format.js";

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
    titled(
      "Discussion",
      comments?.map((comment) => text(`${comment.by}: ${comment.text}`)),
    ),
    sections,
  ];
}

const PROVING = {
  change: "The change is being proved now.",
  merge: "The target branch has moved. The merge is being proved now.",
};

// `showLine` opens the diff at a line.
export function proofTab({ proofs: { change, merge, pending, earlier } }, showLine) {
  const none = pending ? PROVING[pending] : "The system runs the tests itself once there is a finished change.";
  const old = (proof) => h("details.entry", {}, h("summary", {}, `Tree ${proof.tree.slice(0, 10)}`), proofParts(proof));
  return [
    change ? proofParts(change, showLine) : empty("No result yet", none),
    change && pending && h("p.banner", {}, PROVING[pending]),
    merge && h("section.entry", {}, h("h2", {}, "Merged with the target branch, which has moved"), proofParts(merge)),
    earlier.length > 0 &&
      h("details", { "data-key": "earlier" }, h("summary", {}, "Proofs of earlier commits"), earlier.map(old)),
  ];
}

function proofParts(proof, showLine) {
  const row = ({ name, verdict, detail }) =>
    h("tr", {}, h("th", {}, name), h("td", {}, badge(verdict)), h("td", {}, detail));
  const declared = proof.declares.map(({ kind, test, reason }) => `${test || kind}: ${reason}`);
  function finding({ path, line, end, detail, code: text }) {
    const place = `${path}:${line}${end > line ? `–${end}` : ""}`;
    return [
      showLine ? button(place, () => showLine(path, line), ".quiet") : place,
      " ",
      detail,
      text && h("pre", {}, text),
    ];
  }
  const criterion = ({ text, tests }) => [
    text,
    list(tests.map(({ name, seen }) => `${name}: ${seen}`)) || list(["no test"]),
  ];
  return [
    titled("Declared by the agent, for you to judge", list(declared)),
    titled(`Observed on tree ${proof.tree.slice(0, 10)}`, h("table.proof", {}, proof.rows.map(row))),
    titled("No test notices if these lines break", list(proof.unpinned?.map(finding))),
    titled("There was no time to try these lines", list(proof.untried?.map(finding))),
    titled("Acceptance criteria", list(proof.criteria?.map(criterion))),
    titled("Noticed by the system", list(proof.notices)),
    titled("Said back to the implementer", code(proof.feedback)),
  ];
}

export function timelineTab({ timeline, earlier }) {
  const rows = timeline.toReversed().map(({ at, text }) => h("li", {}, moment(at), h("span.text", {}, text)));
  return [h("ol.timeline", {}, rows), earlier > 0 && h("p.hint", {}, `${plural(earlier, "earlier event")}.`)];
}

export function notesTab({ notes, replaced }) {
  if (!notes.length && !replaced.length)
    return empty("No notes", "A note reaches the run's agents. Decisions show here too.");
  const note = ({ at, by, text, outcome, unread }) => {
    const state = outcome ? badge(outcome) : unread && h("span.muted", {}, "not read yet");
    return h(
      "article.entry",
      {},
      h("div.row", {}, h("strong", {}, by), state, at && moment(at)),
      h("p.text", {}, text),
    );
  };
  const unused = replaced.map(({ by, note: text, outcome }) => note({ by, text, outcome }));
  return [notes.map(note), titled("Replaced by a later answer before they took effect", unused)];
}

export function nodesTab({ id, nodes }) {
  const row = (node) => {
    const cells = [h("a", { href: runLink(id, node.id) }, node.id), node.type, nodeBadges(node), node.steps];
    return h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    );
  };
  const heads = ["Node", "Type", "State", "Steps"].map((name) => h("th", {}, name));
  return h("table", {}, h("tr", {}, heads), nodes.map(row));
}
