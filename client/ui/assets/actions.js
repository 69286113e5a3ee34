// What a person can do on the dashboard. The result arrives as an event, like anyone else's.

import { call, explain } from "./api.js";
import { fill, h } from "./dom.js";
import { DECIDED } from "./findings.js";
import { button, keyOf, quoting, words } from "./parts.js";

const TOAST_MS = 6_000;

/** @type {Partial<Record<Decision, string>>} */
const CONSEQUENCES = {
  VERIFY: "You checked it, and it is real. No later run overrides this.",
  REFUTE: "You checked it, and it is wrong. No later run overrides this.",
  DISMISS: "Later findings of this role on the same code inherit the dismissal.",
};

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} text */
export function toast(text) {
  const note = toasts.appendChild(h("p", "", quoting(text)));
  setTimeout(() => note.remove(), TOAST_MS);
}

/** @param {Promise<string>} work */
const announce = (work) => work.catch(explain).then(toast);

/** @param {string} reviewId @param {Finding} finding @param {Decision} decision */
function askReason(reviewId, finding, decision) {
  const card = document.activeElement?.closest("[data-stop]")?.id;
  const reason = h("textarea", { id: "reason", rows: 4, required: true, autofocus: true });
  const fault = h("p", { class: "minus", role: "alert" });
  const submit = h("button", { class: "primary", type: "submit" }, words(decision));
  const form = h(
    "form",
    "",
    h("h2", { id: "judge-title" }, `${words(decision)}: ${finding.title}`),
    h("p", "muted", CONSEQUENCES[decision]),
    h("label", { for: "reason" }, "Reason"),
    reason,
    fault,
    h(
      "footer",
      "",
      h("span", "grow muted", "Ctrl+Enter sends"),
      button("judge-cancel", "Cancel", null, () => dialog.close()),
      submit,
    ),
  );
  const dialog = h("dialog", { "aria-labelledby": "judge-title" }, form);
  reason.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit.click();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await call("finding.judge", { reviewId, finding: keyOf(finding), decision, reason: reason.value });
      dialog.close();
      toast(`${DECIDED[decision]} ${keyOf(finding)}.`);
    } catch (error) {
      fill(fault, quoting(explain(error)));
      submit.disabled = false;
    }
  });
  dialog.addEventListener("close", () => {
    dialog.remove();
    // The page may have been drawn anew meanwhile, without the element that had the focus.
    if (card) document.getElementById(card)?.focus({ preventScroll: true });
  });
  document.body.appendChild(dialog).showModal();
}

/** @param {string} reviewId @returns {NonNullable<View["actions"]>} */
export function actionsOn(reviewId) {
  return {
    judge: (finding, decision) => askReason(reviewId, finding, decision),
    rerun: (evidenceId) =>
      announce(
        call("page.rerun", { reviewId, evidenceId }).then((run) => `Queued ${run.commandId} as ${run.evidenceId}.`),
      ),
    cancel: (evidenceId) =>
      announce(call("evidence.cancel", { reviewId, evidenceId }).then(() => `Cancelling ${evidenceId}.`)),
    check: () =>
      announce(
        call("evidence.check", { reviewId }).then(({ pending }) =>
          pending.length > 0 ? `Queued ${pending.join(", ")}.` : "No check could be queued. The warnings say why.",
        ),
      ),
  };
}
