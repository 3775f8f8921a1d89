// What a person can do to a run.

import { attempt, button, dialog, h, toast } from "./dom.js";
import { post } from "./api.js";

const send = (run, verb, more) => post("command", { run, verb, ...more });

export function actions(card, run) {
  const ended = card.status === "done" || card.status === "cancelled";
  const stopped = card.status === "blocked" || card.paused || (card.status === "running" && run?.unattended);
  const atOnce = (label, verb, kind) => button(label, () => attempt(send(card.id, verb)), kind);
  return [
    !ended && (stopped ? atOnce("Resume", "resume", ".primary") : atOnce("Pause", "pause")),
    !ended && button("Note", () => leaveNote(card.id)),
    button("Rename", () => rename(card)),
    ended && !card.archived && atOnce("Archive", "archive"),
    !ended && button("Cancel run", () => cancel(card), ".danger"),
  ];
}

export function leaveNote(id, title = "A note for the next agent") {
  const text = h("textarea", { rows: 6, required: true, "aria-label": title });
  dialog(title, text, "Send", async () => {
    await send(id, "note", { text: text.value });
    toast("Noted. The run's next agent will read it.");
  });
}

function rename({ id, title }) {
  const text = h("input", { value: title, required: true, "aria-label": "Title" });
  dialog("Rename the run", text, "Rename", () => send(id, "rename", { text: text.value }));
}

function cancel({ id, title }) {
  const warning = h("p", {}, `This ends “${title}” for good, and closes its pull request.`);
  dialog("Cancel the run?", warning, "Cancel the run", () => send(id, "cancel"), ".danger");
}

// The answer names its step, so it cannot land on a later question. `sent` holds the steps answered from this page.
export function decision(id, { step, outcomes, answer }, sent) {
  const note = h("textarea", { rows: 2, placeholder: "A note for the agent (optional)", "aria-label": "Your note" });
  const labels = new Map([["approve", "Approve"], ["reject", "Request changes"]]);
  async function decide({ target }, outcome) {
    const form = target.closest("fieldset");
    form.disabled = true;
    sent.add(step);
    try {
      await send(id, "decide", { step, outcome, text: form.querySelector("textarea").value });
    } catch (error) {
      toast(error.message, ".bad");
      form.disabled = false;
      sent.delete(step);
    }
  }
  const choice = (outcome) =>
    button(labels.get(outcome) ?? outcome, (event) => decide(event, outcome), outcome === "approve" ? ".primary" : "");
  return [
    answer && h("p", { role: "status" }, `Answered “${labels.get(answer) ?? answer}”. It takes effect when the run goes on.`),
    h("fieldset", { disabled: sent.has(step) }, note, h("div.row", {}, outcomes.map(choice))),
  ];
}
