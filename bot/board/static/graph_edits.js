// Edits to a graph as the editor holds it: `fields`, `nodes`, `edges` and `layout`. Each changes it in place.

export const idOf = (node) => node.fields.id;

export const nodeOf = (form, id) => form.nodes.find((node) => idOf(node) === id);

export const blank = () => ({ fields: {}, nodes: [], edges: [], layout: {} });

export function setField(fields, key, text) {
  if (text) fields[key] = text;
  else delete fields[key];
}

export function addNode(form, type) {
  let number = 1;
  while (nodeOf(form, `${type}${number}`)) number += 1;
  form.nodes.push({ fields: { id: `${type}${number}`, type }, needs: [] });
  return `${type}${number}`;
}

export function removeNode(form, id) {
  form.nodes = form.nodes.filter((node) => idOf(node) !== id);
  form.edges = form.edges.filter((edge) => edge.from !== id && edge.to !== id);
  for (const node of form.nodes) node.needs = node.needs.filter((needed) => needed !== id);
  if (form.fields.entry === id) delete form.fields.entry;
  delete form.layout[id];
}

// Everything that names the node follows it. A subworkflow has its own nodes, so its definition does not.
export function renameNode(form, old, id) {
  const follow = (fields, ...keys) => keys.forEach((key) => fields[key] === old && (fields[key] = id));
  const reference = new RegExp(`(?<!\\$)(\\$(?:context\\.)?nodes\\.)${old.replace(/\W/g, "\\$&")}(?![\\w-])`, "g");
  follow(form.fields, "entry");
  for (const edge of form.edges) follow(edge, "from", "to");
  for (const node of form.nodes) {
    follow(node.fields, "id", "target", "join");
    node.needs = node.needs.map((needed) => (needed === old ? id : needed));
    for (const key of ["inputs", "items", "url", "headers", "body"].filter((key) => key in node.fields)) {
      node.fields[key] = node.fields[key].replace(reference, (_, start) => start + id);
    }
  }
  if (Object.hasOwn(form.layout, old)) form.layout[id] = form.layout[old];
  delete form.layout[old];
}

export const edgesBetween = (form, from, to) => form.edges.filter((edge) => edge.from === from && edge.to === to);

export const outcomeOf = (edge) => edge.on ?? "complete";

export const usesNeeds = (form) => !form.edges.length && form.nodes.some((node) => node.needs.length);

// A new edge takes the first outcome that leads nowhere yet.
export function link(form, { from, to, kind }, outcomes = ["complete"]) {
  if (kind === "needs") {
    const node = nodeOf(form, to);
    node.needs = [...new Set([...node.needs, from])];
  } else if (!edgesBetween(form, from, to).length) {
    const used = form.edges.filter((edge) => edge.from === from).map(outcomeOf);
    form.edges.push({ from, to, on: outcomes.find((outcome) => !used.includes(outcome)) ?? outcomes[0] });
    if (!form.nodes.some((node) => node.needs.length)) form.fields.entry ??= from;
  }
}

export function unlink(form, { from, to, kind }, outcome) {
  const node = nodeOf(form, to);
  const gone = edgesBetween(form, from, to).filter((edge) => !outcome || outcomeOf(edge) === outcome);
  if (kind === "needs") node.needs = node.needs.filter((needed) => needed !== from);
  else form.edges = form.edges.filter((edge) => !gone.includes(edge));
}

// Once one node is placed by hand, they all stay where they are.
export function place(form, drawing, id, [x, y]) {
  const point = ([left, top]) => ({ x: Math.round(left), y: Math.round(top) });
  const drawn = Object.entries(drawing.nodes).map(([name, centre]) => [name, point(centre)]);
  form.layout = { ...Object.fromEntries(drawn), ...form.layout, [id]: point([x, y]) };
}
