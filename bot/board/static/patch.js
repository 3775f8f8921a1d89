// Changes the page in place. To replace an element would end the click, the typing or the selection that is in it.

const PERSONAL = ["open", "style"]; // a fold, and a text box's size, stay as the person left them
const wiring = new WeakMap();

// What an attribute cannot carry: handlers, and the state of a control.
export const isLive = (name) => name.startsWith("on") || name === "value" || name === "checked";

function dispatch(event) {
  wiring.get(this)[`on${event.type}`]?.(event);
}

export function wire(element, live) {
  wiring.set(element, live);
  for (const [name, value] of Object.entries(live)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
    else if (element[name] !== value) element[name] = value;
  }
  return element;
}

// Twins have the same tag and `data-key`, and are paired in order.
const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

export function patchChildren(parent, wanted) {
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
    if (PERSONAL.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
  return wire(old, wiring.get(fresh));
}
