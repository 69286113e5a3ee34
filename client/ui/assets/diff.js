// One file's changes, with its findings and diagnostics in place.

import { cites, codeLine } from "./code.js";
import { h } from "./dom.js";
import { diagnosticLine, findingCard } from "./findings.js";
import { badge, empty, grouped, isOpen, lineCounts, pathLabel, words } from "./parts.js";

/** @type {Record<string, string>} */
const WITHOUT_LINES = {
  BINARY: "A binary file. Reviewers were given a summary.",
  SAME_CONTENT: "Its content is unchanged.",
  LOCK_FILE: "A lock file. Reviewers were given a summary.",
  GENERATED: "A generated file. Reviewers were given a summary.",
  LFS_POINTER: "Stored in Git LFS. Reviewers were given a summary.",
  SUBMODULE: "A submodule. Nobody was shown its contents.",
  TOO_LARGE: "Text too large to serve. Nobody was shown it.",
  UNDECODABLE: "UTF-16, or text with NUL bytes. Nobody was shown it.",
};

/** @param {ChangedFile} file */
export const hasLines = (file) => file.kind === "TEXT" || file.kind === "LOSSY_TEXT";

/** Files with open findings come first, in the findings' order, which is by severity. @param {ReviewReport} report */
export function filesInOrder({ files, findings }) {
  const withFindings = new Set(findings.filter(isOpen).map((finding) => finding.location.path));
  const ranks = new Map([...withFindings].map((path, at) => [path, at]));
  return [...files].sort((a, b) => (ranks.get(a.path) ?? ranks.size) - (ranks.get(b.path) ?? ranks.size));
}

/** On the base, a renamed file answers to both of its names. @param {ReviewReport} report @param {ChangedFile} file */
export function remarksOn(report, file) {
  const isHere = (/** @type {Place} */ { path, side }) =>
    path === file.path || (side === "base" && path === file.oldPath);
  return {
    findings: report.findings.filter((finding) => isHere(finding.location)),
    diagnostics: report.diagnostics.filter(isHere),
  };
}

/** @param {View} view @param {ChangedFile} file @param {Row[]} rows */
function diffRows(view, file, rows) {
  const { findings, diagnostics } = remarksOn(view.report, file);
  /** @param {Place} place @param {Row} row */
  const holds = (place, row) => cites(place, row[place.side ?? "candidate"]);
  /** The row that a remark follows, or -1 where the diff does not show its line. @param {Place} place */
  const rowOf = (place) => String(rows.findLastIndex((row) => holds(place, row)));
  const notes = grouped(findings, (finding) => rowOf(finding.location));
  const observed = grouped(diagnostics, rowOf);
  const remarks = (/** @type {number} */ at) => {
    const all = [
      ...(observed.get(String(at)) ?? []).map((one) =>
        diagnosticLine(one, at < 0 && !!one.line && `at line ${one.line}`),
      ),
      ...(notes.get(String(at)) ?? []).map((finding) => findingCard(view, finding, "note", at < 0)),
    ];
    return all.length > 0 && h("div", "remarks", all);
  };

  const open = findings.filter(isOpen);
  const next = { base: 1, candidate: 1 };
  const lines = rows.map((row, at) => {
    const skipped = Math.max((row.base ?? 0) - next.base, (row.candidate ?? 0) - next.candidate, 0);
    next.base = row.base ? row.base + 1 : next.base + skipped;
    next.candidate = row.candidate ? row.candidate + 1 : next.candidate + skipped;
    const change = row.base === null ? "ins" : row.candidate === null ? "del" : "span";
    const isCited = open.some((finding) => holds(finding.location, row));
    return [
      skipped > 0 && h("div", "gap", `⋯ ${skipped} unchanged ${skipped === 1 ? "line" : "lines"}`),
      codeLine([row.base, row.candidate], row.pieces, change, isCited),
      remarks(at),
    ];
  });
  return h("div", "code", remarks(-1), lines);
}

/** @param {View} view @param {ChangedFile} file @param {Diff} diff @param {Child} tools @param {Child} ending */
export function fileCard(view, file, { rows, notes }, tools, ending) {
  return h(
    "div",
    "card file",
    h(
      "header",
      "",
      h("h3", "", file.oldPath && h("span", "path muted", `${file.oldPath} → `), pathLabel(file.path)),
      badge(file.status),
      lineCounts(file),
      h("span", "grow"),
      tools,
    ),
    notes.length > 0 && h("p", "gap", notes.join(" ")),
    diffRows(view, file, rows),
    !hasLines(file) && empty(WITHOUT_LINES[file.kind] ?? words(file.kind)),
    ending,
  );
}
