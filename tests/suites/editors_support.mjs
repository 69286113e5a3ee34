// A scripted model, and a repository whose check the agent can break.

import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { Repo } from "./node_repo.mjs";

/** Text, a tool's call, or a status that refuses. `null` never answers. @typedef {string | [string, object] | number | null} Reply */

/** The user's model `main`. */
export async function startModel() {
  const model = { replies: /** @type {Reply[]} */ ([]), requests: /** @type {string[]} */ ([]) };
  const server = createServer(async (request, response) => {
    model.requests.push(await text(request));
    const reply = model.replies.length ? model.replies.shift() : "Done.";
    if (typeof reply === "number") return response.writeHead(reply).end('{"error": {"message": "No such luck"}}');
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    if (!reply) return;
    const id = `c${model.requests.length}`;
    const deltas = Array.isArray(reply)
      ? [{ tool_calls: [{ index: 0, id, function: { name: reply[0], arguments: JSON.stringify(reply[1]) } }] }]
      : reply.split(/(?<= )/).map((content) => ({ content }));
    const end = { delta: {}, finish_reason: Array.isArray(reply) ? "tool_calls" : "stop" };
    const events = [...deltas.map((delta) => ({ delta })), end].map((choice) => JSON.stringify({ choices: [choice] }));
    response.end([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  server.on("connection", (socket) => socket.unref());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const entry = (/** @type {string} */ name) => ({
    api: "openai",
    baseUrl: `http://127.0.0.1:${port}/v1`,
    model: name,
  });
  const home = String(process.env.AGENT_REVIEW_HOME);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  writeFileSync(
    join(home, "config.yaml"),
    JSON.stringify({ models: { main: entry("first"), other: entry("second") } }),
  );
  return model;
}

export const CART = "def total(prices):\n    return sum(prices)\n";

export function shop() {
  const check = { id: "unit", argv: ["grep", "-q", "sum(", "cart.py"], onReview: true };
  return new Repo("shop", { "cart.py": CART }, [check]);
}

/** It breaks the check, is stopped by the gate, and repairs. @type {Reply[]} */
export const BREAK_AND_REPAIR = [
  ["read", { path: "cart.py" }],
  ["edit", { path: "cart.py", old: "sum(prices)", new: "round(prices)" }],
  "It is rounded.",
  ["edit", { path: "cart.py", old: "round(prices)", new: "round(sum(prices))" }],
  "It is repaired.",
];

/** Makes a change, and has a reviewer object to its second line. @param {Repo} repo */
export function submitFinding(repo) {
  repo.write({ "cart.py": "def total(prices):\n    return sum(prices[1:])\n" });
  repo.prepare();
  const finding = {
    findingId: "first-free",
    severity: "HIGH",
    title: "The first item is free",
    description: "The slice drops it.",
    location: { path: "cart.py", line: 2 },
    quote: "return sum(prices[1:])",
  };
  repo.submit("correctness", { findings: [finding] });
}

/** @param {Repo} repo @param {string} path */
export const contentOf = (repo, path) => readFileSync(join(repo.root, path), "utf8");

/** @param {string} what @param {() => unknown} holds */
export async function eventually(what, holds) {
  const deadline = Date.now() + 120_000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`never happened: ${what}`);
    await setTimeout(50);
  }
}
