// The outcome, what was not read or run, and what was found.

import { roleMeter } from "./coverage.js";
import { fold, h } from "./dom.js";
import { diagnosticLine, findingsList } from "./findings.js";
import {
  badge,
  button,
  count,
  empty,
  lineCounts,
  list,
  notices,
  placeLink,
  quoting,
  section,
  table,
  toneOf,
  words,
} from "./parts.js";

const PATHS_NAMED = 5;

/** @param {ReviewReport} report @param {Child} [where] */
export function outcomeHeader(report, where) {
  const total = (/** @type {"additions" | "deletions"} */ kind) =>
    report.files.reduce((sum, file) => sum + file[kind], 0);
  const morePaths = report.paths.length > PATHS_NAMED ? ` and ${report.paths.length - PATHS_NAMED} more` : "";
  const facts = [
    where,
    [
      `${words(report.scope)} against `,
      report.base.commit ? h("code", "", report.base.commit.slice(0, 10)) : "the empty tree",
    ],
    report.paths.length > 0 && `Only ${report.paths.slice(0, PATHS_NAMED).join(", ")}${morePaths}`,
    [
      `${count(report.files.length, "file")} `,
      lineCounts({ additions: total("additions"), deletions: total("deletions") }),
    ],
    ["Review ", h("code", "", report.reviewId), report.finalized ? `, revision ${report.revision}` : ", a draft"],
  ];
  return h(
    "header",
    `outcome ${toneOf(report.outcome)}`,
    h("h1", "", words(report.outcome)),
    h("p", "conclusion", report.conclusion),
    h(
      "ul",
      "facts",
      facts.map((fact) => fact && h("li", "", fact)),
    ),
  );
}

/** @param {View} view */
function checksList(view) {
  const { actions, report } = view;
  const isMissing = report.checks.some(({ answer }) => answer === "NOT_RUN");
  return [
    list("checks", report.checks, ({ commandId, answer, evidenceId }) => {
      const href = evidenceId && view.link("evidence", `evidence-${evidenceId}`);
      return h("p", "spread", h(href ? "a" : "span", { href }, commandId), badge(answer));
    }),
    actions && isMissing && button("run-checks", "Run the missing checks", null, actions.check),
  ];
}

/** @param {Criterion} criterion */
function criterionRow({ id, text, verdict, verdicts }) {
  return [
    h("p", "spread", h("span", "prose", h("strong", "", `${id} `), text), badge(verdict)),
    verdicts.map((given) =>
      h("p", "muted prose", `${words(given.role)}: ${words(given.verdict).toLowerCase()}. ${given.reason}`),
    ),
  ];
}

/** @param {Work} work */
export const seatOf = ({ seat, subject }) => (subject ? `${words(seat)}: ${subject}` : words(seat));

/** @param {Work} work */
function workCells(work) {
  const { inputTokens, outputTokens, estimated } = work.usage;
  const used = `${estimated ? "about " : ""}${count(inputTokens + outputTokens, "token")}`;
  const result = [badge(work.result), work.cause && h("span", "origin muted", quoting(work.cause))];
  return [seatOf(work), work.models.map(({ name }) => name).join(", "), result, used];
}

/** @param {View} view */
function mainColumn(view) {
  const { requirement, criteria, diagnostics, panel, models, openQuestions } = view.report;
  const ruling = panel && [
    h("p", "spread", h("span", "prose", panel.reason), badge(panel.verdict)),
    panel.mustFix.length > 0 &&
      h(
        "ul",
        "",
        panel.mustFix.map((item) => h("li", "", item)),
      ),
  ];
  return [
    section("Findings", findingsList(view)),
    ruling && section("Panel", h("div", "card body", ruling)),
    diagnostics.length > 0 &&
      section(
        "Diagnostics",
        list("diagnostics", diagnostics, (one) => diagnosticLine(one, placeLink(view, one))),
      ),
    requirement && section("Requirement", h("p", "card body prose", requirement)),
    criteria.length > 0 && section("Acceptance criteria", list("criteria", criteria, criterionRow)),
    openQuestions.length > 0 &&
      section(
        "Open questions",
        list("questions", openQuestions, ({ role, text }) =>
          h("p", "prose", h("strong", "", `${words(role)}: `), text),
        ),
      ),
    models && section("Models", table("models", ["Seat", "Model", "Result", "Used"], models.work, workCells)),
  ];
}

/** @param {ReviewReport} report */
function identity(report) {
  const entries = [
    ["Snapshot", report.snapshotHash],
    ["Content", report.contentId],
    [`Chain, at event ${report.asOf}`, report.chainHash],
    ["Follows", report.since],
  ];
  return h(
    "dl",
    "",
    entries.map(([name, value]) => value && [h("dt", "muted", name), h("dd", "", h("code", "", value))]),
  );
}

/** @param {View} view */
export function overviewSection(view) {
  const { report } = view;
  const gaps = section(
    "Not read or not run",
    report.blindSpots.length > 0
      ? h("div", "tinted warn", notices("gaps", report.blindSpots))
      : empty("No gap is known."),
  );
  // With no finding, what nobody looked at is the news.
  const hasFindings = report.findings.length > 0;
  return h(
    "div",
    "overview",
    h("div", "gaps", hasFindings && gaps),
    h("div", "found", !hasFindings && gaps, mainColumn(view)),
    h(
      "div",
      "beside",
      report.checks.length > 0 && section("Planned checks", checksList(view)),
      report.files.length > 0 &&
        section(
          "Reviewers",
          list("roles", report.coverage.roles, (role) => roleMeter(report, role)),
        ),
      report.warnings.length > 0 && section("Warnings", notices("warnings", report.warnings)),
      fold("identity", "Digests", () => identity(report)),
    ),
  );
}
