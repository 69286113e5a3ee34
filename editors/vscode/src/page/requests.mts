// What the agent waits for: an approval, or an answer.

import type { Approval, Change, Consent, Question } from "../protocol.js";
import { button, diffButton, element, onEnter, visible } from "./dom.mjs";

/** A card can take the place of the last at once, under the second half of a double click. */
const REST_MS = 600;

function card(...children: HTMLElement[]): HTMLElement {
  const made = element("section", "request", ...children);
  for (const choice of Array.from(made.querySelectorAll("button"))) {
    choice.disabled = true;
    setTimeout(() => Object.assign(choice, { disabled: false }), REST_MS);
  }
  return made;
}

/** With its whole path: a title names only the first few files, and as the model typed them. */
function changeRow(change: Change): HTMLElement {
  const verb = change.old === null ? "Creates" : change.new === null ? "Deletes" : "Changes";
  return element("p", "", `${verb} ${visible(change.path)} `, diffButton(change));
}

export function approvalCard(id: number, { call, detail, changes, reasons, grant }: Approval): HTMLElement {
  const choice = (label: string, consent: Consent) =>
    button(label, () => ({ type: "APPROVE", id, consent }), consent === "ONCE" ? "main" : "");
  const lasting = grant
    ? [choice(`Allow ${grant} in this conversation`, "ALWAYS"), choice(`Refuse ${grant} in this conversation`, "NEVER")]
    : [];
  return card(
    element("strong", "", visible(call.agent ? `${call.agent}: ${call.title}` : call.title)),
    ...reasons.map((reason) => element("p", "reason", visible(reason))),
    element("pre", "", visible(detail)),
    ...changes.map(changeRow),
    element("div", "", choice("Allow once", "ONCE"), choice("Refuse", "NO"), ...lasting),
  );
}

export function questionCard(id: number, { text, options }: Question): HTMLElement {
  const field = Object.assign(element("input", ""), { ariaLabel: "Your answer" });
  const answer = button("Answer", () => ({ type: "ANSWER", id, text: field.value }), "main");
  onEnter(field, () => answer.click());
  return card(
    element("p", "", visible(text)),
    ...options.map((option) => button(option, () => ({ type: "ANSWER", id, text: option }))),
    element("p", "", field),
    answer,
    button("Skip", () => ({ type: "ANSWER", id })),
  );
}
