// Edits to a graph as the editor holds it: `fields`, `nodes`, `edges` and `layout`. Each changes it in place.

const REFERENCE = /(?<!\$)(\$(?:context\.)?nodes\.)([\p{L}\p{N}_@$-]+)/gu;

export const idOf = (node) => node.fields.id;

export const nodeOf = (form, id) => form.nodes.find((node) => idOf(node) === id);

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
  follow(form.fields, "entry");
  for (const edge of form.edges) follow(edge, "from", "to");
  for (const node of form.nodes) {
    follow(node.fields, "id", "target", "join");
    node.needs = node.needs.map((needed) => (needed === old ? id : needed));
    for (const key of ["inputs", "items", "url", "headers", "body"].filter((key) => key in node.fields)) {
      node.fields[key] = node.fields[key].replace(REFERENCE, (whole, start, name) =>
        name === old ? start + id : whole,
      );
    }
  }
  if (Object.hasOwn(form.layout, old)) form.layout[id] = form.layout[old];
  delete form.layout[old];
}

export const edgesBetween = (form, from, to) => form.edges.filter((edge) => edge.from === from && edge.to === to);

export const outcomeOf = (edge) => edge.on ?? "complete";

export const usesNeeds = (form) => !form.edges.length && form.nodes.some((node) => node.needs.length);

export function addEdge(form, from, to, on) {
  form.edges.push(on === "complete" ? { from, to } : { from, to, on });
}

// A line drawn from a fanout names its target or its join. So does one from its target to a join, if it has none.
export function branchField(form, { from, to, drawn }) {
  const [source, toJoin] = [nodeOf(form, from), nodeOf(form, to).fields.type === "join"];
  if (!drawn || from === to) return null;
  if (source.fields.type === "fanout") return { fanout: source, key: toJoin ? "join" : "target" };
  const fanout = form.nodes.find(({ fields }) => fields.target === from && !nodeOf(form, fields.join));
  return toJoin && fanout ? { fanout, key: "join" } : null;
}

// The fields that the new type lacks are set aside, and come back with a type that has them.
export function retype(node, type, keys) {
  const all = Object.entries({ ...node.spare, ...node.fields, type });
  const fits = ([key]) => key === "id" || key === "type" || keys.includes(key);
  node.fields = Object.fromEntries(all.filter(fits));
  node.spare = Object.fromEntries(all.filter((field) => !fits(field)));
}

// A new edge takes the first outcome that leads nowhere yet.
export function link(form, { from, to, kind }, outcomes = ["complete"]) {
  if (kind === "needs") {
    const node = nodeOf(form, to);
    node.needs = [...new Set([...node.needs, from])];
  } else if (!edgesBetween(form, from, to).length) {
    const used = form.edges.filter((edge) => edge.from === from).map(outcomeOf);
    addEdge(form, from, to, outcomes.find((outcome) => !used.includes(outcome)) ?? outcomes[0]);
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
