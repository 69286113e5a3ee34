// Words and small elements that every section uses.

import { h, paged } from "./dom.js";

const TONES = Object.entries({
  bad: "ISSUES_FOUND CRITICAL HIGH ERROR FAIL FAILED INTRODUCED NOT_MET REMOVED DELETED",
  warn: `INCOMPLETE MEDIUM WARNING TIMEOUT INTERRUPTED UNKNOWN NOT_RUN UNANSWERED FAILS_ON_BOTH INCONCLUSIVE
    SIGNATURE_CHANGED OVER_BUDGET STALE`,
  good: "CLEAN PASS PASSED MET FIXED RESOLVED PASSES_ON_BOTH ADDED DONE",
  info: "SUPPORTED VERIFIED RUNNING LOW BODY_CHANGED",
}).map(([tone, names]) => ({ tone, names: names.split(/\s+/) }));

/** @param {string} name */
export const toneOf = (name) => TONES.find(({ names }) => names.includes(name))?.tone ?? "quiet";

/** `NOT_MET` as `Not met`. @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replace(/[_-]/g, " ");

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} name */
export const badge = (name) => h("span", `badge ${toneOf(name)}`, words(name));

/** @param {string} text */
export const empty = (text) => h("p", "empty", quoting(text));

/** Sets what stands between backticks as code. All of it is still text. @param {string} text */
export const quoting = (text) =>
  text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) => (at % 2 ? h("code", "", part) : part));

/** A reviewer's text, with its fenced blocks set as code. @param {string} text @param {string} [lead] */
export function prose(text, lead) {
  const parts = text.split(/^```.*\r?\n([\s\S]*?)\r?\n```[ \t\r]*$/m);
  return parts.map((part, at) => {
    if (at % 2) return h("pre", "fenced", part.replaceAll("\r\n", "\n"));
    const label = at === 0 && lead && h("strong", "", `${lead}: `);
    return (label || part.trim()) && h("p", "prose", label, quoting(part.trim().replaceAll("\r\n", "\n")));
  });
}

/** @param {FindingKey} key */
export const keyOf = (key) => `${key.role}/${key.findingId}`;

/** @param {{channel: string, model?: string}} act */
export const authorOf = (act) => (act.model ? `${act.channel} ${act.model}` : act.channel);

/** @param {Finding} finding */
export const isOpen = (finding) =>
  ["UNVERIFIED", "SUPPORTED", "VERIFIED"].includes(finding.status) && finding.severity !== "INFO";

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) => h("section", "block", h("h2", "", title), children);

/** @param {string} path */
export function splitPath(path) {
  const at = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1;
  return { folder: path.slice(0, at), name: path.slice(at) };
}

/** @param {string} path */
export function pathLabel(path) {
  const { folder, name } = splitPath(path);
  return h("span", "path", h("span", "muted", folder), name);
}

/** A link to the diff, where there is one. @param {View} view @param {Place} place @param {string} [anchor] */
export function placeLink(view, { path, line, endLine, side }, anchor) {
  const lines = line ? `:${line}${endLine && endLine > line ? `-${endLine}` : ""}` : "";
  const href = view.fileLink(path, anchor);
  return h(href ? "a" : "span", { class: "path", href }, path, lines, side === "base" && " (base)");
}

/** @param {{additions: number, deletions: number}} file */
export const lineCounts = ({ additions, deletions }) =>
  h(
    "span",
    "counts",
    h("span", "plus", `+${additions.toLocaleString("en")}`),
    " ",
    h("span", "minus", `−${deletions.toLocaleString("en")}`),
  );

/** @template T @param {string} key @param {string[]} head @param {T[]} items @param {(item: T) => Child[]} cells */
export function table(key, head, items, cells) {
  const body = h("tbody", "");
  const more = paged(key, body, items, (item) =>
    h(
      "tr",
      "",
      cells(item).map((cell) => h("td", "", cell)),
    ),
  );
  const titles = h(
    "thead",
    "",
    h(
      "tr",
      "",
      head.map((title) => h("th", { scope: "col" }, title)),
    ),
  );
  return h("div", "card", h("div", { class: "scrolls", tabindex: 0 }, h("table", "", titles, body)), more);
}

/** @template T @param {string} key @param {T[]} items @param {(item: T) => Child} draw */
export function list(key, items, draw) {
  const rows = h("ul", "rows");
  return h(
    "div",
    "card",
    rows,
    paged(key, rows, items, (item) => h("li", "", draw(item))),
  );
}

/** @param {string} key @param {Notice[]} all */
export const notices = (key, all) =>
  list(key, all, (notice) => h("p", { title: notice.code }, quoting(notice.message)));

/** @param {string} id @param {string} label @param {string | null} shortcut @param {() => void} act */
export const button = (id, label, shortcut, act) =>
  h("button", { type: "button", id, "aria-keyshortcuts": shortcut, onclick: act }, label);

/** @template T @param {T[]} items @param {(item: T) => string} key */
export function grouped(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return groups;
}
