// The graph editor. The server checks and lays out each edit, so the page knows nothing of the format's rules.

import { oneAtATime, post } from "./api.js";
import { attempt, button, code, dialog, empty, fill, h, menu, toast } from "./dom.js";
import { editorCanvas } from "./editor_canvas.js";
import { plural, runLink } from "./format.js";
import * as edits from "./graph_edits.js";
import { graphFile } from "./graph_file.js";
import { inspector } from "./inspector.js";

const SHIPPED = "This graph ships with autodev. Saving writes your own copy, which replaces it once it is committed.";
const NOT_CHECKED = "Your edits are kept in this browser, and are checked when the board is back.";

export function editorPage() {
  const file = graphFile();
  const editor = {
    get form() {
      return file.form;
    },
    get catalog() {
      return file.catalog;
    },
    preview: { problems: [], outcomes: {}, drawing: null, entry: "" },
    typedId: null, // `{ node, id }`, while a node's id is being typed
    select,
    focusField,
    change,
    type,
    link,
    finishRename,
    remove,
  };
  let [selected, failure, restored, conflict, onDisk] = [null, "", false, null, null];
  let [past, future, typingIn] = [[], [], null];
  let added = null; // a new node, which is brought into view as soon as it is drawn

  const graph = editorCanvas(editor);
  const name = h("input", { placeholder: "Name", "aria-label": "Graph name", oninput: onName });
  const parts = ["div.row", "div.row", "div.notices", "div.panel", "div.problems"];
  const [chooser, tools, notices, panel, verdict] = parts.map((each) => h(each));
  const heading = h("header.heading", {}, h("div.row", {}, h("h1.unseen", {}, "Graphs"), chooser, name), tools);
  const element = h("div.split.editor", {}, heading, graph.element, h("aside", {}, notices, panel, verdict));

  const check = oneAtATime(async () => {
    const fresh = added;
    added = null;
    try {
      [editor.preview, failure] = [await file.check(), ""];
    } catch (error) {
      failure = error.message;
    }
    if (!failure && editor.preview.changedOnDisk && !file.isUnsaved()) attempt(loadFromDisk());
    graph.draw(selected);
    if (selected?.kind) fill(panel, inspector(editor, selected)); // its outcomes come with the preview
    drawTools();
    drawVerdict();
    if (fresh) graph.frame(fresh);
  });

  function drawVerdict() {
    const { problems } = editor.preview;
    function row({ text, warning, place, field }) {
      function visit() {
        select(place);
        focusField(field ?? "id");
        graph.reveal(place?.node);
      }
      return button(text, visit, warning ? ".problem.warn" : ".problem.bad");
    }
    const errors = problems.filter((problem) => !problem.warning).length;
    let [tone, words] = ["good", "Valid"];
    if (errors) [tone, words] = ["bad", plural(errors, "problem")];
    else if (problems.length) [tone, words] = ["warn", plural(problems.length, "warning")];
    const summary = h(`strong.${tone}`, { role: "status" }, words);
    if (failure) fill(verdict, h("p.banner.bad", { role: "status" }, `${failure} ${NOT_CHECKED}`));
    else if (file.form.nodes.length) fill(verdict, summary, problems.map(row));
    else fill(verdict, empty("An empty graph", "Add a node, or open a graph. Saving never starts an agent."));
  }

  function drawTools() {
    const startAnew = () => attempt(file.opened ? open("") : loadFromDisk());
    fill(
      chooser,
      menu("Open", file.catalog.graphs, (wanted) => attempt(open(wanted))),
      button("New", startAnew),
    );
    fill(
      tools,
      menu("Add a node", Object.keys(file.catalog.types), add),
      button("Undo", () => travel(past, future), "", { disabled: !past.length }),
      button("Redo", () => travel(future, past), "", { disabled: !future.length }),
      button("Tidy", () => change(() => (file.form.layout = {})).then(graph.fit)),
      button("YAML", () => attempt(showText())),
      button("Save", () => attempt(save("save")), file.isUnsaved() ? ".unsaved" : ""),
      button("Save and run", launch, ".primary"),
    );
    fill(notices, notice());
  }

  function notice() {
    const load = (label) => button(label, () => attempt(loadFromDisk()));
    const overwrite = (version) =>
      button("Overwrite the file", () => attempt(save("save", { overwrite: version })), ".danger");
    const banner = (kind, text, ...buttons) => h(`div.banner${kind}`, {}, h("p", {}, text), h("div.row", {}, buttons));
    const stale = editor.preview.changedOnDisk && file.isUnsaved() && file.name === file.opened;
    const changed = "The file has changed on disk since you opened it. Your edits are still here.";
    if (stale) return banner(".warn", changed, load("Load it from disk"), overwrite(editor.preview.on_disk));
    if (conflict) return banner(".warn", conflict.message, overwrite(conflict.version));
    if (restored && file.isUnsaved()) return banner("", "Your unsaved edits were restored.", load("Discard them"));
    return file.shipped && file.isUnsaved() && file.name === file.opened && banner("", SHIPPED);
  }

  function select(thing) {
    selected = thing;
    fill(panel, inspector(editor, selected));
    graph.draw(selected);
  }

  // Puts the cursor in a field of the panel: the named one, or else the one that is filled in first.
  function focusField(key) {
    const named = key && panel.querySelector(`[data-field="${CSS.escape(key)}"]`);
    const field = named || panel.querySelector(".field.main") || panel.querySelector(".field, .row:has(input)");
    field?.closest("details:not(.menu)")?.setAttribute("open", "");
    field?.querySelector("input, textarea, select, summary")?.focus();
  }

  // An edit made while typing. Those in one field are undone together.
  function type(field, edit) {
    if (!field || field !== typingIn) past.push(JSON.stringify(file.form));
    [future, typingIn] = [[], field];
    edit();
    return edited();
  }

  function edited() {
    file.remember();
    drawTools();
    return check();
  }

  function change(edit, then = selected) {
    const checked = type(null, edit);
    select(then);
    return checked;
  }

  function onName() {
    [file.name, conflict] = [name.value.trim(), null];
    if (file.form) edited();
  }

  function add(kind) {
    type(null, () => (added = edits.addNode(file.form, kind)));
    select({ node: edits.idOf(file.form.nodes.at(-1)) });
    focusField();
  }

  function link(line) {
    const branch = edits.branchField(file.form, line);
    if (branch) change(() => (branch.fanout.fields[branch.key] = line.to), { node: edits.idOf(branch.fanout) });
    else change(() => edits.link(file.form, line, editor.preview.outcomes[line.from]), line);
  }

  // Gives a node the id that was typed for it. Throws if it cannot have that one.
  function finishRename() {
    const { node, id } = editor.typedId ?? {};
    editor.typedId = null;
    if (!file.form.nodes.includes(node) || id === edits.idOf(node)) return;
    if (!id || edits.nodeOf(file.form, id)) {
      select(selected);
      throw new Error(id ? `There is a node "${id}" already.` : "A node needs an id.");
    }
    const old = edits.idOf(node);
    change(() => edits.renameNode(file.form, old, id), selected?.node === old ? { node: id } : selected);
  }

  function remove(thing) {
    change(() => (thing.node ? edits.removeNode(file.form, thing.node) : edits.unlink(file.form, thing)), null);
    graph.element.querySelector("svg").focus();
  }

  function travel(from, to) {
    if (!from.length) return;
    to.push(JSON.stringify(file.form));
    [file.form, typingIn] = [JSON.parse(from.pop()), null];
    select(null);
    edited();
  }

  async function open(wanted, options) {
    restored = await file.open(wanted, options);
    if (!options) [past, future] = [[], []];
    [name.value, typingIn, conflict, editor.preview.changedOnDisk] = [file.name, null, null, false];
    showAddress();
    select(options && edits.nodeOf(file.form, selected?.node) ? selected : null);
    await edited();
    if (!options) graph.frame(editor.preview.entry);
  }

  // Undo brings back the edits that it replaces.
  async function loadFromDisk() {
    [past, future] = file.isUnsaved() ? [[...past, JSON.stringify(file.form)], []] : [[], []];
    await open(file.opened, { fromDisk: true });
  }

  function showAddress() {
    if (element.isConnected) history.replaceState(null, "", `#/graphs/${encodeURIComponent(file.opened)}`);
  }

  async function save(route, more = {}) {
    finishRename();
    let answer;
    try {
      [answer, conflict, restored] = [await file.save(route, more), null, false];
    } catch (error) {
      if (error.status === 409) conflict = error;
      throw error;
    } finally {
      check();
    }
    showAddress();
    const unfinished = answer.problems ? ` It cannot run yet: it has ${plural(answer.problems, "problem")}.` : "";
    const backup = answer.backup ? ` The old file is kept as ${answer.backup}.` : "";
    toast(`Saved ${answer.path}.${unfinished}${backup}`, unfinished && ".warn");
    if (answer.failure) toast(answer.failure, ".bad");
    if (answer.run) location.hash = runLink(answer.run);
  }

  async function showText() {
    finishRename();
    const { text } = await post("text", file.form);
    dialog("As it would be saved", code(text), "Copy", () => navigator.clipboard.writeText(text));
  }

  function launch() {
    const input = h("textarea.yaml", { rows: 5, placeholder: "request: Add dark mode" });
    const body = h("label.field", {}, h("span", {}, "The run's input, as YAML or JSON (optional)"), input);
    dialog("Save and run", body, "Run", () => save("launch", { input: input.value }));
  }

  function onkeydown(event) {
    const key = event.key?.toLowerCase();
    const undoes = key === "z" && !event.target.matches("input, textarea");
    if (!element.isConnected || document.querySelector("dialog")) return;
    if (!(event.ctrlKey || event.metaKey) || !(undoes || key === "s")) return;
    event.preventDefault();
    if (!undoes) attempt(save("save"));
    else if (event.shiftKey) travel(future, past);
    else travel(past, future);
  }

  addEventListener("keydown", onkeydown);
  addEventListener("beforeunload", (event) => failure && file.isUnsaved() && event.preventDefault());
  return {
    element,
    visit(wanted) {
      if (!file.form) attempt(open(wanted ?? "")).then(() => file.form || attempt(open("")));
      else if (wanted !== undefined && wanted !== file.opened) attempt(open(wanted));
      else showAddress();
    },
    update(values) {
      if (file.form && (failure || values.graphs !== onDisk)) check();
      onDisk = values.graphs;
    },
  };
}
