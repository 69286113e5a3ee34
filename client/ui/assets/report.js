// The report: every section on one page, from the data that the file holds.

import { frame, tabs } from "./chrome.js";
import { coverageSection } from "./coverage.js";
import { fileCard, filesInOrder, hasLines } from "./diff.js";
import { fill, fold, h, reveal } from "./dom.js";
import { evidenceSection } from "./evidence.js";
import { impactSection } from "./impact.js";
import { outcomeHeader, overviewSection } from "./overview.js";
import { badge, count, empty, keyOf, lineCounts, placeLink, table, words } from "./parts.js";

/** @type {{report: ReviewReport, impact: Impact | null, diffs: [string, Diff][], excerpts: [string, Pieces[]][]}} */
const contents = JSON.parse(document.getElementById("contents")?.textContent ?? "");
const embeddedDiffs = new Map(contents.diffs);
const embeddedExcerpts = new Map(contents.excerpts);
const fileIds = new Map(contents.diffs.map(([path], at) => [path, `file-${at}`]));

/** @type {View} */
const reportView = {
  report: contents.report,
  impact: contents.impact,
  drift: contents.report.drift,
  highlight: (finding, show) => show(embeddedExcerpts.get(keyOf(finding)) ?? []),
  fileLink: (path, anchor) => (fileIds.has(path) ? `#${anchor ?? fileIds.get(path)}` : undefined),
  link: (_, anchor) => `#${anchor}`,
};

/** @param {View} view */
function embeddedChanges(view) {
  const files = filesInOrder(view.report);
  const cards = files.map((file) => {
    const diff = embeddedDiffs.get(file.path);
    if (!diff) return null;
    const ending = diff.nextCursor && empty("The rest of this file's changes is left out of this report.");
    return h("div", { class: "lazy", id: fileIds.get(file.path) }, fileCard(view, file, diff, null, ending));
  });
  const others = files.filter((file) => !embeddedDiffs.has(file.path));
  const shown = files.filter((file) => embeddedDiffs.has(file.path));
  /** @param {string} key @param {string} title @param {ChangedFile[]} listed */
  const fileTable = (key, title, listed) =>
    table(key, [title, "Status", "Lines", "Kind"], listed, (file) => [
      placeLink(view, { path: file.path }),
      badge(file.status),
      lineCounts(file),
      words(file.kind),
    ]);
  const leftOut = others.filter(hasLines).length;
  return h(
    "div",
    "stack",
    files.length === 0 && empty("Nothing changed in this scope."),
    leftOut > 0 &&
      empty(
        `To keep this report small, it leaves out the changes of ${count(leftOut, "file")}. The dashboard shows them all.`,
      ),
    shown.length > 1 && fold("index", "List of files", () => fileTable("index", "File", shown)),
    cards,
    others.length > 0 && fileTable("others", "Not shown", others),
  );
}

const PARTS = [
  { title: "Overview", draw: overviewSection },
  { title: "Changes", draw: embeddedChanges, total: contents.report.files.length },
  { title: "Evidence", draw: evidenceSection, total: contents.report.evidence.length },
  { title: "Coverage", draw: coverageSection },
  { title: "Impact", draw: impactSection },
];

fill(
  frame(h("span", "brand grow", "Agent Review"), [["1 5", "The first to the last section"]]),
  outcomeHeader(contents.report),
  tabs(PARTS.map(({ title, total }) => ({ title, total, href: `#${title.toLowerCase()}` }))),
  PARTS.map(({ title, draw }, at) =>
    h("div", { class: "part", id: title.toLowerCase() }, at > 0 && h("h2", "", title), draw(reportView)),
  ),
);

const followAnchor = () =>
  location.hash.length > 1 && !document.querySelector(":target") && reveal(location.hash.slice(1));
addEventListener("hashchange", followAnchor);
followAnchor();
