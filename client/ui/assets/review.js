// One review on the dashboard, a section at a time, kept up to date by its events.

import { actionsOn } from "./actions.js";
import { activitySection } from "./activity.js";
import { call, follow } from "./api.js";
import { Changes } from "./changes.js";
import { tabs } from "./chrome.js";
import { coverageSection } from "./coverage.js";
import { h, redraw, reveal } from "./dom.js";
import { evidenceSection } from "./evidence.js";
import { listReviews, worktrees } from "./home.js";
import { impactSection } from "./impact.js";
import { outcomeHeader, overviewSection } from "./overview.js";
import { count, empty, isOpen, keyOf, quoting, splitPath, words } from "./parts.js";

/** These change nothing but the timeline and the drift. */
const UNREPORTED = ["CONTEXT_SERVED", "DRIFTED"];
const IMPORTED =
  "This review was made elsewhere, and can only be read. `agent-review verify FILE --rerun` names its signer and runs its evidence here.";

export class ReviewPage {
  section = "overview";
  query = new URLSearchParams();
  /** What to bring into view once it is drawn. @type {string | null} */
  anchor = null;
  /** @type {ReviewReport | null} */
  report = null;
  /** @type {Impact | null} */
  impact = null;
  hasAskedForImpact = false;
  isImported = false;
  /** @type {Drift | null} */
  drift = null;
  /** @type {LedgerEvent[]} */
  events = [];
  /** @type {QueueEntry[]} */
  queue = [];
  /** @type {Map<string, Promise<Pieces[]>>} */
  excerpts = new Map();
  changes = new Changes(() => this.draw());

  /** @param {string} reviewId @param {HTMLElement} main @param {AbortSignal} signal @param {(trouble: string | null) => void} tell */
  constructor(reviewId, main, signal, tell) {
    this.reviewId = reviewId;
    this.main = main;
    this.signal = signal;
    this.tell = tell;
    follow(reviewId, signal, (events) => this.update(events), tell);
    // The other follower tells of any trouble with the server.
    follow(
      null,
      signal,
      () => this.updateQueue(),
      () => {},
    );
    if (!worktrees.has(reviewId)) this.later(listReviews(signal));
  }

  /** Draws again once `work` is done. @param {Promise<unknown>} work */
  later(work) {
    work.then(
      () => this.draw(),
      (error) => this.tell(error.message),
    );
  }

  /** @param {LedgerEvent[]} events */
  async update(events) {
    const { reviewId, signal } = this;
    const types = events.map(({ record }) => record.act.type);
    const isReported = !this.report || types.some((type) => !UNREPORTED.includes(type));
    if (!this.report) this.isImported = !!(await call("evidence.list", { reviewId }, signal)).imported;
    if (isReported) this.report = await call("review.report", { reviewId }, signal);
    this.events.push(...events);
    // An import was never this working tree, so it cannot drift from it.
    if (!this.isImported && (!this.drift || types.includes("DRIFTED") || types.includes("SUBMITTED"))) {
      this.later(call("review.drift", { reviewId }, signal).then((drift) => Object.assign(this, { drift })));
    }
    if (isReported || this.section === "activity") this.draw();
  }

  async updateQueue() {
    this.queue = (await call("evidence.queue", {}, this.signal)).queue;
    if (this.section === "activity") this.draw();
  }

  /** @param {View} view */
  drawImpact(view) {
    if (view.impact || view.report.provider === "basic") return impactSection(view);
    if (!this.hasAskedForImpact) {
      this.hasAskedForImpact = true;
      const asked = call("review.impact", { reviewId: this.reviewId }, this.signal);
      asked.catch(() => Object.assign(this, { hasAskedForImpact: false }));
      this.later(asked.then((impact) => Object.assign(this, { impact })));
    }
    return empty("Loading…");
  }

  /** @param {string} section @param {URLSearchParams} query */
  show(section, query) {
    Object.assign(this, { section, query, anchor: query.get("at") });
    this.draw();
  }

  /** @param {ReviewReport} report @returns {View} */
  view(report) {
    const paths = new Set(report.files.map((file) => file.path));
    return {
      report,
      impact: this.impact,
      drift: this.drift,
      actions: this.isImported ? undefined : actionsOn(this.reviewId),
      link: (section, at) => `#/${this.reviewId}/${section}?${new URLSearchParams({ at })}`,
      fileLink: (file, at) =>
        paths.has(file) ? `#/${this.reviewId}/changes?${new URLSearchParams(at ? { file, at } : { file })}` : undefined,
      highlight: (finding, show) => {
        const snippet = { path: finding.location.path, lines: finding.excerpt?.lines };
        const lines = this.excerpts.get(keyOf(finding)) ?? call("page.highlight", snippet, this.signal);
        this.excerpts.set(keyOf(finding), lines);
        // The plain lines are already there.
        lines.then(show, () => this.excerpts.delete(keyOf(finding)));
      },
    };
  }

  draw() {
    const { report, reviewId, drift } = this;
    if (!report || this.signal.aborted) return;
    const view = this.view(report);
    /** @param {string} title @param {Child} content */
    const titled = (title, content) => [h("h2", "unseen", title), content];
    const sections = [
      { name: "overview", total: report.findings.filter(isOpen).length, draw: () => overviewSection(view) },
      { name: "changes", total: report.files.length, draw: () => this.changes.draw(view, this.query.get("file")) },
      { name: "evidence", total: report.evidence.length, draw: () => titled("Evidence", evidenceSection(view)) },
      { name: "coverage", draw: () => coverageSection(view) },
      { name: "impact", draw: () => this.drawImpact(view) },
      { name: "activity", draw: () => activitySection(this.events, this.queue, drift, this.isImported) },
    ];
    const current = sections.find(({ name }) => name === this.section) ?? sections[0];
    const worktree = worktrees.get(reviewId);
    const drifted = drift?.unknown
      ? "could not be compared"
      : `now differs in ${count(drift?.paths.length ?? 0, "file")}`;

    document.title = `${words(report.outcome)} · ${words(current.name)} · Agent Review`;
    redraw(this.main, [
      outcomeHeader(report, worktree && h("strong", { title: worktree }, splitPath(worktree).name)),
      this.isImported && h("p", "banner info", quoting(IMPORTED)),
      drift?.diverged &&
        h(
          "p",
          "banner warn",
          `The working tree ${drifted}. This page shows the frozen change. `,
          h("a", { href: `#/${reviewId}/activity` }, "See the drift"),
        ),
      tabs(
        sections.map((one) => ({
          title: words(one.name),
          total: one.total,
          href: `#/${reviewId}/${one.name}`,
          isCurrent: one === current,
        })),
      ),
      current.draw(),
    ]);
    if (this.anchor && !this.main.querySelector("[aria-busy]")) {
      reveal(this.anchor);
      this.anchor = null;
    }
  }
}
