// The queue, drift and the timeline of events.

import { actionsOn } from "./actions.js";
import { h } from "./dom.js";
import { DECIDED } from "./findings.js";
import { seatOf } from "./overview.js";
import { authorOf, badge, button, count, empty, keyOf, list, pathLabel, section, splitPath, words } from "./parts.js";

/** @param {string} at @param {"short" | "medium"} timeStyle */
export const moment = (at, timeStyle) =>
  h("time", { datetime: at, class: "muted" }, new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle }));

/** @param {QueueEntry[]} queue */
export function queueList(queue) {
  if (queue.length === 0) return empty("Nothing runs or waits.");
  return list("queue", queue, ({ reviewId, evidenceId, commandId, worktree, state }) =>
    h(
      "p",
      "spread",
      h(
        "span",
        "grow",
        h("a", { href: `#/${reviewId}/evidence?at=evidence-${evidenceId}` }, commandId),
        h("span", "muted", ` in ${splitPath(worktree).name}`),
      ),
      badge(state),
      button(`cancel-${reviewId}-${evidenceId}`, "Cancel", null, () => actionsOn(reviewId).cancel(evidenceId)),
    ),
  );
}

/** @param {Drift | null} drift */
function driftList(drift) {
  if (!drift) return empty("Comparing with the working tree…");
  if (drift.unknown) return empty(`The working tree could not be compared (${drift.unknown}).`);
  if (!drift.diverged) return empty("The working tree is still what was reviewed.");
  return [
    list("drift", drift.paths, pathLabel),
    drift.staleFindings.length > 0 && h("p", "muted", `Stale findings: ${drift.staleFindings.join(", ")}`),
  ];
}

/** @param {Act} act @param {number} times @returns {Child} */
function describeAct(act, times) {
  switch (act.type) {
    case "PREPARED":
      return "The change was frozen";
    case "CONTEXT_SERVED":
      return `${words(act.role)} was served ${count(times, "page")}`;
    case "SUBMITTED":
      return `${words(act.role)} submitted ${count(act.findings.length, "finding")}`;
    case "JUDGED":
      return `${DECIDED[act.judgement.decision]} ${keyOf(act.finding)}: ${act.judgement.reason}`;
    case "EVIDENCE_REQUESTED":
      return `${act.request.evidenceId} was queued: ${act.request.commandId}`;
    case "EVIDENCE_STARTED":
      return `${act.evidenceId} started`;
    case "CANCELLATION_REQUESTED":
      return `${act.evidenceId} was told to stop`;
    case "EVIDENCE_FINISHED":
      return [
        `${act.evidenceId} finished `,
        badge(act.run.result),
        act.base && [" and on the base ", badge(act.base.result)],
      ];
    case "COMMISSIONED":
      return "Models were given a budget";
    case "WORKED":
      return [`${seatOf(act.work)} `, badge(act.work.result)];
    case "RULED":
      return ["The panel ruled ", badge(act.ruling.verdict)];
    case "DRIFTED":
      if (act.drift.unknown) return "The working tree could not be compared";
      return `The working tree differs in ${count(act.drift.paths.length, "file")}`;
    default:
      return words(act.type);
  }
}

/** Newest first, with a role's consecutive pages as one entry. @param {LedgerEvent[]} events */
function timeline(events) {
  /** @type {{record: LedgerEvent["record"], times: number}[]} */
  const entries = [];
  const reader = (/** @type {Act} */ act) => act.type === "CONTEXT_SERVED" && act.role;
  for (const { record } of events) {
    const last = entries.at(-1);
    if (last && reader(record.act) && reader(record.act) === reader(last.record.act)) last.times += 1;
    else entries.push({ record, times: 1 });
  }
  return list("timeline", entries.reverse(), ({ record, times }) =>
    h(
      "p",
      "event",
      moment(record.at, "medium"),
      h("span", "grow", describeAct(record.act, times)),
      h("span", "muted", authorOf(record)),
    ),
  );
}

/** @param {LedgerEvent[]} events @param {QueueEntry[]} queue @param {Drift | null} drift @param {boolean} isImported */
export function activitySection(events, queue, drift, isImported) {
  return h(
    "div",
    "overview",
    h("div", "gaps", section("Queue", queueList(queue)), !isImported && section("Drift", driftList(drift))),
    h("div", "found", section("Timeline", timeline(events))),
  );
}
