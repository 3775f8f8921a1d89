// The editor's canvas: nodes that can be dragged, and links that can be drawn.

import { arrowOf, canvas, drag, pressable } from "./canvas.js";
import { svg } from "./dom.js";
import { idOf, place, usesNeeds } from "./graph_edits.js";

const STEP = 12; // how far an arrow key moves a node

export function editorCanvas(editor) {
  const graph = canvas(() => editor.select(null));
  let held = null; // the node that is being dragged, and where it is

  const move = (id, centre) => editor.type(`${id} place`, () => place(editor.form, editor.preview.drawing, id, centre));

  function grab(start, id) {
    start.stopPropagation();
    const [element, [x, y], [left, top]] = [start.currentTarget, centreOf(id), graph.pointAt(start)];
    const centre = (event) => graph.pointAt(event).map((value, axis) => value + [x - left, y - top][axis]);
    function carry(event) {
      held = { id, centre: centre(event) };
      element.setAttribute("transform", `translate(${held.centre})`);
    }
    function drop(event, moved) {
      held = null;
      if (moved) move(id, centre(event));
    }
    drag(start, carry, drop);
  }

  function pull(start, from) {
    start.stopPropagation();
    const [origin, band] = [graph.pointAt(start), svg("path", { class: "band" })];
    graph.world.append(band);
    function drop(event, moved) {
      band.remove();
      const to = document.elementFromPoint(event.clientX, event.clientY)?.closest("[data-node]")?.dataset.node;
      if (moved && to) editor.link({ from, to, kind: usesNeeds(editor.form) ? "needs" : "edge", drawn: true });
    }
    drag(start, (event) => band.setAttribute("d", `M${origin} L${graph.pointAt(event)}`), drop);
  }

  function edit(thing) {
    editor.select(thing);
    editor.focusField();
  }

  // Enter moves on to its fields, Delete removes it, and the arrows move a node.
  function handles(thing) {
    const { onkeydown: press, ...attributes } = pressable(() => editor.select(thing));
    function onkeydown(event) {
      const arrow = thing.node && arrowOf(event);
      if (event.key === "Delete" || event.key === "Backspace") editor.remove(thing);
      else if (event.key === "Enter") edit(thing);
      else if (!arrow) return press(event);
      else
        move(
          thing.node,
          centreOf(thing.node).map((value, axis) => value + STEP * arrow[axis]),
        );
      event.preventDefault();
      event.stopPropagation();
    }
    return { ...attributes, onkeydown };
  }

  // The server's drawing may be an edit behind the hand.
  function centreOf(id) {
    const { layout } = editor.form;
    if (held?.id === id) return held.centre;
    return Object.hasOwn(layout, id) ? [layout[id].x, layout[id].y] : editor.preview.drawing.nodes[id];
  }

  function draw(selected) {
    const { problems, entry } = editor.preview;
    function tone(thing) {
      const found = problems.filter(({ place: at }) => at && Object.keys(at).every((key) => at[key] === thing[key]));
      return found.length ? (found.every((problem) => problem.warning) ? "warn" : "bad") : "plain";
    }
    function node(each) {
      const [id, { type, title, role, command, uses, url }] = [idOf(each), each.fields];
      const port = {
        class: "port",
        cy: editor.preview.drawing?.size[1] / 2,
        r: 7,
        onpointerdown: (event) => pull(event, id),
      };
      return {
        id,
        title: title || id,
        caption: [id === entry && "entry", type, role ?? command ?? uses ?? url].filter(Boolean).join(" · "),
        classes: `movable ${tone({ node: id })} ${selected?.node === id ? "selected" : ""}`,
        extra: svg("circle", port),
        attributes: { ...handles({ node: id }), onpointerdown: (event) => grab(event, id) },
      };
    }
    function line({ from, to, kind }) {
      if (kind === "branch") return {};
      const name = `${kind} from ${from} to ${to}`;
      const chosen = selected?.from === from && selected.to === to && selected.kind === kind;
      const classes = `taken ${tone({ from, to, kind })} ${chosen ? "selected" : ""}`;
      return { ...handles({ from, to, kind }), "aria-label": name, "data-key": name, classes };
    }
    const centres = Object.keys(editor.preview.drawing?.nodes ?? {}).map((id) => [id, centreOf(id)]);
    const drawing = editor.preview.drawing && { ...editor.preview.drawing, nodes: Object.fromEntries(centres) };
    graph.draw(drawing, editor.form.nodes.map(node), line);
  }

  return { ...graph, draw };
}
