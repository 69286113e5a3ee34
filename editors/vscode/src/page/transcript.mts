// The conversation's events, one after another.

import type { ChatEvent, Delivery, Report } from "../protocol.js";
import { diffButton, element, visible } from "./dom.mjs";

/** Of a running command's output. */
const OUTPUT_CHARS = 8000;
const MARKS: Record<string, string> = { COMPLETED: "done", IN_PROGRESS: "now", CANCELLED: "dropped" };

export class Transcript {
  readonly log = Object.assign(element("div", ""), { id: "log", role: "log" });
  /** The agent's reply that is still arriving. */
  private reply: HTMLElement | undefined;
  private readonly running = new Map<string, { call: HTMLDetailsElement; output: HTMLElement }>();

  clear(): void {
    this.log.replaceChildren();
    this.running.clear();
    this.reply = undefined;
  }

  add<T extends HTMLElement>(entry: T): T {
    this.reply = undefined;
    this.log.append(entry);
    return entry;
  }

  say(className: string, text: string): HTMLElement {
    return this.add(element("p", className, text));
  }

  show(event: ChatEvent): void {
    switch (event.type) {
      case "TEXT":
        this.reply ??= this.say("reply", "");
        this.reply.append(event.text);
        break;
      case "RETRACTED":
        this.reply?.remove();
        this.reply = undefined;
        break;
      case "PROMPT":
      case "ANSWER":
      case "NOTICE":
        this.say(event.type.toLowerCase(), event.text);
        break;
      case "TOOL_STARTED": {
        const { id, agent, title } = event.call;
        const [summary, output] = [
          element("summary", "", visible(agent ? `${agent}: ${title}` : title)),
          element("pre", ""),
        ];
        this.running.set(id, { call: this.add(element("details", "", summary, output)), output });
        break;
      }
      case "TOOL_OUTPUT": {
        const shown = this.running.get(event.id);
        if (!shown) break;
        shown.output.textContent = (shown.output.textContent + event.text).slice(-OUTPUT_CHARS);
        shown.call.open = true;
        break;
      }
      case "TOOL_ENDED": {
        const shown = this.running.get(event.id);
        if (!shown) break;
        this.running.delete(event.id);
        shown.output.textContent = event.text;
        shown.call.append(...event.changes.map(diffButton));
        Object.assign(shown.call, { open: event.failed, className: event.failed ? "failed" : "" });
        break;
      }
      case "TODOS":
        this.add(list(event.todos.map(({ text, status }) => (MARKS[status] ? `${text} (${MARKS[status]})` : text))));
        break;
      case "DELIVERY":
        this.add(delivery(event.delivery));
        break;
      case "REPORT":
        this.add(report(event.report));
        break;
    }
  }
}

const list = (items: string[]) => element("ul", "", ...items.map((item) => element("li", "", item)));

function verdict(className: string, title: string, text: string): HTMLElement {
  return element("section", `verdict ${className}`, element("strong", "", title), element("p", "", text));
}

/** The gate also lets go of what it could not verify, and of a failure once its rounds are spent. */
function delivery({ decision, verdicts, summary }: Delivery): HTMLElement {
  if (decision === "BLOCK") return verdict("failed", "The gate blocked the delivery.", summary);
  return verdicts.some(({ result }) => result === "FAILED" || result === "NOT_VERIFIED")
    ? verdict("failed", "The delivery did not pass, and the gate let it go.", summary)
    : verdict("passed", "The gate allowed the delivery.", summary);
}

function report({ outcome, conclusion, findings }: Report): HTMLElement {
  const shown = verdict({ CLEAN: "passed", ISSUES_FOUND: "failed" }[outcome] ?? "", `Review: ${outcome}`, conclusion);
  shown.append(list(findings.map((it) => `${it.findingId} (${it.severity}, ${it.status}): ${it.title}`)));
  return shown;
}
