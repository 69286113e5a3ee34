// What the agent waits for: an approval, or an answer.

import type { Approval, Consent, Question } from "../protocol.js";
import { button, diffButton, element, onEnter, visible } from "./dom.mjs";

export function approvalCard(id: number, { call, detail, changes, reasons, grant }: Approval): HTMLElement {
  const choice = (label: string, consent: Consent) =>
    button(label, () => ({ type: "APPROVE", id, consent }), consent === "ONCE" ? "main" : "");
  const lasting = grant
    ? [choice(`Allow ${grant} in this conversation`, "ALWAYS"), choice(`Refuse ${grant} in this conversation`, "NEVER")]
    : [];
  return element(
    "section",
    "request",
    element("strong", "", visible(call.agent ? `${call.agent}: ${call.title}` : call.title)),
    ...reasons.map((reason) => element("p", "reason", visible(reason))),
    element("pre", "", visible(detail)),
    element("div", "", ...changes.map(diffButton)),
    element("div", "", choice("Allow once", "ONCE"), choice("Refuse", "NO"), ...lasting),
  );
}

export function questionCard(id: number, { text, options }: Question): HTMLElement {
  const field = Object.assign(element("input", ""), { ariaLabel: "Your answer" });
  const answer = button("Answer", () => ({ type: "ANSWER", id, text: field.value }), "main");
  onEnter(field, () => answer.click());
  return element(
    "section",
    "request",
    element("p", "", visible(text)),
    ...options.map((option) => button(option, () => ({ type: "ANSWER", id, text: option }))),
    element("p", "", field),
    answer,
    button("Skip", () => ({ type: "ANSWER", id })),
  );
}
