// What surrounds every page: the bar, the theme, the keys and their help.

import { h, unfoldAll } from "./dom.js";
import { button } from "./parts.js";

/** Storage can be forbidden, above all to a file. A setting then lasts as long as the page. */
export const settings = {
  /** @type {Map<string, string>} */
  own: new Map(),
  /** @param {string} name */
  get(name) {
    try {
      // Storage comes first, so that a new token in one tab revives the others.
      return localStorage.getItem(`agent-review.${name}`) ?? this.own.get(name);
    } catch {
      return this.own.get(name);
    }
  },
  /** @param {string} name @param {string} value */
  set(name, value) {
    this.own.set(name, value);
    try {
      localStorage.setItem(`agent-review.${name}`, value);
    } catch {}
  },
};

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  settings.set("theme", dataset.theme);
}

/** @param {number} step */
function moveFocus(step) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  const at = stops.findIndex((stop) => stop.contains(document.activeElement));
  const next = at < 0 ? stops.find((stop) => stop.getBoundingClientRect().top >= 0) : stops[at + step];
  if (!(next instanceof HTMLElement)) return;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}

/** A key presses the control that names it: in the focused card, or else outside all cards. @param {KeyboardEvent} event */
function pressKey(event) {
  const { key, target } = event;
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (isChord || settings.get("keys") === "off" || !(target instanceof Element)) return;
  if (target.closest("input, textarea") || document.querySelector("dialog[open]")) return;
  if (key === "j" || key === "k") return moveFocus(key === "j" ? 1 : -1);
  const controls = [...document.querySelectorAll(`[aria-keyshortcuts="${CSS.escape(key)}"]`)];
  const control = controls.find((one) => one.closest("[data-stop]")?.contains(target) ?? true);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (control instanceof HTMLInputElement) control.focus();
  else control.click();
}

/** @param {[string, string][]} keys */
function helpDialog(keys) {
  const toggle = h("input", { type: "checkbox", checked: settings.get("keys") !== "off" });
  toggle.addEventListener("change", () => settings.set("keys", toggle.checked ? "on" : "off"));
  const rows = [["j k", "Next or previous item"], ...keys, ["t", "Light or dark"], ["?", "This help"]];
  const dialog = h(
    "dialog",
    { "aria-labelledby": "help-title" },
    h("h2", { id: "help-title" }, "Keyboard"),
    h(
      "dl",
      "keys",
      rows.map(([names, meaning]) => [
        h(
          "dt",
          "",
          names.split(" ").map((name) => h("kbd", "", name)),
        ),
        h("dd", "", meaning),
      ]),
    ),
    h(
      "footer",
      "",
      h("label", "grow", toggle, " Use these keys"),
      button("close-help", "Close", null, () => dialog.close()),
    ),
  );
  return dialog;
}

/** Gives the element that the page is drawn in. @param {Child} inBar @param {[string, string][]} keys The page's own. */
export function frame(inBar, keys) {
  const theme = settings.get("theme");
  if (theme) document.documentElement.dataset.theme = theme;
  const main = h("main", { class: "page", tabindex: -1 });
  const help = helpDialog(keys);
  const bar = h(
    "div",
    "page",
    h("button", { class: "skip", type: "button", onclick: () => main.focus() }, "Skip to the content"),
    inBar,
    button("theme", "Theme", "t", switchTheme),
    h(
      "button",
      { type: "button", "aria-keyshortcuts": "?", onclick: () => help.showModal() },
      "Keys ",
      h("kbd", "", "?"),
    ),
  );
  document.body.append(h("header", "bar", bar), main, help);
  document.addEventListener("keydown", pressKey);
  addEventListener("beforeprint", unfoldAll);
  return main;
}

/** @param {{title: string, href: string, total?: number, isCurrent?: boolean}[]} entries */
export function tabs(entries) {
  const links = entries.map(({ title, href, total, isCurrent }, at) =>
    h(
      "a",
      { href, id: `tab-${title}`, "aria-current": isCurrent && "page", "aria-keyshortcuts": at + 1 },
      title,
      !!total && h("span", "total", total.toLocaleString("en")),
    ),
  );
  return h("nav", { class: "tabs", "aria-label": "Sections" }, links);
}
