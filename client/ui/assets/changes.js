// The changed files, and the diff of one of them. Only that one is fetched.

import { call, explain } from "./api.js";
import { fileCard, filesInOrder, hasLines, remarksOn } from "./diff.js";
import { fill, h, paged, unfolded } from "./dom.js";
import { button, count, empty, grouped, isOpen, lineCounts, splitPath } from "./parts.js";

/** The list grows to keep the open file in sight, though not so far that drawing it is slow. */
const FILES_FOLLOWED = 500;

/** Scrolls the list alone, where `scrollIntoView` would move the page too. @param {Element} list */
function scrollToCurrent(list) {
  const [box, row] = [list, list.querySelector("[aria-current]")].map((one) => one?.getBoundingClientRect());
  if (!box || !row) return;
  const bottom = Math.min(box.bottom, Math.max(innerHeight, box.top + row.height));
  list.scrollBy(0, Math.min(row.top - box.top, 0) || Math.max(row.bottom - bottom, 0));
}

export class Changes {
  filter = "";
  whole = false;
  /** @type {string | null} */
  first = null;
  /** @type {string | null} */
  followed = null;
  /** @type {{key: string, diff: Diff | null, fault: string | null} | null} */
  loaded = null;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** @param {View} view @param {string | null} path */
  draw(view, path) {
    const { files, findings } = view.report;
    if (files.length === 0) return empty("Nothing changed in this scope.");
    const open = grouped(findings.filter(isOpen), (finding) => finding.location.path);
    const ordered = filesInOrder(view.report);
    // Else dismissing a file's last finding would move the reader to another file.
    this.first ??= ordered[0].path;
    const file = files.find((one) => one.path === (path ?? this.first)) ?? ordered[0];
    return h("div", "changes", this.fileList(view, ordered, file, open), this.fileDiff(view, ordered, file));
  }

  /** @param {View} view @param {ChangedFile[]} files @param {ChangedFile} current @param {Map<string, Finding[]>} open */
  fileList(view, files, current, open) {
    const entry = (/** @type {ChangedFile} */ file) => {
      const { folder, name } = splitPath(file.path);
      const found = open.get(file.path)?.length;
      const href = view.fileLink(file.path);
      return h(
        "li",
        "",
        h(
          "a",
          { href, id: href, "aria-current": file === current && "true" },
          h("span", "grow", h("span", "name", name), h("span", "muted", folder)),
          !!found && h("span", { class: "badge bad", title: count(found, "open finding") }, String(found)),
          lineCounts(file),
        ),
      );
    };
    const results = h("div", { class: "scrolls", id: "file-list" });
    const show = () => {
      const wanted = this.filter.toLowerCase();
      const matching = files.filter((file) => file.path.toLowerCase().includes(wanted));
      const rows = h("ul", "");
      const needed = matching.indexOf(current) + 1;
      if (needed <= FILES_FOLLOWED) unfolded.set("files", Math.max(needed, unfolded.get("files") ?? 0));
      fill(results, rows, paged("files", rows, matching, entry), matching.length === 0 && empty("No file matches."));
    };
    const label = `Filter ${count(files.length, "file")}`;
    const input = h("input", {
      type: "search",
      id: "filter",
      value: this.filter,
      placeholder: label,
      "aria-label": label,
      "aria-keyshortcuts": "/",
    });
    input.addEventListener("input", () => {
      this.filter = input.value;
      unfolded.delete("files");
      show();
    });
    input.addEventListener("keydown", ({ key }) => {
      const first = results.querySelector("a");
      if (key !== "Enter" || !first) return;
      first.focus();
      first.click();
    });
    show();
    if (this.followed !== current.path) queueMicrotask(() => scrollToCurrent(results));
    this.followed = current.path;
    return h("nav", { class: "card files", "aria-label": "Changed files" }, input, results);
  }

  /** @param {View} view @param {ChangedFile[]} files @param {ChangedFile} file */
  fileDiff(view, files, file) {
    const { findings, diagnostics } = remarksOn(view.report, file);
    const around = [
      ...findings.map(({ location }) => location),
      ...diagnostics.map(({ path, line }) => ({ path, line })),
    ];
    const wanted = { reviewId: view.report.reviewId, path: file.path, whole: this.whole, around };
    const key = JSON.stringify({ ...wanted, around: around.map((place) => JSON.stringify(place)).sort() });
    if (this.loaded?.key !== key) {
      this.loaded = { key, diff: null, fault: null };
      this.load(wanted);
    }
    const { diff, fault } = this.loaded;

    /** @param {number} step @param {string} label @param {string} shortcut */
    const neighbour = (step, label, shortcut) => {
      const other = files[files.indexOf(file) + step];
      return (
        other &&
        h("a", { class: "button", id: label, href: view.fileLink(other.path), "aria-keyshortcuts": shortcut }, label)
      );
    };
    const toggle = () => {
      this.whole = !this.whole;
      this.onChange();
    };
    const tools = h(
      "span",
      "actions",
      hasLines(file) && button("whole", this.whole ? "Changes only" : "Whole file", "w", toggle),
      neighbour(-1, "Previous", "["),
      neighbour(1, "Next", "]"),
    );
    const more = h("button", { class: "more", type: "button" }, "Show the next lines");
    more.addEventListener("click", () => {
      more.disabled = true;
      this.load(wanted);
    });
    const card = diff
      ? fileCard(view, file, diff, tools, [fault && empty(fault), diff.nextCursor && more])
      : h(
          "div",
          { class: "card file", "aria-busy": !fault && "true" },
          h("header", "", h("h3", "path grow", file.path), tools),
          empty(fault ?? "Loading…"),
        );
    return h("div", "", h("h2", "unseen", "Diff"), card);
  }

  /** Adds the next page to what is loaded. @param {object} wanted */
  async load(wanted) {
    const { loaded } = this;
    if (!loaded) return;
    try {
      const page = await call("page.diff", { ...wanted, cursor: loaded.diff?.nextCursor });
      loaded.diff = { ...page, rows: [...(loaded.diff?.rows ?? []), ...page.rows] };
      loaded.fault = null;
    } catch (error) {
      loaded.fault = explain(error);
    }
    if (loaded === this.loaded) this.onChange();
  }
}
