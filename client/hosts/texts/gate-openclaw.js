// {mark}
// The delivery gate in OpenClaw.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { call, VOICE } from "./gate-call.js";

/**
 * @typedef {{sessionKey?: string, sessionId?: string, agentId?: string, workspaceDir?: string, trigger?: string, inputProvenance?: {kind: string}}} Context
 * @typedef {{content: object[]}} Result
 * @typedef {object} Events
 * @property {{prompt: string, currentUserMessage?: string}} before_prompt_build
 * @property {{toolName: string, params: unknown}} before_tool_call
 * @property {object} after_compaction
 * @property {object} before_agent_finalize
 * @property {{payload: {text?: string}, kind: string, sessionKey?: string}} reply_payload_sending
 * @typedef {object} Api
 * @property {<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown, options?: object) => void} on
 * @property {(handler: (event: {toolName: string, args: Record<string, unknown>, isError?: boolean, result: Result}, context: Context) => unknown, options: object) => void} registerAgentToolResultMiddleware
 * @property {{agents?: {defaults?: {cwd?: string}, entries?: Record<string, {cwd?: string}>}}} config
 * @property {{warn(message: string): void}} logger
 * @property {{agent: {session: {getSessionEntry(key: object): {spawnedBy?: string, spawnedCwd?: string} | undefined}}, subagent: {run(request: object): Promise<unknown>}}} runtime
 * @typedef {object} Session
 * @property {{session_id?: string, cwd: string, agent_id?: string, agent_type?: string}} fields
 * @property {string} [sessionId] Compaction may change it, and the conversation stays.
 * @property {boolean} [isCompacted]
 * @property {boolean} [isSentBack] A verdict waits in its queue, and turns before that must not use up a round.
 * @property {string} [brief]
 * @property {string} [anchor] Not yet given to the agent.
 * @property {string} [notice] Not yet shown to the user.
 */

const GATE = { claims: "", timeoutMs: 0, verifier: { name: "", prompt: "", tools: [""] } };

// OpenClaw loads this module more than once.
const SHARED = Symbol.for("agent-review.gate");
Object(globalThis)[SHARED] ??= new Map();
/** @type {Map<string | undefined, Session>} */
const sessions = Object(globalThis)[SHARED];

/**
 * OpenClaw has no settings for a project, so each setup leaves its folder here. The user's is the home folder.
 * @param {string} folder
 */
function isGated(folder) {
  // A gateway outlives `setup --remove`, and takes an error here for a denial.
  if (!existsSync(GATE.claims)) return false;
  const sites = readdirSync(GATE.claims).map((name) => readFileSync(join(GATE.claims, name), "utf8").split("\n")[1]);
  return sites.some((site) => site && (site === homedir() || (folder + sep).startsWith(site + sep)));
}

/** @type {(api: Api, context: Context, prompt: string) => Session} */
function open(api, { sessionKey = "", sessionId, agentId = "", workspaceDir = "" }, prompt) {
  const { spawnedBy, spawnedCwd } = api.runtime.agent.session.getSessionEntry({ agentId, sessionKey }) ?? {};
  const { defaults, entries } = api.config.agents ?? {};
  const folder = spawnedCwd ?? entries?.[agentId]?.cwd ?? defaults?.cwd ?? workspaceDir;
  const cwd = resolve(folder.replace(/^~(?=$|[/\\])/, homedir()));
  if (!sessionKey.includes(":subagent:")) return { sessionId, fields: { session_id: sessionId, cwd } };
  const session_id = sessions.get(spawnedBy)?.fields.session_id ?? sessionId;
  const agent_type = prompt.includes(`agent: ${GATE.verifier.name}`) ? GATE.verifier.name : undefined;
  return { sessionId, fields: { session_id, cwd, agent_id: sessionKey, agent_type } };
}

export default {
  id: "agent-review-gate",
  /** @param {Api} api */
  register(api) {
    // The hook keeps its own time. A shorter limit here would deny a tool, or drop a verdict.
    const patience = { timeoutMs: GATE.timeoutMs };

    /** @type {(name: string, session?: Session, fields?: object) => ReturnType<typeof call>} */
    async function tell(name, session, fields) {
      if (!session || !(session.fields.agent_type || isGated(session.fields.cwd))) return {};
      const answer = await call(name, { ...session.fields, ...fields });
      if (answer.notice) {
        session.notice = answer.notice;
        api.logger.warn(answer.notice);
      }
      return answer;
    }

    /** @type {(session: Session, text?: string) => string} */
    function withAnchor(session, text) {
      const { anchor } = session;
      session.anchor = undefined;
      return [anchor, text].filter(Boolean).join("\n\n");
    }

    api.on(
      "before_prompt_build",
      async ({ prompt, currentUserMessage }, context) => {
        let session = sessions.get(context.sessionKey);
        if (!session || (session.sessionId !== context.sessionId && !session.isCompacted)) {
          session = open(api, context, prompt);
          sessions.set(context.sessionKey, session);
          session.brief = (await tell("SessionStart", session, { source: "startup" })).context;
        }
        Object.assign(session, { sessionId: context.sessionId, isCompacted: false });
        if (session.fields.agent_type) return { systemPrompt: GATE.verifier.prompt, toolsAllow: GATE.verifier.tools };
        const isUsers =
          (context.inputProvenance?.kind ?? "external_user") === "external_user" && context.trigger !== "heartbeat";
        if (isUsers || prompt.includes(VOICE)) session.isSentBack = false;
        const told = await tell("UserPromptSubmit", session, { prompt: isUsers ? (currentUserMessage ?? prompt) : "" });
        return { appendSystemContext: session.brief, appendContext: withAnchor(session, told.context) };
      },
      patience,
    );
    api.on("after_compaction", async (_, { sessionKey }) => {
      const session = sessions.get(sessionKey);
      if (!session) return;
      session.isCompacted = true;
      session.anchor = (await tell("SessionStart", session, { source: "compact" })).context;
    });
    api.on(
      "before_tool_call",
      async ({ toolName, params }, { sessionKey }) => {
        const fields = { tool_name: toolName, tool_input: params };
        const { deny, ask } = await tell("PreToolUse", sessions.get(sessionKey), fields);
        if (deny) return { block: true, blockReason: deny };
        if (!ask) return;
        const allowedDecisions = ["allow-once", "deny"];
        return { requireApproval: { title: "Agent Review", description: ask, allowedDecisions } };
      },
      patience,
    );
    api.registerAgentToolResultMiddleware(
      async ({ toolName, args, isError, result }, { sessionKey }) => {
        const session = sessions.get(sessionKey);
        if (!session) return;
        // Most tools are called through the catalogue, where an id ends in the name.
        const [tool_name, tool_input] =
          toolName === "tool_call" ? [String(args.id).split(":").pop(), args.args] : [toolName, args];
        const told = await tell(isError ? "PostToolUseFailure" : "PostToolUse", session, { tool_name, tool_input });
        const text = withAnchor(session, told.context);
        if (text) return { result: { ...result, content: [...result.content, { type: "text", text }] } };
      },
      { runtimes: ["openclaw"] },
    );
    api.on(
      "before_agent_finalize",
      async (_, { sessionKey }) => {
        const session = sessions.get(sessionKey);
        if (!session || session.isSentBack) return;
        const { block } = await tell("Stop", session);
        if (!block) return;
        // OpenClaw drops a request to revise once a tool has changed anything, so the verdict is a turn of its own.
        // That takes a gateway.
        const send = (deliver = true) => api.runtime.subagent.run({ sessionKey, message: block, deliver });
        try {
          // It refuses to deliver the answer of a session that has no chat channel.
          await send().catch(() => send(false));
          session.isSentBack = true;
        } catch (error) {
          api.logger.warn(`${block}\nThe agent could not be sent back: ${error}`);
          return { action: "revise", reason: block };
        }
      },
      patience,
    );
    api.on("reply_payload_sending", ({ payload, kind, sessionKey }) => {
      const session = sessions.get(sessionKey);
      if (kind !== "final" || !session?.notice) return;
      const text = [payload.text, session.notice].filter(Boolean).join("\n\n");
      session.notice = undefined;
      return { payload: { ...payload, text } };
    });
  },
};
