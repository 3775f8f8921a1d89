// The graph editor. The server checks and lays out each edit, so the page knows nothing of the format's rules.

import { attempt, button, code, dialog, empty, fill, h, list, menu, toast } from "./dom.js";
import * as edits from "./graph_edits.js";
import { inspector } from "./inspector.js";
import { get, oneAtATime, post } from "./api.js";
import { editorCanvas } from "./editor_canvas.js";
import { plural, runLink } from "./format.js";

export function editorPage() {
  const editor = { form: edits.blank(), catalog: null, drawing: null, outcomes: {}, select, change, type, link, rename, remove };
  let file = { name: "", version: null }; // the one that the edit began from
  let [saved, selected, problems, yaml] = [JSON.stringify(editor.form), null, [], ""];
  let [past, future, typingIn] = [[], [], null];
  let added = null; // a new node, which is brought into view as soon as it is drawn

  const graph = editorCanvas(editor);
  const name = h("input", { placeholder: "Name", "aria-label": "Graph name" });
  const [chooser, tools, panel, verdict] = ["div.row", "div.row", "div.panel", "div.problems"].map((each) => h(each));
  const heading = h("header.heading", {}, h("div.row", {}, h("h1.unseen", {}, "Graphs"), chooser, name), tools);
  const element = h("div.split.editor", {}, heading, graph.element, h("aside", {}, panel, verdict));
  const isDirty = () => JSON.stringify(editor.form) !== saved;

  const check = oneAtATime(async () => {
    const fresh = added;
    added = null;
    const preview = await attempt(post("preview", editor.form));
    if (!preview) return;
    ({ problems, yaml, drawing: editor.drawing, outcomes: editor.outcomes } = preview);
    graph.draw(selected, problems);
    drawVerdict();
    if (fresh) graph.frame(fresh);
  });

  function drawVerdict() {
    const row = ({ text, node, warning }) =>
      button(text, () => select(node ? { node } : null), warning ? ".problem.warn" : ".problem.bad");
    const errors = problems.filter((problem) => !problem.warning).length;
    const summary = h(errors ? "strong.bad" : "strong.good", { role: "status" }, errors ? plural(errors, "problem") : "Valid");
    const start = empty("An empty graph", "Add a node, or open a graph. Saving never starts an agent.");
    fill(verdict, editor.form.nodes.length ? [summary, problems.map(row)] : start);
  }

  function drawTools() {
    const visit = (wanted) => (location.hash = `#/graphs/${encodeURIComponent(wanted)}`);
    fill(chooser, menu("Open", editor.catalog.graphs, visit), button("New", () => leave(() => open(""))));
    fill(
      tools,
      menu("Add a node", Object.keys(editor.catalog.types), add),
      button("Undo", () => travel(past, future), "", { disabled: !past.length }),
      button("Redo", () => travel(future, past), "", { disabled: !future.length }),
      button("Tidy", () => change(() => (editor.form.layout = {})).then(graph.fit)),
      button("YAML", () => dialog("As it would be saved", code(yaml), "Copy", () => navigator.clipboard.writeText(yaml))),
      button("Save", () => attempt(save("save")), isDirty() ? ".unsaved" : ""),
      button("Save and run", launch, ".primary"),
    );
  }

  function select(thing) {
    selected = thing;
    fill(panel, inspector(editor, selected));
    graph.draw(selected, problems);
  }

  // An edit made while typing. Those in one field are undone together.
  function type(field, edit) {
    if (!field || field !== typingIn) past.push(JSON.stringify(editor.form));
    [future, typingIn] = [[], field];
    edit();
    drawTools();
    return check();
  }

  function change(edit, then = selected) {
    const checked = type(null, edit);
    select(then);
    return checked;
  }

  function add(kind) {
    let id;
    type(null, () => (added = id = edits.addNode(editor.form, kind)));
    select({ node: id });
  }

  function link(line) {
    change(() => edits.link(editor.form, line, editor.outcomes[line.from]), line);
  }

  function rename(old, id) {
    change(() => edits.renameNode(editor.form, old, id), selected?.node === old ? { node: id } : selected);
  }

  function remove(thing) {
    change(() => (thing.node ? edits.removeNode(editor.form, thing.node) : edits.unlink(editor.form, thing)), null);
    graph.element.querySelector("svg").focus();
  }

  function travel(from, to) {
    if (!from.length) return;
    to.push(JSON.stringify(editor.form));
    show(JSON.parse(from.pop()));
  }

  function show(form) {
    [editor.form, typingIn] = [form, null];
    select(null);
    drawTools();
    return check();
  }

  async function open(wanted) {
    editor.catalog = await get("catalog");
    const found = wanted ? await get("graph", { id: wanted }) : { name: "", form: edits.blank(), version: null };
    [file, saved, past, future, name.value] = [found, JSON.stringify(found.form), [], [], found.name];
    history.replaceState(null, "", `#/graphs/${encodeURIComponent(wanted)}`);
    await show(found.form);
    graph.frame(found.form.fields.entry);
  }

  function leave(next) {
    if (!isDirty()) return attempt(next());
    drawTools();
    dialog("Discard your changes?", h("p", {}, "This graph has changes that are not saved."), "Discard", next, ".danger");
  }

  async function save(route, more = {}) {
    const [wanted, form] = [name.value.trim(), JSON.stringify(editor.form)];
    if (!wanted) throw new Error("Give the graph a name first.");
    const edit = { name: wanted, form: editor.form, opened: wanted === file.name ? file.version : null, ...more };
    let answer;
    try {
      answer = await post(route, edit);
    } catch (error) {
      if (!error.concerns) throw error;
      return dialog("Save anyway?", list(error.concerns), "Save", () => save(route, { ...more, accepted: error.version }));
    }
    [file, saved, editor.catalog] = [{ name: wanted, version: answer.version }, form, await get("catalog")];
    history.replaceState(null, "", `#/graphs/${encodeURIComponent(wanted)}`);
    drawTools();
    toast(`Saved ${answer.path}.${answer.kept ? ` The old file is kept as ${answer.kept}.` : ""}`);
    if (answer.failure) toast(answer.failure, ".bad");
    if (answer.run) location.hash = runLink(answer.run);
  }

  function launch() {
    const input = h("textarea.yaml", { rows: 5, placeholder: "request: Add dark mode" });
    const body = h("label.field", {}, h("span", {}, "The run's input, as YAML or JSON (optional)"), input);
    dialog("Save and run", body, "Run", () => save("launch", { input: input.value }));
  }

  function onkeydown(event) {
    const undoes = event.key.toLowerCase() === "z" && !event.target.matches("input, textarea");
    if (!element.isConnected || document.querySelector("dialog")) return;
    if (!(event.ctrlKey || event.metaKey) || !(undoes || event.key === "s")) return;
    event.preventDefault();
    if (!undoes) attempt(save("save"));
    else if (event.shiftKey) travel(future, past);
    else travel(past, future);
  }

  addEventListener("keydown", onkeydown);
  addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
  return {
    element,
    visit(wanted = "") {
      if (!editor.catalog) open(wanted).catch((error) => (toast(error.message, ".bad"), attempt(open(""))));
      else if (wanted && wanted !== file.name) leave(() => open(wanted));
    },
  };
}
