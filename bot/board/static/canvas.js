// Shows a graph where the server has laid it out, with pan, zoom and fit.

import { button, empty, fill, h, svg } from "./dom.js";

const MARGIN = 28;
const [SMALLEST, LEGIBLE, LARGEST] = [0.05, 0.7, 2.5];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const arrowOf = (event) => ARROWS[event.key];

// Calls `move` with each position of a pointer that is down, and `end` with the last and whether it had moved.
export function drag(start, move, end) {
  const listening = new AbortController();
  let moved = false;
  const on = (type, handler) => addEventListener(type, handler, { signal: listening.signal });
  on("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 3;
    if (moved) move(event);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    on(type, (event) => {
      listening.abort();
      end?.(event, moved);
    });
  }
}

export function canvas(onBackground) {
  let view = { x: 0, y: 0, scale: 1 };
  let drawn = null;
  const layer = svg("g");
  const world = svg("g", {}, layer);
  const label = "The graph. Arrow keys pan, plus and minus zoom, and 0 fits.";
  const sheet = svg("svg", { tabindex: 0, role: "group", "aria-label": label, onpointerdown, onkeydown }, world);
  const message = h("div.cover");
  const zoomer = (sign, name, factor) => button(sign, () => zoom(factor), "", { "aria-label": name });
  const tools = h("div.zoom", {}, zoomer("−", "Zoom out", 0.8), zoomer("+", "Zoom in", 1.25), button("Fit", fit));
  const element = h("div.canvas", {}, sheet, message, tools);

  function look(changes) {
    view = { ...view, ...changes };
    world.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
  }

  function pointAt({ clientX, clientY }) {
    const { left, top } = sheet.getBoundingClientRect();
    return [(clientX - left - view.x) / view.scale, (clientY - top - view.y) / view.scale];
  }

  function centre([x, y], scale) {
    look({ scale, x: sheet.clientWidth / 2 - x * scale, y: sheet.clientHeight / 2 - y * scale });
  }

  function zoom(factor, around) {
    const { left, top, width, height } = sheet.getBoundingClientRect();
    const [x, y] = pointAt(around ?? { clientX: left + width / 2, clientY: top + height / 2 });
    const scale = Math.min(Math.max(view.scale * factor, SMALLEST), LARGEST);
    look({ scale, x: view.x + x * (view.scale - scale), y: view.y + y * (view.scale - scale) });
  }

  function fit() {
    const { x, y, width, height } = world.getBBox();
    const room = (side, needed) => (side - 2 * MARGIN) / (needed || 1);
    const scale = Math.min(room(sheet.clientWidth, width), room(sheet.clientHeight, height), 1.1);
    centre([x + width / 2, y + height / 2], Math.max(scale, SMALLEST));
  }

  // All of it if that can be read, and else the part around one node.
  function frame(id) {
    fit();
    if (view.scale >= LEGIBLE || !drawn?.nodes[id]) return;
    const { x, y, width, height } = world.getBBox();
    const scale = Math.min(Math.max((sheet.clientWidth - 2 * MARGIN) / width, LEGIBLE), 1);
    const within = (wanted, from, length, side) => {
      const half = (side / 2 - MARGIN) / scale;
      return length < 2 * half ? from + length / 2 : Math.min(Math.max(wanted, from + half), from + length - half);
    };
    const [left, top] = drawn.nodes[id];
    centre([within(left, x, width, sheet.clientWidth), within(top, y, height, sheet.clientHeight)], scale);
  }

  function reveal(id) {
    const [x, y] = drawn?.nodes[id] ?? [];
    const [left, top] = [x * view.scale + view.x, y * view.scale + view.y];
    const hidden =
      left < MARGIN || top < MARGIN || left > sheet.clientWidth - MARGIN || top > sheet.clientHeight - MARGIN;
    if (hidden) centre([x, y], view.scale);
  }

  function onpointerdown(start) {
    const from = view;
    const pan = (event) =>
      look({ x: from.x + event.clientX - start.clientX, y: from.y + event.clientY - start.clientY });
    drag(start, pan, (_, moved) => !moved && start.target === sheet && onBackground());
  }

  function onkeydown(event) {
    const [x, y] = arrowOf(event) ?? [];
    const act = { "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), 0: fit, Escape: onBackground };
    if (event.ctrlKey || event.metaKey) return;
    if (x !== undefined) look({ x: view.x - 60 * x, y: view.y - 60 * y });
    else if (act[event.key]) act[event.key]();
    else return;
    event.preventDefault();
  }

  function onwheel(event) {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey)
      zoom(Math.exp(-event.deltaY / 200), event); // also how a pinch arrives
    else look({ x: view.x - event.deltaX, y: view.y - event.deltaY });
  }

  // A node has `id`, `title`, `caption`, and perhaps `count`, `classes`, `extra` and `attributes`.
  function draw(drawing, nodes, lineAttributes) {
    drawn = drawing;
    const tooLarge = empty("This graph is too large to draw", "Its nodes are listed beside it.");
    fill(message, !drawing && tooLarge);
    const placed = drawing ? nodes.filter((node) => Object.hasOwn(drawing.nodes, node.id)) : [];
    const onfocus = (id) => (event) => event.target.matches(":focus-visible") && reveal(id);
    fill(
      layer,
      drawing?.lines.map((each) => line(each, lineAttributes(each))),
      placed.map((node) => box(node, drawing.nodes[node.id], drawing.size, onfocus(node.id))),
    );
  }

  // What was in the middle stays there when the window changes size.
  let size = null;
  new ResizeObserver(([{ contentRect: now }]) => {
    if (!now.width) return;
    if (size) look({ x: view.x + (now.width - size.width) / 2, y: view.y + (now.height - size.height) / 2 });
    size = now;
  }).observe(element);
  sheet.addEventListener("wheel", onwheel, { passive: false });
  return { element, world, draw, fit, frame, reveal, pointAt };
}

const ruler = document.createElement("canvas").getContext("2d");

// SVG has no `text-overflow`. The sizes are those in canvas.css.
function cut(text, size, room) {
  ruler.font = `${size} ${getComputedStyle(document.body).fontFamily}`;
  const letters = [...text.slice(0, 100)];
  if (ruler.measureText(text).width <= room) return text;
  while (letters.length && ruler.measureText(`${letters.join("")}…`).width > room) letters.pop();
  return `${letters.join("")}…`;
}

// Lets Enter and the space bar do what a click does.
export function pressable(press) {
  function onkeydown(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    press();
  }
  return { tabindex: 0, role: "button", onclick: press, onkeydown };
}

function box({ id, title, caption, count, classes, extra, attributes }, [x, y], [width, height], onfocus) {
  const [left, top] = [-width / 2, -height / 2];
  const place = { transform: `translate(${x} ${y})`, "data-node": id, "data-key": `node ${id}` };
  return svg(
    "g",
    { class: `node ${classes}`, "aria-label": `${id}: ${title}. ${caption}`, onfocus, ...place, ...attributes },
    svg("title", {}, `${title}\n${caption}`),
    svg("rect", { x: left, y: top, width, height, rx: 9 }),
    svg("circle", { class: "dot", cx: left + 15, r: 4.5 }),
    svg("text", { class: "title", x: left + 28, y: -3 }, cut(title, "600 13px", width - (count ? 62 : 36))),
    svg("text", { class: "caption", x: left + 28, y: 13 }, cut(caption, "11px", width - 36)),
    count && svg("text", { class: "count", x: -left - 9, y: -3 }, `×${count}`),
    extra,
  );
}

function line({ kind, points, tip, label, at }, { classes = "", ...attributes }) {
  const [[x, y], d] = [points.at(-1), `M${points[0]} C${points.slice(1).join(" ")}`];
  const angle = (Math.atan2(tip[1] - y, tip[0] - x) * 180) / Math.PI;
  return svg(
    "g",
    { class: `line ${kind} ${classes}`, ...attributes },
    svg("path", { class: "reach", d }),
    svg("path", { class: "stroke", d }),
    svg("path", { class: "tip", d: "M0 0 -8 -3.5 -8 3.5Z", transform: `translate(${tip}) rotate(${angle})` }),
    label && at && svg("text", { x: at[0], y: at[1] + 4 }, label),
  );
}
