// The editor's side panel: the fields of the graph, of one node, or of the links between two.

import { attempt, button, h, menu } from "./dom.js";
import * as edits from "./graph_edits.js";

const { idOf, nodeOf, setField } = edits;

// `editor` has the `form`, and the ways to edit it. Of those, `change` redraws this panel and `type` does not.
export function inspector(editor, selected) {
  if (selected?.kind) return linkPanel(editor, selected);
  const node = selected && nodeOf(editor.form, selected.node);
  return node ? nodePanel(editor, node) : graphPanel(editor);
}

// The field that is filled in first.
const isMain = ({ key, required }) => Boolean(required) || key === "prompt";

function labelled(key, control, { help, required } = {}) {
  const selector = isMain({ key, required }) ? "label.field.main" : "label.field";
  return h(
    selector,
    { "data-field": key },
    h("span", {}, required ? `${key} *` : key),
    control,
    help && h("small", {}, help),
  );
}

// Each node has text boxes of its own, since a browser keeps a box's undo history and scroll position with it.
const owners = new WeakMap();
function keyOf(fields, key) {
  if (!owners.has(fields)) owners.set(fields, Math.random());
  return `${owners.get(fields)} ${key}`;
}

function picker(key, choices, value, onpick, none = "") {
  const options = [...new Set(["", ...choices, value])];
  const onchange = (event) => onpick(event.target.value);
  const option = (choice) => h("option", { value: choice }, choice || none);
  return h("select", { value, onchange, "data-key": key, "aria-label": key }, options.map(option));
}

function field(editor, fields, { key, kind, help, required, default: usual, choices }) {
  const value = fields[key] ?? "";
  const set = (text) => editor.type(`${fields.id} ${key}`, () => setField(fields, key, text));
  const oninput = (event) => set(event.target.value);
  const shared = { value, placeholder: usual, "data-key": keyOf(fields, key), "aria-label": key, oninput };
  const rows = Math.min(Math.max(value.split("\n").length, kind === "block" ? 2 : 4), 14);
  const controls = {
    pick: () => picker(key, choices ?? editor.form.nodes.map(idOf), value, set, usual),
    paragraph: () => h("textarea", { ...shared, rows }),
    block: () => h("textarea.yaml", { ...shared, rows, spellcheck: "false", placeholder: usual || "YAML" }),
  };
  return labelled(key, controls[kind]?.() ?? h("input", shared), { help, required });
}

// The fields that are set or commonly wanted come first. A key that this type lacks is shown so that it can be cleared.
function fieldsOf(editor, fields, known, common) {
  const strays = Object.keys(fields).filter((key) => !["id", "type", "apiVersion"].includes(key));
  const all = [
    ...known,
    ...strays.filter((key) => !known.some((each) => each.key === key)).map((key) => ({ key, kind: "block" })),
  ];
  const isFirst = ({ key, required }) => required || key in fields || common.includes(key);
  const show = (each) => field(editor, fields, each);
  const rest = all.filter((each) => !isFirst(each)).map(show);
  const first = all.filter(isFirst).toSorted((one, other) => isMain(other) - isMain(one));
  return [first.map(show), h("details", { "data-key": "more" }, h("summary", {}, "More fields"), rest)];
}

function graphPanel(editor) {
  const { form, catalog } = editor;
  const open = (node) => button(idOf(node), () => editor.select({ node: idOf(node) }), ".quiet");
  return [
    h("h2", {}, "Graph"),
    h("p.hint", {}, "Drag from the dot under a node to link it to another. Click a node or a line to edit it."),
    h("p.hint", {}, "With no entry chosen, it is the node from which the edges lead to all others."),
    fieldsOf(editor, form.fields, catalog.graph, ["description", "entry"]),
    h("div.row", {}, form.nodes.map(open)),
  ];
}

function nodePanel(editor, node) {
  const { form, catalog, change } = editor;
  const [id, type] = [idOf(node), node.fields.type];
  const others = form.nodes.map(idOf).filter((other) => other !== id);

  const oninput = ({ target }) => (editor.typedId = { node, id: target.value.trim() });
  // After the focus has moved on, so that redrawing this panel keeps it there.
  const onchange = () => attempt(new Promise((later) => setTimeout(later)).then(editor.finishRename));
  const retype = (wanted) =>
    change(() =>
      edits.retype(
        node,
        wanted,
        catalog.types[wanted].map((each) => each.key),
      ),
    );
  const spare = Object.keys(node.spare ?? {});

  const chip = (line) =>
    button(line.kind === "needs" ? line.from : `→ ${line.to}`, () => editor.select(line), ".quiet");
  const targets = new Set(form.edges.filter((edge) => edge.from === id).map((edge) => edge.to));
  const adder = (key, choices, line) => menu(key, choices, (other) => editor.link(line(other)), "Add");
  const edgeTo = (to) => ({ from: id, to, kind: "edge" });
  const need = (from) => ({ from, to: id, kind: "needs" });
  const inRow = (title, ...controls) =>
    h("div.field", { "data-field": title }, h("span", {}, title), h("div.row", {}, controls));
  return [
    h(
      "div.row",
      {},
      h("h2.grow", {}, "Node"),
      button("Delete node", () => editor.remove({ node: id }), ".danger"),
    ),
    labelled(
      "id",
      h("input", { value: id, oninput, onchange, "data-key": keyOf(node.fields, "id"), "aria-label": "id" }),
    ),
    inRow("type", menu("Change the type", Object.keys(catalog.types), retype, type)),
    spare.length > 0 &&
      h("p.hint", {}, `Set aside until you change the type back, and not saved: ${spare.join(", ")}.`),
    fieldsOf(editor, node.fields, catalog.types[type] ?? [], ["title", "prompt", "lane", "inputs"]),
    inRow("edges", [...targets].map(edgeTo).map(chip), adder("Add an edge to", [...others, id], edgeTo)),
    inRow("needs", node.needs.map(need).map(chip), adder("Add a need of", others, need)),
  ];
}

function linkPanel(editor, line) {
  const { form, change } = editor;
  const { from, to, kind } = line;
  const used = edits.edgesBetween(form, from, to).map(edits.outcomeOf);
  function outcome(on) {
    const toggle = () =>
      change(() => (used.includes(on) ? edits.unlink(form, line, on) : edits.addEdge(form, from, to, on)));
    return h(
      "label.row",
      {},
      h("input", { type: "checkbox", checked: used.includes(on), onchange: toggle, "data-key": on }),
      on,
    );
  }
  const outcomes = [...new Set([...(editor.preview.outcomes[from] ?? ["complete"]), ...used])];
  return [
    h(
      "div.row",
      {},
      h("h2.grow", {}, `${from} → ${to}`),
      button("Delete link", () => editor.remove(line), ".danger"),
    ),
    kind === "needs"
      ? h("p", {}, `${to} waits for ${from}, is handed its summary, and may ask it for rework.`)
      : [h("p", {}, `${to} starts each time that ${from} ends with:`), outcomes.map(outcome)],
  ];
}
