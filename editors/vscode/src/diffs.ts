// Proposed and finished edits, in the editor's own diff view.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Change } from "./protocol";

export const SCHEME = "agent-review";

export class Diffs implements vscode.TextDocumentContentProvider {
  /** By the query of their address. */
  private readonly texts = new Map<string, string>();
  private shown = 0;

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.query) ?? "";
  }

  /** The focus stays in the chat. */
  async show({ path, old, new: text }: Change): Promise<void> {
    const sides = [old, text].map((side) => {
      const query = String(++this.shown);
      this.texts.set(query, side ?? "");
      return vscode.Uri.file(path).with({ scheme: SCHEME, query });
    });
    const title = `${basename(path)} (${old === null ? "new" : text === null ? "deleted" : "edit"})`;
    await vscode.commands.executeCommand("vscode.diff", ...sides, title, { preserveFocus: true });
  }

  async closeAll(): Promise<void> {
    const isOurs = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME;
    this.texts.clear();
    const { tabGroups } = vscode.window;
    await tabGroups.close(
      tabGroups.all.flatMap((group) => group.tabs.filter(isOurs)),
      true,
    );
  }
}
