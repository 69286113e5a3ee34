// The bridge's messages, as far as this extension reads them. docs/editors.md describes them all.

export const PROTOCOL = 1;

export type Consent = "ONCE" | "ALWAYS" | "NO" | "NEVER";

export type Order =
  | { type: "OPEN"; resume?: string; model?: string }
  | { type: "PROMPT"; text: string }
  | { type: "APPROVE"; id: number; consent: Consent }
  | { type: "ANSWER"; id: number; text?: string }
  | { type: "CANCEL" }
  | { type: "LIST" };

export type Notice =
  | { type: "HELLO"; protocol: number; version: string; root: string }
  | { type: "OPENED"; conversationId: string; model: string; planning: boolean; history: ChatEvent[] }
  | { type: "STARTED"; text: string }
  | { type: "EVENT"; event: ChatEvent }
  | { type: "APPROVAL"; id: number; approval: Approval }
  | { type: "QUESTION"; id: number; question: Question }
  | { type: "SETTLED"; id: number }
  | { type: "ENDED"; reason: "DONE" | "CANCELLED" | "FAILED"; cause: string | null }
  | { type: "CONVERSATIONS"; conversations: Listing[] }
  | { type: "FINDINGS"; findings: Finding[] }
  | { type: "ERROR"; error: Problem };

export type ChatEvent =
  | { type: "PROMPT" | "TEXT" | "ANSWER" | "NOTICE" | "PROGRESS"; text: string }
  | { type: "RETRACTED" }
  | { type: "TOOL_STARTED"; call: ToolCall }
  | { type: "TOOL_OUTPUT"; id: string; text: string }
  | { type: "TOOL_ENDED"; id: string; failed: boolean; text: string; changes: Change[] }
  | { type: "TODOS"; todos: { text: string; status: string }[] }
  | { type: "MODE"; planning: boolean }
  | { type: "DELIVERY"; delivery: Delivery }
  | { type: "REPORT"; report: Report }
  | { type: "OPEN"; path: string; line: number | null };

export interface ToolCall {
  id: string;
  agent: string | null;
  title: string;
}

export interface Change {
  path: string;
  old: string | null;
  new: string | null;
}

export interface Approval {
  call: ToolCall;
  detail: string;
  changes: Change[];
  reasons: string[];
  grant: string | null;
}

export interface Question {
  text: string;
  options: string[];
}

export interface Listing {
  id: string;
  title: string;
  updatedAt: string;
}

export interface Finding {
  id: string;
  severity: "CRITICAL" | "HIGH" | "MEDIUM" | "LOW";
  status: string;
  title: string;
  description: string;
  path: string;
  line: number | null;
  endLine: number | null;
  stale: boolean;
}

export interface Delivery {
  decision: "ALLOW" | "BLOCK";
  verdicts: { result: string }[];
  summary: string;
}

export interface Report {
  outcome: string;
  conclusion: string;
  findings: { findingId: string; severity: string; status: string; title: string }[];
}

export interface Problem {
  message: string;
  hint: string;
}

/** From the extension to its page. */
export type ToPage = Notice | { type: "DISCONNECTED"; error: Problem };

/** From the page. */
export type FromPage = Order | { type: "READY" } | { type: "DIFF"; change: Change };
