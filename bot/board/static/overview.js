// The first page: the loop's switch and figures, and every requirement by stage.

import { attempt, button, empty, fill, h } from "./dom.js";
import { post } from "./api.js";
import { badge, dollars, moment, runLink, spend, tone } from "./format.js";

const STAGES = {
  planning: ["Planning", "No agent is planning."],
  building: ["Building", "Nothing is being built."],
  review: ["In review", "Nothing waits on you."],
  blocked: ["Blocked", "Nothing is blocked."],
  done: ["Done", "Nothing has ended yet."],
};
const PAGE = 25;

export function overviewPage() {
  let values = null;
  const room = {};
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: draw });
  const archived = h("input", { type: "checkbox", onchange: draw });
  const archivedLabel = h("span");
  const [figures, notices, controls, columns] = ["div.figures", "div", "div.row", "div.kanban"].map((each) => h(each));
  const tools = h("div.row", {}, controls, h("span.grow"), h("label.row.muted", {}, archived, archivedLabel), filter);

  const matches = (item) => `${item.id} ${item.title}`.toLowerCase().includes(filter.value.trim().toLowerCase());

  function column(name, title, items, total, show, whenEmpty) {
    const shown = items.slice(0, (room[name] ??= PAGE));
    function showMore() {
      room[name] += 4 * PAGE;
      draw();
    }
    return h(
      "section.column",
      { "aria-label": title },
      h("h2", {}, title, h("span.count", {}, total.toLocaleString("en"))),
      shown.map(show),
      items.length > shown.length && button("Show more", showMore, ".quiet", { "data-key": `more ${name}` }),
      !items.length && h("p.hint", {}, filter.value ? "No match." : whenEmpty),
    );
  }

  function draw() {
    if (!values) return;
    const { backlog } = values;
    const cards = Object.keys(values)
      .filter((key) => key.startsWith("run:"))
      .map((key) => values[key]);
    const shown = cards.filter((card) => matches(card) && (archived.checked || !card.archived));
    shown.sort((one, other) => other.updated_at - one.updated_at);
    fill(archivedLabel, `Archived (${cards.filter((card) => card.archived).length})`);
    fill(controls, switches(values));
    fill(
      figures,
      figure("Spent today", ...spentToday(values.loop)),
      values.metrics.map((row) => figure(...row)),
    );
    fill(
      notices,
      values.problems.map((text) => h("p.banner.bad", {}, text)),
      values.work?.notices.map((text) => h("p.banner", {}, text)),
    );
    if (!cards.length && !backlog.queued && !backlog.ready) return fill(columns, welcome());
    const waiting = h(
      "div.stack",
      {},
      column("queue", "Queue", backlog.queue.filter(matches), backlog.queued, entry, "Nothing is queued."),
      column("seeds", "Ready seeds", backlog.seeds.filter(matches), backlog.ready, entry, "No seed is ready."),
    );
    const stages = Object.entries(STAGES).map(([stage, [title, whenEmpty]]) => {
      const staged = shown.filter((card) => card.stage === stage);
      return column(stage, title, staged, staged.length, runCard, whenEmpty);
    });
    fill(columns, waiting, stages);
  }

  return {
    element: h("div.overview", {}, h("h1.unseen", {}, "Runs"), figures, tools, notices, columns),
    update(latest) {
      values = latest;
      draw();
    },
  };
}

function switches({ loop, work }) {
  const flip = () => attempt(post("loop", { on: !loop.on }));
  const state = { role: "switch", "aria-checked": String(Boolean(loop.on)) };
  return [
    button("Continuous loop", flip, ".switch", state),
    !loop.on && h("span.muted", {}, "Off: started runs finish, and no new one starts."),
    loop.github
      ? h("a", { href: `${loop.github}/actions` }, "Work runs in Actions")
      : button("Work the backlog", () => attempt(post("work")), "", { disabled: work?.busy }),
    work?.busy && badge("running"),
  ];
}

function spentToday({ usd = 0, tokens = 0, budget }) {
  return [dollars(usd), [budget && `of ${dollars(budget)}`, spend({ tokens })].filter(Boolean).join(" · ")];
}

const figure = (name, value, meaning) =>
  h("div.figure", {}, h("span.muted", {}, name), h("strong", {}, value), h("small.muted", {}, meaning));

function entry({ id, title, needs }) {
  const after = needs.length > 0 && h("p", {}, `After ${needs.join(", ")}`);
  return h("div.card.planned", {}, h("strong", {}, title), after, h("footer", {}, h("code", {}, id)));
}

function runCard(card) {
  const [state, about] = [card.merged ? "merged" : card.state, card.about];
  const words = card.asks && card.stage === "review" ? "waiting on you" : state;
  return h(
    `a.card.${tone(words)}`,
    { href: runLink(card.id), "data-key": card.id },
    h("strong", {}, card.title),
    about && h("p", {}, about),
    h("footer", {}, badge(card.archived ? "archived" : words), moment(card.updated_at)),
    h("footer", {}, h("code", {}, card.id), h("span", {}, spend(card))),
  );
}

function welcome() {
  const draw = h("a", { href: "#/graphs" }, "draw a graph");
  return empty("No work yet", "Run ", h("code", {}, 'autodev add "TITLE"'), " and commit it, or ", draw, ".");
}
