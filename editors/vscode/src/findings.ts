// Findings as diagnostics.

import * as vscode from "vscode";
import type { Finding } from "./protocol";

const { Error: ERROR, Warning: WARNING, Information: INFORMATION } = vscode.DiagnosticSeverity;
const LEVELS = { CRITICAL: ERROR, HIGH: ERROR, MEDIUM: WARNING, LOW: INFORMATION };

export function showFindings(collection: vscode.DiagnosticCollection, findings: Finding[]): void {
  collection.clear();
  collection.set(findings.map((finding) => [vscode.Uri.file(finding.path), [diagnostic(finding)]]));
}

/** A stale finding stays in the list, since changed code is not yet fixed code. */
function diagnostic({ id, severity, status, title, description, line, endLine, stale }: Finding): vscode.Diagnostic {
  const range = line ? new vscode.Range(line - 1, 0, (endLine ?? line) - 1, 1e6) : new vscode.Range(0, 0, 0, 0);
  const message = `${stale ? "Stale: " : ""}${title} (${severity}, ${status})\n${description}`;
  const shown = new vscode.Diagnostic(range, message, stale ? INFORMATION : LEVELS[severity]);
  return Object.assign(shown, { source: "Agent Review", code: id });
}
