// Builds elements. Strings only ever become text nodes, so markup in them stays text.

/** As `proto::text::visible`, but for line feeds. */
const UNSEEN =
  /[^\P{Cc}\t\n]|[\u00AD\u061C\u115F\u1160\u180E\u200B-\u200F\u2028-\u202E\u2060-\u2064\u2066-\u2069\u3164\uFEFF\uFFA0\u{E0000}-\u{E007F}]|[\u{E0100}-\u{E01EF}]/gu;

/** What the reader has unfolded, so that drawing the page anew does not undo it. @type {Map<string, number>} */
export const unfolded = new Map();

/** Spells out control and invisible characters. @param {string} text */
export function visible(text) {
  return text.replace(UNSEEN, (c) => `<U+${c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`);
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  return child ? [typeof child === "string" ? visible(child) : child] : [];
}

/** Replaces an element's children. @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/** @template {Element} E @param {E} element @param {Attributes | string} given A string is the class. */
function withAttributes(element, given) {
  for (const [name, value] of Object.entries(typeof given === "string" ? { class: given || null } : given)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes | string} attributes @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes | string} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
}

/** Draws anew, and gives the focus back to the element with the same id. @param {Element} element @param {Child} child */
export function redraw(element, child) {
  const before = document.activeElement;
  const scrolled = [...element.querySelectorAll(".scrolls[id]")].map((box) => ({ id: box.id, top: box.scrollTop }));
  const ids = [before?.id, before?.closest("[data-stop]")?.id];
  fill(element, child);
  for (const { id, top } of scrolled) document.getElementById(id)?.scrollTo({ top });
  if (!before || before.isConnected) return;
  const after = ids.map((id) => id && document.getElementById(id)).find(Boolean);
  if (after) after.focus({ preventScroll: true });
  if (before instanceof HTMLInputElement && after instanceof HTMLInputElement) {
    after.setSelectionRange(before.selectionStart, before.selectionEnd);
  }
}

/**
 * Puts the first `step` items into `container`, and gives the button that adds more.
 * @template T
 * @param {string} key @param {Element} container @param {T[]} items @param {(item: T) => Child} draw
 */
export function paged(key, container, items, draw, step = 50) {
  let shown = 0;
  const button = h("button", { class: "more", type: "button", id: `more-${key}` });
  const showUpTo = (/** @type {number} */ end) => {
    for (const node of nodesOf(items.slice(shown, end).map(draw))) container.append(node);
    shown = Math.min(end, items.length);
    unfolded.set(key, end);
    button.hidden = shown === items.length;
    button.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  };
  button.addEventListener("click", () => showUpTo(shown + step * 4));
  button.addEventListener("unfold", () => showUpTo(items.length));
  showUpTo(Math.max(step, unfolded.get(key) ?? 0));
  return button;
}

/** A `details` whose content is built when it first opens. @param {string} key @param {Child} summary @param {() => Child} draw */
export function fold(key, summary, draw, isOpen = false) {
  const content = h("div", "");
  const details = h("details", "", h("summary", { id: `fold-${key}` }, summary), content);
  const open = () => {
    details.open = true;
    if (!content.hasChildNodes()) fill(content, draw());
  };
  details.addEventListener("toggle", () => {
    unfolded.set(key, Number(details.open));
    if (details.open) open();
  });
  details.addEventListener("unfold", open);
  if (unfolded.get(key) ?? isOpen) open();
  return details;
}

/** Paper has no buttons. */
export function unfoldAll() {
  for (;;) {
    const folded = document.querySelectorAll(".more[id]:not([hidden]), details:not([open])");
    if (folded.length === 0) return;
    for (const element of folded) element.dispatchEvent(new Event("unfold"));
  }
}

/** @param {string} id */
export function reveal(id) {
  if (!document.getElementById(id)) unfoldAll();
  document.getElementById(id)?.focus({ preventScroll: true });
  document.getElementById(id)?.scrollIntoView({ block: "nearest" });
}
