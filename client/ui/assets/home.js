// The reviews of every repository, and the queue.

import { toast } from "./actions.js";
import { moment, queueList } from "./activity.js";
import { call, explain, follow } from "./api.js";
import { h, redraw } from "./dom.js";
import { badge, count, empty, grouped, section, splitPath, words } from "./parts.js";

const REVIEWS_AT_ONCE = 30;

/** The worktree of each review that was listed. A report itself holds no absolute path. @type {Map<string, string>} */
export const worktrees = new Map();

/** @param {number} limit @param {AbortSignal} signal */
export async function listReviews(signal, limit = REVIEWS_AT_ONCE) {
  const { reviews } = await call("review.list", { all: true, limit }, signal);
  for (const { reviewId, worktree } of reviews) worktrees.set(reviewId, worktree);
  return reviews;
}

/** @param {ReviewSummary} review */
function reviewRow({ reviewId, title, outcome, scope, fileCount, openFindings, finalized, imported, createdAt }) {
  const facts = [
    title && words(scope),
    count(fileCount, "file"),
    openFindings > 0 && count(openFindings, "open finding"),
    !finalized && "draft",
    imported && "imported",
  ];
  return h(
    "a",
    { class: "review", href: `#/${reviewId}`, id: `review-${reviewId}`, "data-stop": true },
    h("span", "", badge(outcome)),
    h(
      "span",
      "grow",
      h("strong", "", title ?? words(scope)),
      h("span", "origin muted", facts.filter(Boolean).join(" · ")),
    ),
    h("code", "muted", reviewId.slice(0, 8)),
    moment(createdAt, "short"),
  );
}

/** @param {HTMLElement} main @param {AbortSignal} signal @param {(trouble: string | null) => void} tell @returns {Page} */
export function homePage(main, signal, tell) {
  let limit = REVIEWS_AT_ONCE;
  const update = async () => {
    const [reviews, { queue }] = await Promise.all([listReviews(signal, limit), call("evidence.queue", {}, signal)]);
    const older = () => {
      limit += REVIEWS_AT_ONCE;
      update().catch((error) => toast(explain(error)));
    };
    const repositories = [...grouped(reviews, (review) => review.worktree)].map(([worktree, own]) =>
      h(
        "section",
        "block",
        h("h2", "", splitPath(worktree).name, " ", h("span", "path muted", worktree)),
        h("div", "card", own.map(reviewRow)),
      ),
    );
    redraw(main, [
      h("header", "outcome", h("h1", "", "Reviews")),
      h(
        "div",
        "overview",
        h("div", "gaps", section("Queue", queueList(queue))),
        h(
          "div",
          "found",
          reviews.length === 0 &&
            empty("No review yet. Run `agent-review review` in a repository, and it appears here."),
          repositories,
          reviews.length === limit &&
            h("button", { type: "button", id: "older", onclick: older }, "Show older reviews"),
        ),
      ),
    ]);
  };
  document.title = "Agent Review";
  follow(null, signal, update, tell);
  return { show() {} };
}
