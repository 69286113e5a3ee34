// Evidence, with the base and the candidate side by side.

import { output } from "./code.js";
import { h, paged } from "./dom.js";
import { badge, button, empty, keyOf, toneOf, words } from "./parts.js";

/** @type {Record<string, string>} */
const COMPARISONS = {
  INTRODUCED: "fails only with the change",
  FAILS_ON_BOTH: "fails with and without the change",
  RESOLVED: "passes only with the change",
  PASSES_ON_BOTH: "passes with and without the change",
  INCONCLUSIVE: "does not tell the two sides apart",
};

/** Quoted where a reader could not tell where the argument ends. @param {string} word */
const shellWord = (word) => (/^[\w@%+=:,./{}-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {Evidence} evidence */
function runsOf(evidence) {
  const own = evidence.result === undefined ? undefined : evidence;
  return evidence.side === "base" ? { base: own, candidate: undefined } : { base: evidence.base, candidate: own };
}

/** One line, for the finding that it is linked to. @param {View} view @param {Evidence} evidence */
export function evidenceLine(view, evidence) {
  const { evidenceId, commandId, comparison, state } = evidence;
  const sides = Object.entries(runsOf(evidence)).map(
    ([side, run]) => run && h("span", "pair", h("span", "muted", side), badge(run.result)),
  );
  return h(
    "p",
    "proof",
    h(
      "span",
      "grow",
      h("a", { href: view.link("evidence", `evidence-${evidenceId}`) }, `${evidenceId} ${commandId}`),
      comparison && ` ${COMPARISONS[comparison] ?? words(comparison)}`,
    ),
    state === "DONE" ? h("span", "pair", sides) : badge(state),
  );
}

/** @param {Evidence} evidence @param {string} side @param {Run | undefined} run */
function runPanel(evidence, side, run) {
  const title = h("h4", "", words(side));
  if (!run) {
    const why = evidence.state === "DONE" ? "not run" : "no result yet";
    return h("div", "run", h("header", "", title, h("span", "muted", why)));
  }
  const { tests, exitCode } = run;
  const facts = [
    tests && `${tests.passed} passed, ${tests.failed} failed${tests.skipped ? `, ${tests.skipped} skipped` : ""}`,
    exitCode && `exit code ${exitCode}`,
    `${(run.durationMs / 1000).toFixed(1)} s`,
    run.isolation === "NONE" ? "no sandbox" : `${run.isolation.toLowerCase()} sandbox`,
    run.reusedFrom && "reused",
  ];
  const isOpen = evidence.result !== "PASS" || evidence.comparison === "RESOLVED";
  const stream = (/** @type {"stdout" | "stderr"} */ name) =>
    run[name].trim() && output(`${evidence.evidenceId}-${side}-${name}`, name, run[name], isOpen);
  return h(
    "div",
    `run ${toneOf(run.result)}`,
    h("header", "", title, badge(run.result), h("span", "muted", facts.filter(Boolean).join(" · "))),
    run.cause && h("p", "", run.cause),
    stream("stdout"),
    stream("stderr"),
    run.truncated && h("p", "muted", "The middle of the output was dropped."),
  );
}

/** @param {Blame} blame */
function changedTests({ introducedTests, resolvedTests, flakyTests, alreadyThere, unlisted, doubt }) {
  /** @param {string} verb @param {string} name */
  const row = (verb, name, message = "") =>
    h("li", "", `${verb}: `, h("code", "", name), message && h("p", "muted", message));
  const rows = [
    ...introducedTests.map((test) => row(test.loaded ? "Now fails" : "Does not load", test.name, test.message)),
    ...resolvedTests.map((name) => row("Now passes", name)),
    ...flakyTests.map((name) => row("Flaky", name)),
  ];
  return [
    rows.length > 0 && h("ul", "", rows),
    unlisted > 0 && h("p", "muted", `Not listed: ${unlisted} more.`),
    alreadyThere > 0 && h("p", "muted", `Failing tests and diagnostics that the base has too: ${alreadyThere}.`),
    doubt && h("p", "", doubt),
  ];
}

/** @param {View} view @param {Evidence} evidence */
function evidenceCard(view, evidence) {
  const { evidenceId: id, finding, reproduction, comparison, state } = evidence;
  const { actions } = view;
  const action =
    actions &&
    (state === "DONE"
      ? button(`rerun-${id}`, "Rerun", "r", () => actions.rerun(id))
      : button(`cancel-${id}`, "Cancel", null, () => actions.cancel(id)));
  return h(
    "article",
    { class: "card evidence", id: `evidence-${id}`, tabindex: -1, "data-stop": true },
    h(
      "div",
      "body",
      h(
        "header",
        "",
        h("h3", "", h("span", "muted", id), ` ${evidence.commandId}`),
        badge(comparison ?? evidence.result ?? state),
        h("span", "grow muted", comparison && COMPARISONS[comparison]),
        action,
      ),
      h("p", "muted", h("code", "", `$ ${evidence.argv.map(shellWord).join(" ")}`)),
      finding &&
        h("p", "", "For ", h("a", { href: view.link("overview", `finding-${keyOf(finding)}`) }, keyOf(finding))),
      evidence.blame && changedTests(evidence.blame),
      reproduction && output(`${id}-file`, `Reproduction: ${reproduction.path}`, reproduction.content),
    ),
    h(
      "div",
      "sides",
      Object.entries(runsOf(evidence)).map(([side, run]) => runPanel(evidence, side, run)),
    ),
  );
}

/** Newest first. @param {View} view */
export function evidenceSection(view) {
  const all = [...view.report.evidence].reverse();
  if (all.length === 0) return empty("No command has been run on this change.");
  const cards = h("div", "stack");
  return [cards, paged("evidence", cards, all, (evidence) => evidenceCard(view, evidence), 20)];
}
