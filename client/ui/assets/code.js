// Lines of code, and a command's output.

import { fill, fold, h } from "./dom.js";

/** @param {Pieces} pieces */
const coloured = (pieces) => pieces.map(([kind, text]) => (kind ? h("span", `syntax-${kind}`, text) : text));

/** @param {(number | null)[]} numbers @param {Pieces} pieces @param {"ins" | "del" | "span"} change @param {boolean} isCited */
export function codeLine(numbers, pieces, change, isCited) {
  const text = h(change, "text", coloured(pieces));
  // A wrapped line goes on under its own indentation, or it would seem to leave its block.
  const indentation = /^[ \t]*/.exec(text.textContent)?.[0] ?? "";
  text.style.setProperty("--indentation", `${indentation.replaceAll("\t", "    ").length}ch`);
  return h(
    "div",
    `line ${change}${isCited ? " cited" : ""}`,
    numbers.map((number) => h("span", "number", number !== null && String(number))),
    h("span", "sign", { ins: "+", del: "−", span: "" }[change]),
    text,
  );
}

/** @param {Place} place @param {number | null} number */
export const cites = ({ line, endLine }, number) => !!line && !!number && number >= line && number <= (endLine ?? line);

/** The frozen lines around a finding: plain at once, and coloured when that is known. @param {View} view @param {Finding} finding */
export function excerpt(view, finding) {
  if (!finding.excerpt) return null;
  const { firstLine, lines } = finding.excerpt;
  const box = h("div", "code excerpt");
  const show = (/** @type {Pieces[]} */ all) =>
    fill(
      box,
      all.map((pieces, at) => codeLine([firstLine + at], pieces, "span", cites(finding.location, firstLine + at))),
    );
  show(lines.map((line) => [["", line]]));
  view.highlight(finding, show);
  return box;
}

/** @param {string} key @param {string} title @param {string} text */
export function output(key, title, text, isOpen = false) {
  const draw = () =>
    h("pre", { class: "output scrolls", id: `output-${key}`, tabindex: 0 }, text.replaceAll("\r\n", "\n").trimEnd());
  return fold(key, title, draw, isOpen);
}
