// Joins the bridge to the editor. Text from a model never goes into a notification, which would follow its links.

import * as vscode from "vscode";
import { Bridge } from "./bridge";
import { Diffs, SCHEME } from "./diffs";
import { showFindings } from "./findings";
import type { Listing, Order, ToPage } from "./protocol";
import { ChatView } from "./view";

const CHAT = "agentReview.chat";

let extension: Extension | undefined;

export function activate(context: vscode.ExtensionContext): void {
  extension = new Extension(context);
}

export async function deactivate(): Promise<void> {
  await extension?.stop();
}

const program = () => vscode.workspace.getConfiguration("agentReview").get<string>("program") || "agent-review";
const revealChat = () => vscode.commands.executeCommand(`${CHAT}.focus`);

class Extension {
  private readonly findings = vscode.languages.createDiagnosticCollection("agent-review");
  private readonly diffs = new Diffs();
  private readonly view: ChatView;
  private bridge: Bridge | undefined;
  /** The one on show. It outlives a bridge, so that the next can take it up. */
  private conversation: string | undefined;

  constructor({ subscriptions, extensionUri }: vscode.ExtensionContext) {
    this.view = new ChatView(extensionUri, (message) =>
      message.type === "DIFF" ? this.diffs.show(message.change) : this.send(message),
    );
    const commands = {
      new: () => revealChat().then(() => this.send({ type: "OPEN" })),
      resume: () => revealChat().then(() => this.send({ type: "LIST" })),
      dashboard: () => this.openDashboard(),
      restart: () => this.restart(),
    };
    subscriptions.push(
      this.findings,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this.diffs),
      vscode.window.registerWebviewViewProvider(CHAT, this.view, { webviewOptions: { retainContextWhenHidden: true } }),
      vscode.workspace.onDidChangeConfiguration(
        (it) => it.affectsConfiguration("agentReview.program") && this.restart(),
      ),
      ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`agentReview.${name}`, run)),
    );
    this.start();
  }

  async stop(): Promise<void> {
    await this.bridge?.stop();
  }

  private async restart(): Promise<void> {
    await this.stop();
    this.start();
  }

  private start(): void {
    if (this.bridge?.isAlive) return;
    const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
    if (!folder) {
      this.hear({ type: "DISCONNECTED", error: { message: "no folder is open", hint: "open a Git worktree" } });
      return;
    }
    this.bridge = new Bridge(program(), folder, (message) => this.hear(message));
    if (this.conversation) this.bridge.send({ type: "OPEN", resume: this.conversation });
  }

  private send(order: Order): void {
    this.start();
    this.bridge?.send(order);
  }

  private hear(message: ToPage): void {
    switch (message.type) {
      case "FINDINGS":
        showFindings(this.findings, message.findings);
        return;
      case "CONVERSATIONS":
        void this.choose(message.conversations);
        return;
      case "OPENED":
        this.conversation = message.conversationId;
        break;
      case "APPROVAL":
        if (message.approval.changes[0]) void this.diffs.show(message.approval.changes[0]);
        break;
      case "SETTLED":
        void this.diffs.closeAll();
        break;
      case "EVENT":
        if (message.event.type === "OPEN") void showFile(message.event.path, message.event.line);
        break;
      case "DISCONNECTED":
        // Nothing keeps them true any more.
        this.findings.clear();
        break;
    }
    this.view.tell(message);
  }

  private async choose(conversations: Listing[]): Promise<void> {
    const items = conversations.map(({ id, title, updatedAt }) => ({
      id,
      label: title,
      description: new Date(updatedAt).toLocaleString(),
    }));
    const placeHolder = items.length ? "Choose a conversation" : "This worktree has no conversation yet";
    const chosen = await vscode.window.showQuickPick(items, { placeHolder });
    if (chosen) this.send({ type: "OPEN", resume: chosen.id });
  }

  private async openDashboard(): Promise<void> {
    const address = this.bridge?.isAlive && this.bridge.dashboard;
    await (address ? vscode.env.openExternal(vscode.Uri.parse(address)) : revealChat());
  }
}

async function showFile(path: string, line: number | null): Promise<void> {
  const at = new vscode.Position(Math.max((line ?? 1) - 1, 0), 0);
  await vscode.window.showTextDocument(vscode.Uri.file(path), {
    selection: new vscode.Range(at, at),
    preserveFocus: true,
  });
}
