// The Diff tab: each changed line, with what the proof says of it and the reviewer's comment on it.

import { button, empty, h } from "./dom.js";
import { plural } from "./format.js";

const KINDS = { "+": ".added", "-": ".removed", "@": ".hunk", "\\": ".hunk" };
const MAX_UNFOLDED = 1500; // lines. Files that do not fit are shown on request

export const lineKey = (path, line) => `line ${path}:${line}`;

// `page` has the `drafts`, the files that were `unfolded`, and `redraw`.
export function diffTab(page, { files, cut, in_repository: inRepository }, proof, mayComment) {
  if (!inRepository)
    return empty("There is no diff", "This folder is not a git repository, so steps change its files directly.");
  const placed = new Set();
  const commented = new Set(page.drafts.allComments().map((comment) => comment.path));
  let room = MAX_UNFOLDED;
  const shown = files.map((file) => {
    const fits = file.lines.length <= room;
    if (fits) room -= file.lines.length;
    const folded = !(fits || page.unfolded.has(file.path) || commented.has(file.path));
    return fileDiff(page, { ...file, folded }, proof, mayComment, placed);
  });
  const outdated = page.drafts.allComments().filter((comment) => mayComment && !placed.has(comment.key));
  return [
    !files.length && empty("No change yet", "The diff shows here once an agent has changed a file."),
    files.length > 0 && mayComment && h("p.hint", {}, "Click a line's number to comment on it."),
    outdated.map((comment) => [
      h("p.hint", {}, `On ${comment.path}:${comment.line}, which has changed since:`),
      commentBox(page, comment),
    ]),
    shown,
    cut && h("p.banner.bad", {}, "This diff is cut short. Read the rest with git before you decide."),
  ];
}

function fileDiff(page, { path, about, lines, folded }, proof, mayComment, placed) {
  const count = (sign) => lines.filter(([text]) => text[0] === sign).length;
  const [unpinned, untried] = [proof?.unpinned, proof?.untried].map(
    (all) => all?.filter((each) => each.path === path) ?? [],
  );

  function row([text, old, now]) {
    const line = now ?? old;
    const key = `comment ${path}:${line} ${text}`;
    const comment = mayComment && page.drafts.get(key);
    if (comment) placed.add(key);
    function write() {
      page.drafts.set(key, comment || { key, path, line, code: text, text: "" });
      page.redraw();
      document.querySelector(`[data-key="${CSS.escape(key)}"] textarea`).focus();
    }
    const within = ({ line: first, end }) => now !== null && first <= now && now <= end;
    const ending = (findings, kind, words) =>
      findings
        .filter(({ end }) => end === now)
        .map(({ detail }) => h(`p.finding${kind}`, {}, h("strong", {}, words), detail));
    const label = `Comment on ${now ? "" : "removed "}line ${line} of ${path}`;
    const number =
      line && mayComment ? button(line, write, ".number", { "aria-label": label }) : h("span.number", {}, line);
    const classes = `${KINDS[text[0]] ?? ""}${unpinned.some(within) ? ".unpinned" : ""}`;
    return [
      h(`div.code${classes}`, { "data-key": now && lineKey(path, now) }, number, h("span", {}, text)),
      ending(unpinned, ".warn", "Not pinned. "),
      ending(untried, "", "Not tried. "),
      comment && commentBox(page, comment),
    ];
  }

  // A finding on lines that the diff does not show must still be seen.
  const shownLines = new Set(lines.map(([, , now]) => now));
  const elsewhere = unpinned.filter(({ end }) => !shownLines.has(end));
  function unfold() {
    page.unfolded.add(path);
    page.redraw();
  }
  return h(
    "details.diff",
    { open: true, "data-key": `file ${path}` },
    h(
      "summary",
      {},
      h("code", {}, path),
      h("span.muted", {}, ` +${count("+")} −${count("-")} `),
      unpinned.length > 0 && h("span.badge.warn", {}, `${unpinned.length} not pinned`),
    ),
    about.map((text) => h("p.hint", {}, text)),
    elsewhere.map(({ line, detail }) =>
      h("p.finding.warn", {}, h("strong", {}, `Line ${line} is not pinned. `), detail),
    ),
    folded ? button(`Show ${plural(lines.length, "line")}`, unfold, ".quiet") : h("div.lines", {}, lines.map(row)),
  );
}

function commentBox(page, comment) {
  const { key, path, line } = comment;
  function oninput({ target }) {
    const before = page.drafts.comments().length;
    page.drafts.set(key, { ...comment, text: target.value });
    if (page.drafts.comments().length !== before) page.redraw();
  }
  function remove() {
    page.drafts.remove(key);
    page.redraw();
  }
  const box = h("textarea", { rows: 2, value: comment.text, oninput, "aria-label": `Your comment on ${path}:${line}` });
  return h("div.comment", { "data-key": key }, box, button("Remove", remove, ".quiet"));
}
