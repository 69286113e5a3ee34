// {mark}
// OpenClaw has no definitions of sub-agents, so this plugin makes a reviewer of one that is given a role.

/** @type {Record<string, {prompt: string, tools: string[]}>} */
const REVIEWERS = {};

/** @type {Map<string, {prompt: string, tools: string[]}>} */
const sessions = new Map();

export default {
  id: "agent-review",
  /** @param {{on: (name: string, handler: (event: any, context: any) => unknown) => void}} api */
  register(api) {
    api.on("before_prompt_build", (event, { sessionKey }) => {
      const role = /\bsnapshotHash: \S+\s+role: (\w+)/.exec(event.prompt)?.[1];
      if (role && Object.hasOwn(REVIEWERS, role) && sessionKey?.includes(":subagent:") && !sessions.has(sessionKey)) {
        sessions.set(sessionKey, REVIEWERS[role]);
      }
      const reviewer = sessions.get(sessionKey);
      return reviewer && { systemPrompt: reviewer.prompt, toolsAllow: reviewer.tools };
    });
    api.on("before_tool_call", ({ toolName }, { sessionKey }) => {
      const reviewer = sessions.get(sessionKey);
      if (reviewer && !reviewer.tools.includes(toolName)) {
        return { block: true, blockReason: `A reviewer may only use ${reviewer.tools.join(", ")}.` };
      }
    });
    api.on("subagent_ended", ({ targetSessionKey }) => void sessions.delete(targetSessionKey));
  },
};
