// Findings and diagnostics.

import { excerpt } from "./code.js";
import { h, paged } from "./dom.js";
import { evidenceLine } from "./evidence.js";
import { authorOf, badge, button, empty, isOpen, keyOf, placeLink, prose, quoting, toneOf } from "./parts.js";

/** @type {Record<Decision, string>} */
export const DECIDED = { VERIFY: "Verified", REFUTE: "Refuted", DISMISS: "Dismissed", FIX: "Fixed" };

/** @param {Judgement} judgement */
function judgementLine(judgement) {
  const { decision, fixedIn, inheritedFrom, committedIn, reason } = judgement;
  const fix = fixedIn ? ` in review ${fixedIn.reviewId}, confirmed` : "";
  const origin = inheritedFrom ? ` in review ${inheritedFrom}, and inherited` : "";
  const author = committedIn ? `.agent-review/dismissals.txt as of ${committedIn.slice(0, 10)}` : authorOf(judgement);
  return prose(reason, `${DECIDED[decision]}${fix} by ${author}${origin}`);
}

/** @param {View} view @param {Finding} finding @param {string} id */
function findingActions({ actions }, finding, id) {
  if (!actions) return null;
  const latest = finding.evidence.at(-1);
  return h(
    "span",
    "actions",
    latest && button(`rerun-${id}`, "Rerun", "r", () => actions.rerun(latest)),
    finding.status !== "VERIFIED" && button(`verify-${id}`, "Verify", "v", () => actions.judge(finding, "VERIFY")),
    finding.status !== "REFUTED" && button(`refute-${id}`, "Refute", "x", () => actions.judge(finding, "REFUTE")),
    finding.status !== "DISMISSED" && button(`dismiss-${id}`, "Dismiss", "d", () => actions.judge(finding, "DISMISS")),
  );
}

/**
 * @param {View} view @param {Finding} finding
 * @param {"finding" | "note"} kind A note stands in a diff.
 * @param {boolean} withCode
 */
export function findingCard(view, finding, kind, withCode) {
  const key = keyOf(finding);
  const id = `${kind}-${key}`;
  const isStale = view.drift?.staleFindings.some((name) => name === key || name === finding.findingId);
  const group = view.report.duplicates?.find((keys) => keys.some((other) => keyOf(other) === key)) ?? [];
  const others = group.map(keyOf).filter((other) => other !== key);
  const evidence = view.report.evidence.filter(({ evidenceId }) => finding.evidence.includes(evidenceId));
  const origin = [
    `${key}, by ${authorOf(finding)}`,
    finding.carriedFrom && `carried from review ${finding.carriedFrom}`,
    others.length > 0 && `also reported as ${others.join(", ")}`,
  ];
  return h(
    "article",
    {
      class: `card finding ${isOpen(finding) ? toneOf(finding.severity) : "closed"}`,
      id,
      tabindex: -1,
      "data-stop": true,
    },
    h(
      "div",
      "body",
      h(
        "header",
        "",
        badge(finding.severity),
        h("h3", "grow", quoting(finding.title)),
        isStale && badge("STALE"),
        badge(finding.status),
      ),
      kind === "finding" && h("p", "", placeLink(view, finding.location, `note-${key}`)),
      prose(finding.description),
      withCode && excerpt(view, finding),
      finding.suggestion && prose(finding.suggestion, "Suggestion"),
      finding.judgements.map(judgementLine),
      isStale && h("p", "muted", "This code has changed in the working tree since it was frozen."),
    ),
    evidence.map((item) => evidenceLine(view, item)),
    h("footer", "", h("span", "grow muted", origin.filter(Boolean).join(" · ")), findingActions(view, finding, id)),
  );
}

/** @param {View} view */
export function findingsList(view) {
  if (view.report.findings.length === 0) return empty("No reviewer submitted a finding.");
  const cards = h("div", "stack");
  return [cards, paged("findings", cards, view.report.findings, (one) => findingCard(view, one, "finding", true), 20)];
}

/** @param {Diagnostic} diagnostic @param {Child} [place] */
export function diagnosticLine({ level, message, ruleId, commandId }, place) {
  const origin = h("span", "origin muted", place && [place, " · "], commandId ? `${ruleId} from ${commandId}` : ruleId);
  return h("p", "diagnostic", badge(level), h("span", "", quoting(message), origin));
}
