// {mark}
// OpenClaw has no definitions of sub-agents, so this plugin makes a reviewer of one that is given a role.

/** @typedef {{prompt: string, tools: string[]}} Reviewer */
/** @typedef {{sessionKey?: string}} Context */
/**
 * @typedef {object} Events
 * @property {{prompt: string}} before_prompt_build
 * @property {{toolName: string, params: Record<string, unknown>}} before_tool_call
 * @typedef {<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown) => void} On
 */

/** @type {Record<string, Reviewer>} */
const REVIEWERS = {};

// These only lead to other tools, for which the hook is called again.
const CATALOGUE = ["tool_search", "tool_describe", "tool_call"];

/** @type {Map<string, Reviewer>} */
const sessions = new Map();

/** @param {unknown} task */
function reviewerFor(task) {
  const role = /\bsnapshotHash: \S+\s+role: (\w+)/.exec(String(task))?.[1] ?? "";
  return Object.hasOwn(REVIEWERS, role) ? REVIEWERS[role] : undefined;
}

export default {
  id: "agent-review",
  /** @param {{on: On}} api */
  register(api) {
    api.on("before_prompt_build", ({ prompt }, { sessionKey = "" }) => {
      const reviewer = sessions.get(sessionKey) ?? (sessionKey.includes(":subagent:") && reviewerFor(prompt));
      if (!reviewer) return;
      sessions.set(sessionKey, reviewer);
      return { systemPrompt: reviewer.prompt, toolsAllow: reviewer.tools };
    });
    api.on("before_tool_call", ({ toolName, params }, { sessionKey = "" }) => {
      const reviewer = sessions.get(sessionKey);
      if (reviewer) {
        if (reviewer.tools.includes(toolName) || CATALOGUE.includes(toolName)) return;
        return { block: true, blockReason: `A reviewer may only use ${reviewer.tools.join(", ")}.` };
      }
      if (Object.values(REVIEWERS).some(({ tools }) => tools.includes(toolName))) {
        return { block: true, blockReason: "This tool is a reviewer's. Yours begin with agent-review__." };
      }
      if (toolName === "sessions_spawn" && reviewerFor(params.task)) {
        return { params: { ...params, context: "isolated" } };
      }
    });
  },
};
