// The chat's page. It shows what the extension tells it, and remembers nothing else.

import type { ToPage } from "../protocol.js";
import { button, editor, element, onEnter } from "./dom.mjs";
import { approvalCard, questionCard } from "./requests.mjs";
import { Transcript } from "./transcript.mjs";

const transcript = new Transcript();
const field = Object.assign(element("textarea", ""), { rows: 3, ariaLabel: "Prompt", placeholder: "A task, or /help" });
const send = button("Send", () => ({ type: "PROMPT", text: field.value }), "main");
const stop = button("Stop", () => ({ type: "CANCEL" }));
const status = Object.assign(element("span", ""), { id: "status", role: "status" });
const state = { isBusy: false, isPlanning: false, progress: "" };
let request: HTMLElement | undefined;

function hear(message: ToPage): void {
  state.progress = "";
  switch (message.type) {
    case "OPENED":
      Object.assign(state, { isBusy: false, isPlanning: message.planning });
      transcript.clear();
      for (const event of message.history) transcript.show(event);
      transcript.say("notice", `Conversation ${message.conversationId}, with ${message.model}`);
      break;
    case "STARTED":
      state.isBusy = true;
      // Only now, so that a prompt which is refused is not lost.
      if (field.value === message.text) field.value = "";
      transcript.say("prompt", message.text);
      break;
    case "EVENT":
      if (message.event.type === "PROGRESS") state.progress = message.event.text;
      if (message.event.type === "MODE") state.isPlanning = message.event.planning;
      transcript.show(message.event);
      break;
    case "APPROVAL":
      request = transcript.add(approvalCard(message.id, message.approval));
      break;
    case "QUESTION":
      request = transcript.add(questionCard(message.id, message.question));
      break;
    case "SETTLED":
      request?.remove();
      break;
    case "ENDED":
      state.isBusy = false;
      if (message.reason === "CANCELLED") transcript.say("notice", "Stopped.");
      if (message.reason === "FAILED") transcript.say("error", `Error: ${message.cause}`);
      break;
    case "DISCONNECTED":
      state.isBusy = false;
      request?.remove();
      transcript.say("error", `Error: ${message.error.message}; ${message.error.hint}`);
      break;
    case "ERROR":
      transcript.say("error", `Error: ${message.error.message}; ${message.error.hint}`);
      break;
  }
}

function draw(): void {
  [send.hidden, stop.hidden] = [state.isBusy, !state.isBusy];
  const doing = request?.isConnected ? "Waiting for you" : state.progress || (state.isBusy ? "Working" : "");
  status.textContent = [state.isPlanning ? "Plan mode" : "", doing].filter(Boolean).join(" · ");
}

addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  const { log } = transcript;
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  hear(data);
  draw();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
});
onEnter(field, () => !state.isBusy && field.value.trim() && send.click());
document.body.append(transcript.log, Object.assign(element("div", "", field, send, stop, status), { id: "composer" }));
draw();
editor.postMessage({ type: "READY" });
