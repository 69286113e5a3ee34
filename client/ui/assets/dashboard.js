// The dashboard's frame, and which page an address stands for: `#/`, or `#/REVIEW/SECTION?QUERY`.

import { toasts } from "./actions.js";
import { takeToken } from "./api.js";
import { frame } from "./chrome.js";
import { fill, h, unfolded } from "./dom.js";
import { homePage } from "./home.js";
import { empty, quoting } from "./parts.js";
import { ReviewPage } from "./review.js";

const connection = h("span", { class: "connection", role: "status" });
const trouble = h("p", { class: "banner bad", role: "alert", hidden: true });
const main = frame(
  [h("a", { class: "brand", href: "#/", "aria-keyshortcuts": "h" }, "Agent Review"), h("span", "grow"), connection],
  [
    ["1 6", "The first to the last section"],
    ["[ ]", "Previous or next file"],
    ["/", "Filter the files"],
    ["w", "Whole file, or changes only"],
    ["v x d", "Verify, refute or dismiss the finding"],
    ["r", "Rerun the evidence"],
    ["h", "All reviews"],
  ],
);
main.before(h("div", "page", trouble));
document.body.append(toasts);

/** @type {{reviewId: string, page: Page, life: AbortController} | null} */
let current = null;

/** @param {string | null} text */
function showTrouble(text) {
  const state = text ? "Not live" : "Live";
  // A screen reader would repeat an unchanged text.
  if (connection.textContent !== state) fill(connection, state).className = `connection ${text ? "bad" : "good"}`;
  if (trouble.textContent !== (text ?? "").replaceAll("`", "")) fill(trouble, quoting(text ?? "")).hidden = !text;
  if (text && main.querySelector(":scope > .empty")) fill(main);
}

function route() {
  takeToken();
  const [path, query] = location.hash.slice("#/".length).split("?");
  const [reviewId, section = "overview"] = path.split("/");
  if (current?.reviewId !== reviewId) {
    current?.life.abort();
    unfolded.clear();
    fill(main, empty("Loading…"));
    const life = new AbortController();
    const tell = (/** @type {string | null} */ text) => life.signal.aborted || showTrouble(text);
    const page = reviewId ? new ReviewPage(reviewId, main, life.signal, tell) : homePage(main, life.signal, tell);
    if (current) main.focus({ preventScroll: true });
    current = { reviewId, page, life };
  }
  // The new section begins at its top, below the tabs.
  const top = main.querySelector(".tabs")?.previousElementSibling?.getBoundingClientRect().bottom ?? 0;
  if (top < 0) scrollBy(0, top);
  current.page.show(section, new URLSearchParams(query));
}

addEventListener("hashchange", route);
route();
