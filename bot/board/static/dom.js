// Builds elements and updates them in place.
// A string only ever becomes a text node, and the page's policy forbids parsing markup.

const SET_BY_THE_USER = ["open", "style"]; // a fold, and a text box's size, stay as the person left them
const wiring = new WeakMap();

// What an attribute cannot carry: handlers, and the state of a control.
const isLive = (name) => name.startsWith("on") || name === "value" || name === "checked";

function dispatch(event) {
  wiring.get(this)[`on${event.type}`]?.(event);
}

function wire(element, live) {
  wiring.set(element, live);
  for (const [name, value] of Object.entries(live)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
    else if (element[name] !== value) element[name] = value;
  }
  return element;
}

// Old and new elements are paired in order, by tag and `data-key`.
const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Replacing an element would end the click, the typing or the selection in it, so it is changed instead.
function patchChildren(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), kindOf);
  const children = [...wanted.childNodes].map((fresh) => patch(spare.get(kindOf(fresh))?.pop(), fresh));
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function patch(old, fresh) {
  if (!old) return fresh;
  if (old instanceof Text) return old.data === fresh.data ? old : Object.assign(old, { data: fresh.data });
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (SET_BY_THE_USER.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
  return wire(old, wiring.get(fresh));
}

function build(element, attributes, children) {
  const live = {};
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (isLive(name)) live[name] = value;
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return wire(element, live);
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// `h("p.muted", {title}, "text")`. Children may be nested lists, and false ones are left out.
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = build(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Makes an element's children look like these. Those that are there already stay in place of their new versions,
// so a handler must find its element through the event. Focus follows a `data-key` that has moved.
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  const wanted = document.createDocumentFragment();
  wanted.append(...present(children));
  patchChildren(parent, wanted);
  if (!focused || parent.contains(document.activeElement)) return;
  parent.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

export const button = (label, onclick, kind = "", attributes = {}) =>
  h(`button${kind}`, { type: "button", onclick, "data-key": label, ...attributes }, label);

// Unlike a `select`, it acts only when a choice is pressed, and not at each arrow key on the way there.
export function menu(label, choices, onpick, shown = label) {
  function close({ target }) {
    const box = target.closest(".menu");
    box.open = false;
    box.firstChild.focus();
  }
  const item = (choice) => h("button", { onclick: (event) => (close(event), onpick(choice)) }, choice);
  const onfocusout = ({ currentTarget: box, relatedTarget }) => box.contains(relatedTarget) || (box.open = false);
  return h(
    "details.menu",
    { onfocusout, onkeydown: (event) => event.key === "Escape" && close(event) },
    h("summary.button", { role: "button", "aria-label": label, "data-key": label }, shown),
    h("div", { tabindex: -1 }, choices.map(item)),
  );
}

export const empty = (title, ...help) => h("div.empty", {}, h("strong", {}, title), h("p", {}, help));

export const titled = (title, ...body) => present(body).length > 0 && h("section", {}, h("h3", {}, title), body);

export const code = (text) => text && h("pre", { tabindex: 0 }, text);

export const list = (items) =>
  items?.length > 0 &&
  h(
    "ul",
    {},
    items.map((item) => h("li", {}, item)),
  );

export function toast(text, kind = "") {
  const note = h(`div.toast${kind}`, {}, text);
  const toasts = document.getElementById("toasts");
  [...toasts.children].find((earlier) => earlier.textContent === text)?.remove();
  toasts.append(note);
  setTimeout(() => note.remove(), kind ? 10000 : 4000);
}

// Shows a failure rather than throw it. Gives undefined in that case.
export const attempt = (promise) => promise.catch((error) => toast(error.message, ".bad"));

// The dialog stays open, with what was typed, until `accept` has gone through.
export function dialog(title, body, verb, accept, kind = ".primary") {
  const failure = h("p.failure", { role: "alert" });
  const submit = h(`button${kind}`, { type: "submit" }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await accept();
      box.close();
    } catch (error) {
      failure.textContent = error.message;
    }
    submit.disabled = false;
  }
  const buttons = h(
    "footer",
    {},
    button("Close", () => box.close()),
    submit,
  );
  const form = h("form", { onsubmit }, h("h2", {}, title), body, failure, buttons);
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  document.body.append(box);
  box.showModal();
}
