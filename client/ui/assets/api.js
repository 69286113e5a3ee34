// Calls to the server that `agent-review ui` runs, and following the ledger's events.

import { settings } from "./chrome.js";

const WAIT_MS = 25_000;
const RETRY_MS = 2_000;
/** A burst of events then costs a few redraws, and not one for each. */
const SETTLE_MS = 150;

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/** Moves the token out of the address, and so out of bookmarks and screenshots. */
export function takeToken() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  settings.set("token", token);
  history.replaceState(null, "", "#/");
}

/**
 * @template {keyof Replies} M
 * @param {M} method @param {object} params @param {AbortSignal} [signal]
 * @returns {Promise<Replies[M]>}
 */
export async function call(method, params, signal) {
  const headers = { authorization: `Bearer ${settings.get("token")}` };
  const request = fetch(`/api/${method}`, { method: "POST", headers, body: JSON.stringify(params), signal });
  const response = await request.catch(() => {
    throw new Error(
      "The dashboard's server does not answer: run `agent-review ui`, and open the address that it prints.",
    );
  });
  const reply = await response.json();
  if (response.ok) return reply;
  /** @type {Problem} */
  const { message, hint } = reply.error;
  throw new Error(`${message.charAt(0).toUpperCase()}${message.slice(1)}: ${hint}.`);
}

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Calls `update` at once, and then with each batch of events, until `signal` ends it. With a review it gets
 * all of that review's events, and without one the new events of all.
 * @param {string | null} reviewId @param {AbortSignal} signal
 * @param {(events: LedgerEvent[]) => Promise<void>} update
 * @param {(trouble: string | null) => void} tell
 */
export async function follow(reviewId, signal, update, tell) {
  let after = reviewId ? 0 : Number.MAX_SAFE_INTEGER;
  let isCurrent = false;
  while (!signal.aborted) {
    // A browser has six connections to a server for all its tabs, so a hidden one gives up its own.
    const hidden = new AbortController();
    const turn = AbortSignal.any([signal, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: turn });
    try {
      if (document.hidden && isCurrent) await new Promise((resolve) => turn.addEventListener("abort", resolve));
      const params = { after, reviewId, drift: !!reviewId && isCurrent, waitMs: isCurrent ? WAIT_MS : 0 };
      const { events, latest } = await call("events.list", params, turn);
      if (events.length > 0 || !isCurrent) await update(events);
      after = reviewId ? (events.at(-1)?.number ?? after) : latest;
      isCurrent = true;
      tell(null);
      await pause(SETTLE_MS);
    } catch (error) {
      if (turn.aborted) continue;
      isCurrent = false;
      tell(explain(error));
      await pause(RETRY_MS);
    } finally {
      hidden.abort();
    }
  }
}
