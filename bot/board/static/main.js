// Chooses the page by the address, and passes the feed on to it.

import { attempt, button, fill, h } from "./dom.js";
import { editorPage } from "./editor.js";
import { overviewPage } from "./overview.js";
import { runPage } from "./run.js";
import { follow, post } from "./api.js";

const CONNECTION = { live: "Live", lost: "Reconnecting…", refused: "Disconnected" };
const RESTARTED = "The board was restarted, and has a new token. Open the address that it printed.";

let values = null;
let connection = "live";
let page = null;
let pageKey = null;
let editor = null; // it outlives its page, so that an unsaved graph is still there on return

function route() {
  const [kind, ...rest] = location.hash.split("/").slice(1).map(decodeURIComponent);
  const key = kind === "run" ? `run/${rest[0]}` : (kind ?? "");
  if (key !== pageKey) {
    pageKey = key;
    page = kind === "run" ? runPage(rest[0]) : kind === "graphs" ? (editor ??= editorPage()) : overviewPage();
    document.querySelector("main").replaceChildren(page.element);
  }
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = (link.hash === "#/graphs") === (kind === "graphs") ? "page" : null;
  }
  page.visit?.(...rest);
  show();
}

function show() {
  if (!values) return;
  const asking = Object.values(values).filter((card) => card.asks || card.stage === "blocked").length;
  document.title = `${asking ? `(${asking}) ` : ""}${values.loop.name} · autodev`;
  document.getElementById("project").textContent = values.loop.name;
  const { errors = [], only } = values.work ?? {};
  const again = button("Try again", () => attempt(post("work", { only })));
  const alerts = [connection === "refused" && RESTARTED, values.trouble].filter(Boolean);
  fill(
    document.getElementById("alerts"),
    alerts.map((text) => h("p.banner.bad", {}, text)),
    errors.length > 0 &&
      h(
        "div.banner.bad",
        {},
        errors.map((text) => h("p", {}, text)),
        again,
      ),
  );
  page.update?.(values);
}

follow(
  (latest) => {
    values = latest;
    show();
  },
  (state) => {
    connection = state;
    Object.assign(document.getElementById("connection"), { className: state, textContent: CONNECTION[state] });
    show();
  },
);
addEventListener("hashchange", route);
route();
