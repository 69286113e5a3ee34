// Which role read which file.

import { h } from "./dom.js";
import { count, empty, placeLink, table, words } from "./parts.js";

/** Tells what one role did with a file. @param {ReviewReport} report @param {RoleCoverage} role */
function readingOf(report, role) {
  const { unreadable, summarised } = report.coverage;
  const [closed, summed, unread, carried] = [unreadable, summarised, role.unread, role.carried].map(
    (paths) => new Set(paths),
  );
  const skipped = new Map(
    role.skipped.map((skip) => (typeof skip === "string" ? [skip, ""] : [skip.path, skip.reason])),
  );
  return (/** @type {string} */ path) => {
    if (closed.has(path)) return { isGap: true, text: "Unreadable" };
    if (carried.has(path)) return { isGap: false, text: "Carried" };
    if (skipped.has(path))
      return { isGap: true, text: skipped.get(path) ? `Skipped: ${skipped.get(path)}` : "Skipped" };
    if (!role.submitted || unread.has(path)) return { isGap: true, text: "Not read" };
    return { isGap: false, text: summed.has(path) ? "Summary" : "Read" };
  };
}

/** @param {ReviewReport} report @param {RoleCoverage} role */
export function roleMeter(report, role) {
  const total = report.files.length;
  const said =
    role.submitted || role.filesCovered
      ? `${role.filesCovered.toLocaleString("en")} of ${count(total, "file")}`
      : "not reviewed";
  return h(
    "div",
    "role",
    h("span", "", words(role.role)),
    h("span", "muted", said),
    h("progress", { max: total, value: role.filesCovered, "aria-label": `Files covered by ${role.role}` }),
  );
}

/** Files with the most gaps come first. @param {View} view */
export function coverageSection(view) {
  const { report } = view;
  if (report.files.length === 0) return empty("Nothing changed in this scope.");
  const { roles } = report.coverage;
  const readings = roles.map((role) => readingOf(report, role));
  const rows = report.files.map(({ path }) => {
    const cells = readings.map((reading) => reading(path));
    return { path, cells, gaps: cells.filter((cell) => cell.isGap).length };
  });
  rows.sort((a, b) => b.gaps - a.gaps);
  return h(
    "div",
    "stack",
    h(
      "div",
      "meters",
      roles.map((role) => h("div", "card", roleMeter(report, role))),
    ),
    table("coverage", ["File", ...roles.map(({ role }) => words(role))], rows, ({ path, cells }) => [
      placeLink(view, { path }),
      ...cells.map(({ isGap, text }) => h("span", `reading ${isGap ? "warn" : "good"}`, text)),
    ]),
  );
}
