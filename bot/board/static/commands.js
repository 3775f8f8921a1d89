// What a person can do to a run.

import { post } from "./api.js";
import { attempt, button, dialog, h, toast } from "./dom.js";
import { plural } from "./format.js";

const LABELS = { approve: "Approve", reject: "Request changes" };
const labelOf = (outcome) => (Object.hasOwn(LABELS, outcome) ? LABELS[outcome] : outcome);

const send = (run, verb, more) => post("command", { run, verb, ...more });

// A button for each command that the server says makes sense now.
export function commandButtons(card, run, drafts) {
  const atOnce = (label, verb, kind) => button(label, () => attempt(send(card.id, verb)), kind);
  const buttons = {
    resume: () => atOnce("Resume", "resume", ".primary"),
    retry: () => atOnce("Go on", "retry", ".primary"),
    ask: () => button("Ask", () => write(card.id, drafts, "ask")),
    pause: () => atOnce("Pause", "pause"),
    note: () => button("Note", () => write(card.id, drafts, "note")),
    rename: () => button("Rename", () => rename(card)),
    archive: () => atOnce("Archive", "archive"),
    unarchive: () => atOnce("Unarchive", "unarchive"),
    cancel: () => button("Cancel run", () => cancel(card), ".danger"),
  };
  return run?.commands.map((verb) => buttons[verb]());
}

// What is typed in it is kept under `key` until it is sent.
export function draftBox(drafts, key, label, attributes) {
  const oninput = ({ target }) => drafts.set(key, target.value);
  return h("textarea", { rows: 2, "aria-label": label, value: drafts.get(key) ?? "", oninput, ...attributes });
}

function write(id, drafts, verb) {
  const [title, done] = {
    note: ["A note for the agents", "Noted."],
    ask: [
      "A question about this change",
      "Asked. The answer will show at the top of Review, and the change stays as it is.",
    ],
  }[verb];
  dialog(title, draftBox(drafts, verb, title, { rows: 6, required: true }), "Send", async () => {
    await send(id, verb, { text: drafts.get(verb) });
    drafts.remove(verb);
    toast(done);
  });
}

function rename({ id, title }) {
  const text = h("input", { value: title, required: true, "aria-label": "Title" });
  dialog("Rename the run", text, "Rename", () => send(id, "rename", { text: text.value }));
}

function cancel({ id, title }) {
  const warning = h("p", {}, `This ends “${title}”, and closes its pull request. Resume brings both back.`);
  dialog("Cancel the run?", warning, "Cancel the run", () => send(id, "cancel"), ".danger");
}

// The controls that answer a question. `page` has the run's `id`, its `drafts`, the steps whose answer is being
// `sent`, the answers that the person is `changing`, and `redraw`.
export function answerBox(page, question) {
  const { kind, step, outcomes, answer, url } = question;
  if (url) return h("a.button.primary", { href: url }, "Review on GitHub");
  const comments = () => (kind === "change" ? page.drafts.comments() : []);
  const submit = (verb, more) => deliver(page, step, verb, { text: page.drafts.get(step) ?? "", ...more });

  function decide(outcome) {
    const go = () => submit("decide", { step, outcome, comments: comments(), replaces: answer?.id });
    if (outcome !== "approve" || !comments().length) return attempt(go());
    const warning = h("p", {}, "The change is merged as it is. Your comments are recorded, and no agent acts on them.");
    dialog("Approve, with comments on lines?", warning, "Approve anyway", go);
  }

  function change() {
    page.changing.add(answer.id);
    page.redraw();
  }

  const given = answer && [
    h(
      "p",
      { role: "status" },
      `${answer.by} answered “${labelOf(answer.outcome)}”. It takes effect when the run goes on.`,
    ),
    answer.note && h("blockquote.text", {}, answer.note),
  ];
  if (answer && !page.changing.has(answer.id)) {
    return [given, button("Change the answer", change)];
  }
  const choice = (outcome) => button(labelOf(outcome), () => decide(outcome), outcome === "approve" ? ".primary" : "");
  const inWords = kind === "text";
  const placeholder = inWords ? "Your answer" : "A note for the agent (optional)";
  return [
    given,
    h(
      "fieldset",
      { disabled: page.sent.has(step) },
      draftBox(page.drafts, step, inWords ? "Your answer" : "Your note", { placeholder }),
      h(
        "div.row",
        {},
        inWords ? button("Answer", () => attempt(submit("note")), ".primary") : outcomes.map(choice),
        comments().length > 0 && h("span.muted", {}, `with ${plural(comments().length, "comment")} on lines`),
      ),
    ),
  ];
}

// For comments on lines when no review is asked for.
export function commentsBox(page) {
  const count = page.drafts.comments().length;
  const submit = () => attempt(deliver(page, "comments", "note", { comments: page.drafts.comments() }));
  const disabled = page.sent.has("comments");
  return count > 0 && button(`Send ${plural(count, "comment")} as a note`, submit, ".primary", { disabled });
}

async function deliver(page, key, verb, more) {
  page.sent.add(key);
  page.redraw();
  try {
    await send(page.id, verb, more);
    page.drafts.remove(key, ...(more.comments ?? []).map((comment) => comment.key));
  } finally {
    await page.reload();
    page.sent.delete(key);
    page.redraw();
  }
}
