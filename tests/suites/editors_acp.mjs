// `agent-review acp`, as an editor built on the official SDK sees it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { BREAK_AND_REPAIR, CART, contentOf, eventually, shop, startModel, submitFinding } from "./editors_support.mjs";
import { scratch } from "./node_repo.mjs";

/** @import * as Acp from "@agentclientprotocol/sdk" */

const require = createRequire(import.meta.url);
/** @type {typeof Acp} */
const acp = await import(pathToFileURL(require.resolve("@agentclientprotocol/sdk")).href);
// The SDK drops what it cannot read, so the published schema judges the updates as they were sent.
const schema = new (require("ajv/dist/2020"))({ strict: false, validateFormats: false });
schema.addSchema(require("@agentclientprotocol/sdk/schema/v1/schema.json"), "acp");
/** @type {Record<string, string>} */
const TYPES = {
  "session/update": "SessionNotification",
  "session/request_permission": "RequestPermissionRequest",
  "elicitation/create": "CreateElicitationRequest",
};

const model = await startModel();

class Editor {
  /** @type {Acp.SessionNotification[]} */
  notifications = [];
  /** @type {Acp.RequestPermissionRequest[]} */
  permissions = [];
  /** The kinds of option to choose, in turn. Past them, a request waits until it is withdrawn. @type {string[]} */
  consents = [];
  withdrawn = 0;
  output = "";

  /** @param {import("node:test").TestContext} context @param {string[]} flags */
  constructor(context, flags = []) {
    model.replies.length = model.requests.length = 0;
    this.process = spawn("agent-review", ["acp", ...flags], { cwd: scratch(), stdio: ["pipe", "pipe", "inherit"] });
    this.exit = once(this.process, "close");
    const input = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(this.process.stdout));
    this.process.stdout.on("data", (bytes) => {
      this.output += bytes;
    });
    this.agent = acp
      .client({ name: "suite" })
      .onNotification("session/update", ({ params }) => void this.notifications.push(params))
      .onRequest("session/request_permission", ({ params, signal }) => this.permit(params, signal))
      .onRequest("elicitation/create", ({ params }) => ({
        action: "accept",
        content: { answer: `Re: ${params.message}` },
      }))
      .connect(acp.ndJsonStream(Writable.toWeb(this.process.stdin), input)).agent;
    context.after(() => this.quit());
  }

  /** @param {Acp.RequestPermissionRequest} request @param {AbortSignal} signal @returns {Promise<Acp.RequestPermissionResponse>} */
  async permit(request, signal) {
    this.permissions.push(request);
    const kind = this.consents.shift();
    if (kind)
      return {
        outcome: { outcome: "selected", optionId: request.options.find((it) => it.kind === kind)?.optionId ?? kind },
      };
    await once(signal, "abort");
    this.withdrawn++;
    return { outcome: { outcome: "cancelled" } };
  }

  /** @param {Acp.ClientCapabilities} clientCapabilities @returns {Promise<Acp.InitializeResponse>} */
  async initialize(clientCapabilities = {}) {
    return await this.agent.request("initialize", { protocolVersion: 1, clientCapabilities });
  }

  /** @param {string} cwd @param {Acp.McpServer[]} mcpServers */
  async begin(cwd, mcpServers = []) {
    return (await this.agent.request("session/new", { cwd, mcpServers })).sessionId;
  }

  /** @param {string} sessionId @param {string} text @param {Acp.ContentBlock[]} more */
  async prompt(sessionId, text, ...more) {
    /** @type {Acp.PromptRequest} */
    const request = { sessionId, prompt: [{ type: "text", text }, ...more] };
    return (await this.agent.request("session/prompt", request)).stopReason;
  }

  /** @template {Acp.SessionUpdate["sessionUpdate"]} K @param {K} kind */
  updates(kind) {
    const updates = this.notifications.map(({ update }) => update).filter((update) => update.sessionUpdate === kind);
    return /** @type {Extract<Acp.SessionUpdate, {sessionUpdate: K}>[]} */ (updates);
  }

  /** @param {"agent_message_chunk" | "user_message_chunk"} kind */
  said(kind = "agent_message_chunk") {
    return this.updates(kind).reduce((text, { content }) => text + ("text" in content ? content.text : ""), "");
  }

  /** Each call as its updates leave it. @returns {Acp.ToolCall[]} */
  calls() {
    const amendments = this.updates("tool_call_update");
    return this.updates("tool_call").map((call) =>
      Object.assign({}, call, ...amendments.filter((it) => it.toolCallId === call.toolCallId)),
    );
  }

  async quit() {
    this.process.stdin.end();
    await this.exit;
    assert.equal(this.process.exitCode ?? 0, 0);
    for (const line of this.output.split("\n").slice(0, -1)) {
      const { jsonrpc, method, params } = JSON.parse(line);
      assert.equal(jsonrpc, "2.0");
      if (TYPES[method])
        assert(schema.validate(`acp#/$defs/${TYPES[method]}`, params), `${schema.errorsText()}: ${line}`);
    }
  }
}

/** @param {import("node:test").TestContext} context */
async function opened(context, capabilities = {}) {
  const [editor, repo] = [new Editor(context), shop()];
  await editor.initialize(capabilities);
  return { editor, repo, id: await editor.begin(repo.root) };
}

/** @param {string} path @returns {[string, object]} */
const write = (path) => ["write", { path, content: "new\n" }];
/** @param {Promise<unknown>} request @param {string} code */
const refused = (request, code) => assert.rejects(request, (/** @type {any} */ error) => error.data?.code === code);

test("an edit is approved with its diff, stopped by the gate, repaired and replayed", async (context) => {
  const { editor, repo, id } = await opened(context);
  const path = join(repo.root, "cart.py");
  const todos = (/** @type {string} */ status) => ({ todos: [{ text: "Round the total", status }] });
  model.replies.push(
    ["todos", todos("in_progress")],
    ...BREAK_AND_REPAIR.toSpliced(2, 0, ["todos", todos("completed")]),
  );
  editor.consents.push("allow_always");
  assert.equal(await editor.prompt(id, "Round the total"), "end_turn");

  assert.match(contentOf(repo, "cart.py"), /round\(sum\(prices\)\)/);
  const [{ options, toolCall }, ...others] = editor.permissions;
  assert.deepEqual(
    [options.map(({ kind }) => kind), others],
    [["allow_once", "allow_always", "reject_once", "reject_always"], []],
  );
  const diff = { type: "diff", path, oldText: CART, newText: CART.replace("sum", "round") };
  assert.deepEqual(toolCall.content?.at(-1), diff);
  const calls = editor.calls().filter(({ kind }) => kind === "read" || kind === "edit");
  assert.deepEqual(
    calls.map(({ kind, status, locations }) => [kind, status, locations]),
    ["read", "edit", "edit"].map((kind) => [kind, "completed", [{ path }]]),
  );
  assert.deepEqual(calls[1].content?.at(-1), diff);
  assert.deepEqual(
    editor.updates("plan").map(({ entries }) => entries[0].status),
    ["in_progress", "completed"],
  );
  assert.match(editor.said(), /^It is rounded\..*\*\*The gate blocked.*unit.*It is repaired\..*\*\*The gate allowed/s);

  await editor.quit();
  const later = new Editor(context);
  assert.equal((await later.initialize()).agentCapabilities?.loadSession, true);
  const { sessions } = await later.agent.request("session/list", { cwd: repo.root });
  assert.deepEqual(
    sessions.map(({ sessionId, title }) => [sessionId, title]),
    [[id, "Round the total"]],
  );
  await later.agent.request("session/load", { sessionId: id, cwd: repo.root, mcpServers: [] });
  assert.deepEqual(
    [later.said("user_message_chunk"), later.said(), later.calls()],
    ["Round the total", editor.said(), editor.calls()],
  );
  model.replies.push(write("notes.md"));
  assert.equal(await later.prompt(id, "Note it down"), "end_turn");
  assert.deepEqual([later.permissions, contentOf(repo, "notes.md")], [[], "new\n"]);
  assert.match(model.requests[0], /It is repaired/);
});

test("a failure that outlasts the gate's rounds is not called allowed", async (context) => {
  const { editor, id } = await opened(context);
  model.replies.push(...BREAK_AND_REPAIR.slice(0, 2));
  editor.consents.push("allow_once");
  await editor.prompt(id, "Round the total");
  assert.equal(
    editor
      .said()
      .match(/\*\*.*\*\*/g)
      ?.at(-1),
    "**The delivery did not pass, and the gate let it go.**",
  );
});

test("each refusal holds, and so does an option that was never offered", async (context) => {
  const { editor, repo, id } = await opened(context);
  model.replies.push(...["a", "b", "c", "d", "e"].map((name) => write(`${name}.md`)));
  editor.consents.push("allow_once", "reject_once", "no such option", "reject_always");
  await editor.prompt(id, "Write five files");
  assert.equal(editor.permissions.length, 4);
  assert.deepEqual(
    ["a", "b", "c", "d", "e"].filter((name) => existsSync(join(repo.root, `${name}.md`))),
    ["a"],
  );
  assert.deepEqual(
    editor
      .calls()
      .slice(0, 5)
      .map(({ status }) => status),
    ["completed", "failed", "failed", "failed", "failed"],
  );
});

test("one session waits for approval while another works, and is cancelled", async (context) => {
  const { editor, repo, id } = await opened(context);
  model.replies.push(write("a.md"));
  const waiting = editor.prompt(id, "Write");
  await eventually("it asks", () => editor.permissions.length);
  await refused(editor.prompt(id, "And more"), "CONVERSATION_BUSY");
  await editor.agent.request("session/set_mode", { sessionId: id, modeId: "work" });

  const other = await editor.begin(shop().root);
  assert.equal(await editor.prompt(other, "Hello"), "end_turn");
  assert.equal(
    editor.notifications.findLast(({ update }) => update.sessionUpdate === "agent_message_chunk")?.sessionId,
    other,
  );

  await editor.agent.notify("session/cancel", { sessionId: id });
  assert.equal(await waiting, "cancelled");
  await eventually("the request is withdrawn", () => editor.withdrawn);
  assert.deepEqual([editor.calls()[0].status, existsSync(join(repo.root, "a.md"))], ["failed", false]);

  model.replies.push(null);
  const [stop] = await Promise.all([
    editor.prompt(id, "Think"),
    editor.agent.notify("session/cancel", { sessionId: id }),
  ]);
  assert.equal(stop, "cancelled");
});

test("a session outlives a kill in the middle of a turn, and can be closed and deleted", async (context) => {
  const { editor, repo, id } = await opened(context);
  model.replies.push(write("a.md"));
  const lost = assert.rejects(editor.prompt(id, "Write"));
  await eventually("it asks", () => editor.permissions.length);
  editor.process.kill("SIGKILL");
  await Promise.all([editor.exit, lost]);

  const later = new Editor(context);
  await later.initialize();
  const load = () => later.agent.request("session/load", { sessionId: id, cwd: repo.root, mcpServers: [] });
  await load();
  assert.deepEqual(
    later.calls().map(({ status }) => status),
    ["failed"],
  );
  model.replies.push(null);
  const thinking = later.prompt(id, "Go on");
  await eventually("it thinks", () => model.requests.length);
  await later.agent.request("session/close", { sessionId: id });
  assert.equal(await thinking, "cancelled");
  await load();
  model.replies.push("Here again.");
  const [, ending] = await Promise.all([load(), later.prompt(id, "Are you there?")]);
  assert.equal(ending, "end_turn", "a prompt waits for the load before it");
  await later.agent.request("session/delete", { sessionId: id });
  await refused(load(), "UNKNOWN_CONVERSATION");
});

test("plan mode only reads, until the plan is accepted", async (context) => {
  const { editor, repo, id } = await opened(context);
  await editor.agent.request("session/set_mode", { sessionId: id, modeId: "plan" });
  model.replies.push(write("early.md"), ["present_plan", { plan: "Write late.md" }], write("late.md"));
  editor.consents.push("allow_once", "allow_once");
  await editor.prompt(id, "Write a file");
  assert.deepEqual(
    ["early.md", "late.md"].map((name) => existsSync(join(repo.root, name))),
    [false, true],
  );
  assert.deepEqual(
    editor.permissions[0].options.map(({ kind }) => kind),
    ["allow_once", "reject_once"],
  );
  assert.match(JSON.stringify(editor.permissions[0].toolCall.content), /Write late\.md/);
  assert.deepEqual(
    editor.updates("current_mode_update").map(({ currentModeId }) => currentModeId),
    ["plan", "work"],
  );
});

test("commands are listed, and a report comes as Markdown", async (context) => {
  const { editor, repo, id } = await opened(context);
  submitFinding(repo);
  assert.equal(await editor.prompt(id, "/findings"), "end_turn");
  assert.match(editor.said(), /^#+ .*The first item is free/m);
  const [{ availableCommands }] = editor.updates("available_commands_update");
  assert.deepEqual(availableCommands.find(({ name }) => name === "fix")?.input, { hint: "FINDING" });
  assert.deepEqual(model.requests, []);
});

test("links, embedded text, the editor's tool server and --with reach the model", async (context) => {
  const [editor, repo] = [new Editor(context, ["--with", "other"]), shop()];
  await editor.initialize();
  const args = [fileURLToPath(new URL("editors_mcp.mjs", import.meta.url)), String(process.env.NODE_PATH)];
  const id = await editor.begin(repo.root, [
    { name: "tracker", command: process.execPath, args, env: [{ name: "TICKET", value: "SHOP-7" }] },
  ]);
  model.replies.push(["mcp__tracker__ticket", {}]);
  editor.consents.push("allow_once");
  const uri = (/** @type {string} */ name) => pathToFileURL(join(repo.root, name)).href;
  await editor.prompt(
    id,
    "Compare",
    { type: "resource_link", name: "a b", uri: uri("a b.py") },
    { type: "resource", resource: { uri: `${uri("cart.py")}#L1:2`, text: "unsaved ``` text" } },
  );
  const { model: name, messages } = JSON.parse(model.requests[0]);
  assert.equal(name, "second");
  assert.match(JSON.stringify(messages.at(-1)), /Compare `a b\.py` `cart\.py#L1:2`.*````\\nunsaved ``` text\\n````/);
  assert.match(model.requests[1], /The ticket is SHOP-7/);
});

test("a command's output streams, and stays text", async (context) => {
  const { editor, id } = await opened(context);
  model.replies.push(["run", { command: "printf '```\\n![a](b)\\n'; sleep 600" }]);
  editor.consents.push("allow_once");
  const running = editor.prompt(id, "Print");
  const shown = { type: "content", content: { type: "text", text: "````text\n```\n![a](b)\n````" } };
  await eventually("it prints", () => JSON.stringify(editor.calls()[0]?.content ?? "").includes("![a]"));
  assert.deepEqual(
    editor.calls().map(({ kind, status, content }) => [kind, status, content]),
    [["execute", "in_progress", [shown]]],
  );
  await Promise.all([editor.quit(), running.catch(() => {})]);
});

test("a question is a form where the editor has forms, and otherwise a message", async (context) => {
  /** @type {[string, object]} */
  const ask = ["ask_user", { question: "Which colour?", options: ["red", "blue"] }];
  const withForms = await opened(context, { elicitation: { form: {} } });
  model.replies.push(ask);
  await withForms.editor.prompt(withForms.id, "Paint it");
  assert.match(model.requests[1], /Re: Which colour\?\\nSuggested: red; blue/);

  const { editor, repo, id } = await opened(context);
  model.replies.push(ask, ["show_file", { path: "cart.py", line: 2 }]);
  await editor.prompt(id, "Paint it");
  assert.match(editor.said(), /^> Which colour\?/);
  assert(editor.said().includes(`[cart.py:2](<${pathToFileURL(join(repo.root, "cart.py"))}#L2>)`));
});

test("bad requests are refused with a code, and the session goes on", async (context) => {
  const { editor, repo, id } = await opened(context);
  await refused(editor.begin("shop"), "INVALID_ARGUMENT");
  await refused(editor.begin(scratch()), "NOT_A_REPOSITORY");
  await refused(editor.prompt("nobody", "Hello"), "UNKNOWN_CONVERSATION");
  await refused(editor.prompt(id, " "), "INVALID_ARGUMENT");
  await refused(editor.prompt(id, "x".repeat(2 ** 20 + 1)), "REQUEST_TOO_LARGE");
  await refused(editor.prompt(id, "Look", { type: "image", data: "", mimeType: "image/png" }), "INVALID_ARGUMENT");
  await refused(editor.agent.request("session/set_mode", { sessionId: id, modeId: "wild" }), "INVALID_ARGUMENT");
  await assert.rejects(editor.agent.request("session/dance", {}), { code: -32601 });
  await assert.rejects(editor.agent.request("session/prompt", { sessionId: 1 }), { code: -32602 });
  editor.process.stdin.write("not JSON\n");
  assert.equal(await editor.prompt(id, "Hello"), "end_turn");
  model.replies.push(400);
  await assert.rejects(editor.prompt(id, "Hello"), /No such luck/);

  const other = new Editor(context, ["--with", "missing"]);
  assert.equal((await other.agent.request("initialize", { protocolVersion: 7 })).protocolVersion, 1);
  await refused(other.begin(repo.root), "UNKNOWN_MODEL");
});
