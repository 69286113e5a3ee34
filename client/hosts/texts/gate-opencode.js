// {mark}
// The delivery gate in OpenCode and Kilo.

import { call, SETUP, VOICE } from "./gate-call.js";

/**
 * @typedef {object} Client
 * @property {{get(request: object): Promise<{data?: {parentID?: string}}>, prompt(request: object): Promise<{data?: {info: {error?: object}}, error?: unknown}>}} session
 * @property {{showToast(request: object): Promise<unknown>}} tui
 * @typedef {{sessionID: string, tool: string, args?: unknown}} ToolCall
 * @typedef {{agent?: string, model?: {variant?: string}, variant?: string}} Message
 * @typedef {object} Session
 * @property {string} root The conversation: this session, or the one that started this sub-agent.
 * @property {string} [brief]
 * @property {boolean} [isAnchored] The brief holds a task, and is out of date at the next prompt.
 * @property {string} [told]
 * @property {Message} [turn] The user's prompt that is being answered.
 */

const LOADED = Symbol.for("agent-review.gate");
const HAS_NO_SCREEN = process.argv.includes("run");
const PLACEHOLDER = `${VOICE} Checking.`;

/** @param {{client: Client, directory: string}} host */
export const AgentReviewGate = async ({ client, directory }) => {
  // A project's copy and the user's may both be loaded.
  if (LOADED in client) return {};
  Object.assign(client, { [LOADED]: true });

  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** @type {Set<string | undefined>} */
  const created = new Set();
  /** @type {Set<Promise<unknown>>} */
  const deliveries = new Set();

  /** @type {(id: string) => Promise<Session>} */
  async function sessionOf(id) {
    const known = sessions.get(id);
    if (known) return known;
    const parent = (await client.session.get({ path: { id } }).catch(() => undefined))?.data?.parentID;
    const root = parent ? (await sessionOf(parent)).root : id;
    const session = sessions.get(id) ?? { root };
    sessions.set(id, session);
    return session;
  }

  /** @param {string} message */
  async function show(message) {
    if (HAS_NO_SCREEN) console.error(message);
    else await client.tui.showToast({ body: { message, variant: "info", duration: 20000 } }).catch(() => {});
  }

  /** @type {(name: string, id: string, fields?: object) => ReturnType<typeof call>} */
  async function tell(name, id, fields) {
    const { root } = await sessionOf(id);
    const answer = await call(name, { session_id: root, agent_id: root === id ? null : id, cwd: directory, ...fields });
    if (answer.notice) await show(answer.notice);
    return answer;
  }

  /** @type {(id: string, source: string) => Promise<void>} */
  async function brief(id, source) {
    const { context = "" } = await tell("SessionStart", id, { source });
    Object.assign(await sessionOf(id), { brief: context, isAnchored: source !== "startup" });
  }

  /**
   * Sees all the rounds through itself, since no event arrives once `run` has begun to leave.
   * @type {(session: Session, turn: Message) => Promise<void>}
   */
  async function deliver(session, { agent, model, variant = model?.variant }) {
    // If the user speaks meanwhile, that turn's end is checked instead.
    while (!session.turn) {
      const { block } = await tell("Stop", session.root);
      if (!block || session.turn) return;
      if (HAS_NO_SCREEN) console.error(block);
      const body = { agent, model, variant, parts: [{ type: "text", text: block }] };
      const { data, error } = await client.session.prompt({ path: { id: session.root }, body });
      if (!data) throw new Error(JSON.stringify(error));
      if (data.info.error) return;
    }
  }

  async function delivered() {
    while (deliveries.size > 0) await Promise.all(deliveries);
  }

  return {
    /** @type {(input: {sessionID: string}, output: {message: Message, parts: {text?: string, synthetic?: boolean}[]}) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts[0]?.text === PLACEHOLDER) {
        await delivered();
        throw new Error(`${VOICE} The placeholder is withdrawn.`);
      }
      const session = await sessionOf(sessionID);
      if (session.root !== sessionID) return;
      const prompt = parts.flatMap(({ text, synthetic }) => (text && !synthetic ? [text] : [])).join("\n");
      if (!prompt.startsWith(VOICE)) session.turn = message;
      if (session.brief === undefined) await brief(sessionID, created.delete(sessionID) ? "startup" : "resume");
      else if (session.isAnchored) await brief(sessionID, "startup");
      session.told = (await tell("UserPromptSubmit", sessionID, { prompt })).context;
    },
    /** @param {{sessionID: string}} input */
    "experimental.session.compacting": ({ sessionID }) => brief(sessionID, "compact"),
    /** @type {(input: {sessionID?: string}, output: {system: string[]}) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID = "" }, { system }) => {
      const session = sessions.get(sessionID);
      for (const text of [session?.brief, session?.told]) if (text) system.push(text);
    },
    /** @type {(input: ToolCall, output: {args: unknown}) => Promise<void>} */
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const { deny } = await tell("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (deny) throw new Error(deny);
    },
    /** @type {(input: ToolCall, output?: {output?: string, content?: object[]}) => Promise<void>} */
    "tool.execute.after": async ({ sessionID, tool, args }, output) => {
      const { context } = await tell("PostToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (!context || !output) return;
      if (output.content) output.content.push({ type: "text", text: context });
      else output.output = `${output.output}\n\n${context}`;
    },
    /** @param {{event: {type: string, properties: {sessionID?: string, info?: {id: string}, error?: {name: string}}}}} input */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") created.add(properties.info?.id);
      const session = sessions.get(properties.sessionID ?? "");
      const turn = session?.turn;
      if (!turn) return;
      // An overflow is compacted, and the turn goes on. After any other error, or Esc, nothing is delivered.
      const isBrokenOff = type === "session.error" && properties.error?.name !== "ContextOverflowError";
      if (isBrokenOff || type === "session.idle") session.turn = undefined;
      if (type !== "session.idle") return;
      const delivery = deliver(session, turn).catch((error) =>
        show(`${VOICE} INCOMPLETE: the agent could not be sent back: ${error}`),
      );
      deliveries.add(delivery);
      delivery.finally(() => deliveries.delete(delivery));
      if (HAS_NO_SCREEN && SETUP.host === "kilo") {
        // Once `kilo run` is leaving it takes no prompt, but it stays for one that is on its way in.
        const body = { noReply: true, parts: [{ type: "text", text: PLACEHOLDER, synthetic: true }] };
        await client.session.prompt({ path: { id: session.root }, body }).catch(() => {});
      }
    },
    // `opencode run` leaves at the first idle moment, and waits only for this.
    dispose: delivered,
  };
};
