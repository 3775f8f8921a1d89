// How numbers, times and states are shown.

import { h } from "./dom.js";

const compact = new Intl.NumberFormat("en", { notation: "compact" });

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const dollars = (usd) => `$${usd.toFixed(2)}`;

export const spend = ({ tokens, usd }) =>
  [tokens && `${compact.format(tokens)} tokens`, usd && dollars(usd)].filter(Boolean).join(" · ");

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// The time of day for today, and the date for any other day.
export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const style = today ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  return h("time", { title: date.toLocaleString() }, date.toLocaleString([], style));
}

const TONES = {
  idle: ["pending", "cancelled", "skipped", "archived"],
  busy: ["ready", "running"],
  asks: ["waiting", "paused", "open", "declared"],
  warn: ["needs_revision", "needs_rework", "reject", "changed", "moved", "declined", "weaker", "stopped"],
  bad: ["blocked", "failed", "fail", "undeclared"],
};

// A graph may name its own outcomes, and any that is not listed is an ordinary end.
export const tone = (state) => Object.keys(TONES).find((name) => TONES[name].includes(state.split(" ")[0])) ?? "good";

export const badge = (state) => h(`span.badge.${tone(state)}`, {}, state);

export const nodeBadges = ({ state, failed }) => [
  badge(state),
  failed > 0 && [" ", h("span.badge.bad", {}, `${failed} failed`)],
];

export const runLink = (id, node) => ["#/run", ...[id, node].filter(Boolean).map(encodeURIComponent)].join("/");
