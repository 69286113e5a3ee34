// The chat's frame. The editor may destroy its page at any time, so it keeps what the page has to be told again.

import * as vscode from "vscode";
import type { FromPage, ToPage } from "./protocol";

export class ChatView implements vscode.WebviewViewProvider {
  /** Present while a page listens. */
  private page: vscode.Webview | undefined;
  private told: ToPage[] = [];

  constructor(
    private readonly files: vscode.Uri,
    private readonly hear: (message: Exclude<FromPage, { type: "READY" }>) => void,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    const address = (path: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.files, path));
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [this.files] };
    webview.onDidReceiveMessage((message: FromPage) => {
      if (message.type !== "READY") return this.hear(message);
      this.page = webview;
      for (const earlier of this.told) void webview.postMessage(earlier);
    });
    view.onDidDispose(() => {
      this.page = undefined;
    });
    const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}`;
    webview.html = `<!doctype html>
      <html lang="en">
        <head>
          <meta http-equiv="Content-Security-Policy" content="${policy}">
          <link rel="stylesheet" href="${address("media/chat.css")}">
          <script type="module" src="${address("out/page/main.mjs")}"></script>
        </head>
        <body></body>
      </html>`;
  }

  tell(message: ToPage): void {
    if (message.type === "OPENED") this.told = [];
    this.told.push(message);
    void this.page?.postMessage(message);
  }
}
