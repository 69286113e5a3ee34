import { execFile } from "node:child_process";

/** @typedef {{context?: string, deny?: string, ask?: string, block?: string, notice?: string}} Answer */

export const VOICE = "[Agent Review]";
export const SETUP = { program: "", host: "", env: {} };

/**
 * Puts one event to the gate, which holds every rule. It never fails: a broken gate lets the work through.
 * @param {string} name
 * @param {Record<string, unknown>} fields
 * @returns {Promise<Answer>}
 */
export function call(name, fields) {
  const options = { env: { ...process.env, ...SETUP.env }, windowsHide: true };
  return new Promise((resolve, reject) => {
    const input = JSON.stringify({ hook_event_name: name, ...fields });
    const hook = execFile(SETUP.program, ["hook", "gate", "--host", SETUP.host], options, (error, output) =>
      error ? reject(error) : resolve(output),
    );
    hook.stdin?.on("error", () => {}).end(input);
  })
    .then((output) => JSON.parse(output || "{}"))
    .catch((error) => ({ notice: `${VOICE} INCOMPLETE: the gate is broken, and lets this through: ${error}` }));
}
