// The changed symbols between what uses them and what they call, as a picture and as tables.

import { h, svg } from "./dom.js";
import { badge, count, empty, grouped, notices, placeLink, quoting, table, toneOf, words } from "./parts.js";

const BOX = { width: 290, height: 46, pitch: 56, column: 405, top: 34, letters: 34 };
const BOXES_IN_COLUMN = 12;

/** @typedef {{id: string, name: string, note: string, tone: string, y: number}} Box */

/** @param {SymbolId} symbol */
const idOf = ({ path, name }) => JSON.stringify([path, name]);

/** The end of a name says more than its start. @param {string} text @param {number} room */
const tailOf = (text, room) => ([...text].length > room ? `…${[...text].slice(1 - room).join("")}` : text);

/** With as much of the path as fits. @param {string} lead @param {string} path */
const noteOf = (lead, path) => lead + tailOf(path, Math.max(8, BOX.letters + 12 - lead.length));

/** @param {Link} link */
const linkTone = (link) => (link.breakage ? "bad" : link.inTest ? "good" : "quiet");

/** The far ends of these links, each beside the symbols that it leads to. @param {Link[]} links @param {Box[]} middle */
function outerBoxes(links, middle) {
  const rank = (/** @type {Link} */ link) => middle.findIndex((box) => box.id === idOf(link.symbol));
  const drawn = links.filter((link) => rank(link) >= 0);
  // The symbols take turns, so that one with many links does not fill the column.
  const turns = [...grouped(drawn, (link) => idOf(link.symbol)).values()].flatMap((own) =>
    own.map((link, turn) => ({ link, turn: link.breakage ? -1 : turn })),
  );
  const inTurn = turns.sort((a, b) => a.turn - b.turn).map(({ link }) => link);
  const ends = [...grouped(inTurn, idOf)].slice(0, BOXES_IN_COLUMN);
  const centre = (/** @type {Link[]} */ own) => own.reduce((sum, link) => sum + rank(link), 0) / own.length;
  ends.sort(([, a], [, b]) => centre(a) - centre(b));
  return ends.map(([id, own]) => {
    const link = own.find((one) => one.breakage) ?? own[0];
    const kind = link.breakage ? `${link.breakage.doubt ? "May break" : "Broken"} · ` : link.inTest ? "Test · " : "";
    return { id, name: link.name, note: noteOf(kind, link.path), tone: linkTone(link), y: 0 };
  });
}

/** @param {Box} box @param {number} x */
function drawBox({ id, name, note, tone, y }, x) {
  return svg(
    "g",
    { class: `box ${tone}`, transform: `translate(${x} ${y})`, "data-symbol": id },
    svg("title", "", `${name}, ${note}`),
    svg("rect", { width: BOX.width, height: BOX.height, rx: 7 }),
    svg("text", { class: "name", x: 12, y: 19 }, tailOf(name, BOX.letters)),
    svg("text", { class: "note", x: 12, y: 36 }, note),
  );
}

/** @param {Link} link @param {number} column @param {Box | undefined} from @param {Box | undefined} to */
function drawEdge(link, column, from, to) {
  if (!from || !to) return null;
  const [start, end] = [column * BOX.column + BOX.width, (column + 1) * BOX.column];
  const [a, b, bend] = [from.y + BOX.height / 2, to.y + BOX.height / 2, (start + end) / 2];
  return svg("path", {
    class: `edge ${linkTone(link)} ${link.confidence === "CERTAIN" ? "" : "unsure"}`,
    d: `M${start} ${a}C${bend} ${a} ${bend} ${b} ${end} ${b}m-6 -4l6 4l-6 4`,
    "data-ends": from.id + to.id,
  });
}

/** @param {Impact} impact @param {Link[]} incoming */
function impactPicture(impact, incoming) {
  const linksTo = grouped(incoming, (link) => idOf(link.symbol));
  // The impact lists removals first, which say little where nothing uses them.
  const interest = (/** @type {string} */ id) => {
    const links = linksTo.get(id) ?? [];
    return links.some((link) => link.breakage) ? 2 : Number(links.length > 0);
  };
  const symbols = [...grouped(impact.symbols, idOf)].sort(([a], [b]) => interest(b) - interest(a));
  const middle = symbols.slice(0, BOXES_IN_COLUMN).map(([id, [symbol]]) => {
    // Not all of them may have room in the picture.
    const users = new Set(linksTo.get(id)?.map(idOf)).size;
    const note = noteOf(`${words(symbol.change)} · ${count(users, "user")} · `, symbol.path);
    return { id, name: symbol.name, note, tone: `changed ${toneOf(symbol.change)}`, y: 0 };
  });
  const columns = [outerBoxes(incoming, middle), middle, outerBoxes(impact.callees, middle)];
  const height = Math.max(...columns.map((boxes) => boxes.length)) * BOX.pitch;
  for (const boxes of columns) {
    for (const [at, box] of boxes.entries()) box.y = BOX.top + ((at + 0.5) * height) / boxes.length - BOX.height / 2;
  }
  /** @param {number} column @param {SymbolId} symbol */
  const boxOf = (column, symbol) => columns[column].find((box) => box.id === idOf(symbol));
  const distinct = (/** @type {Link[]} */ links) =>
    [...grouped(links, (link) => idOf(link) + idOf(link.symbol)).values()].map(([first]) => first);
  const totals = [incoming, impact.symbols, impact.callees].map((all) => new Set(all.map(idOf)).size);
  const titles = ["Used by", "Changed", "Calls"].map((title, at) => {
    const shown = columns[at].length;
    const text = `${title} (${shown < totals[at] ? `${shown} of ` : ""}${totals[at]})`;
    return svg("text", { class: "title", x: at * BOX.column, y: 16 }, text);
  });
  const picture = svg(
    "svg",
    {
      class: "impact",
      viewBox: `-2 0 ${2 * BOX.column + BOX.width + 4} ${BOX.top + height}`,
      role: "img",
      "aria-label": `${count(totals[1], "changed symbol")}, used by ${totals[0]} and calling ${totals[2]}. The tables below list them.`,
    },
    titles,
    distinct(incoming).map((link) => drawEdge(link, 0, boxOf(0, link), boxOf(1, link.symbol))),
    distinct(impact.callees).map((link) => drawEdge(link, 1, boxOf(1, link.symbol), boxOf(2, link))),
    columns.map((boxes, at) => boxes.map((box) => drawBox(box, at * BOX.column))),
  );
  picture.addEventListener("pointerover", ({ target }) => {
    const id = target instanceof Element && target.closest(".box")?.getAttribute("data-symbol");
    for (const edge of picture.querySelectorAll(".edge")) {
      edge.classList.toggle("faded", !!id && !edge.getAttribute("data-ends")?.includes(id));
    }
  });
  const legend = "Red links are broken by the change, green ones come from tests, and dashed ones are not certain.";
  return h("figure", "card", h("div", { class: "scrolls", tabindex: 0 }, picture), h("figcaption", "muted", legend));
}

/** @param {View} view */
export function impactSection(view) {
  const { impact } = view;
  if (!impact) return empty("This review was prepared with provider basic, which knows no symbols.");
  // The import beside a call says nothing more, unless it is broken.
  const calling = new Set(impact.callers.map((link) => link.path + idOf(link.symbol)));
  const uses = impact.uses.filter(
    (link) => link.breakage || link.name !== "<module>" || !calling.has(link.path + idOf(link.symbol)),
  );
  const incoming = [...impact.callers, ...uses, ...impact.possibleCallers];
  incoming.sort((a, b) => Number(!!b.breakage) - Number(!!a.breakage));
  const name = (/** @type {SymbolId} */ symbol) => h("code", "", symbol.name);
  return h(
    "div",
    "stack",
    impact.symbols.length > 0 ? impactPicture(impact, incoming) : empty("The change touches no known symbol."),
    impact.blindSpots.length > 0 && notices("impact-gaps", impact.blindSpots),
    impact.symbols.length > 0 &&
      table("symbols", ["Changed symbol", "Change", "Place", "Reached by a test"], impact.symbols, (symbol) => [
        name(symbol),
        badge(symbol.change),
        placeLink(view, { path: symbol.path, line: symbol.line }),
        symbol.isTested === undefined ? "Unknown" : symbol.isTested ? "Yes" : "No",
      ]),
    incoming.length > 0 &&
      table("callers", ["Used by", "Symbol", "Place", "Link"], incoming, (link) => [
        name(link),
        name(link.symbol),
        placeLink(view, link),
        link.breakage
          ? h("span", "minus", [link.breakage.cause, link.breakage.doubt].filter(Boolean).join("; "))
          : words(link.confidence),
      ]),
    impact.callees.length > 0 &&
      table("callees", ["Calls", "From", "Place", "Link"], impact.callees, (link) => [
        name(link),
        name(link.symbol),
        placeLink(view, link),
        words(link.confidence),
      ]),
    impact.tests.length > 0 &&
      table("tests", ["Related test", "File", "Why"], impact.tests, (test) => [
        name(test),
        placeLink(view, test),
        quoting(test.reason),
      ]),
  );
}
