// The program `agent-review ui --bridge`, and one socket to it. It knows nothing of the editor.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { homedir } from "node:os";
import { WebSocket } from "ws";
import { type Notice, type Order, PROTOCOL, type Problem, type ToPage } from "./protocol";

type Greeting = { url: string; bridge: { url: string; token: string } } | { error: Problem };

const RESTART = "run the command `Agent Review: Restart`";

export class Bridge {
  /** With its token. */
  dashboard: string | undefined;
  /** Settles once the program has exited, and so has let go of its conversation. */
  readonly exited: Promise<unknown>;
  private readonly program: ChildProcessWithoutNullStreams;
  private socket: WebSocket | undefined;
  /** Orders wait here until the bridge has said hello. */
  private waiting: Order[] | undefined = [];
  private isOver = false;

  /** `hear` gets each message, and `DISCONNECTED` at most once. */
  constructor(
    program: string,
    folder: string,
    private readonly hear: (message: ToPage) => void,
  ) {
    // Not in the workspace, where Windows would look for the program first.
    const words = ["ui", "--bridge", "--attached", "--json", "--repository", folder];
    this.program = spawn(program, words, { cwd: homedir(), windowsHide: true });
    this.exited = new Promise((resolve) => this.program.on("close", resolve));
    let [output, errors] = ["", ""];
    this.program.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      // The document is printed with indents, so this is its end.
      if (!this.socket && output.endsWith("\n}\n")) this.connect(output);
    });
    this.program.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-2000);
    });
    this.program.on("error", (error) => {
      this.fail({
        message: `cannot run ${program}: ${error.message}`,
        hint: "install it, or set `agentReview.program`",
      });
    });
    this.program.on("close", () => this.fail({ message: `${program} stopped. ${errors}`.trim(), hint: RESTART }));
  }

  get isAlive(): boolean {
    return !this.isOver;
  }

  send(order: Order): void {
    if (this.waiting) this.waiting.push(order);
    else this.socket?.send(JSON.stringify(order));
  }

  /** The program ends the turn under way, stores the conversation and exits. */
  stop(): Promise<unknown> {
    this.isOver = true;
    this.socket?.terminate();
    this.program.stdin.destroy();
    return this.exited;
  }

  private connect(output: string): void {
    try {
      const greeting: Greeting = JSON.parse(output);
      if ("error" in greeting) this.fail(greeting.error);
      else if (!this.isOver) this.listen(greeting.url, greeting.bridge.url, greeting.bridge.token);
    } catch (error) {
      this.fail({
        message: `the program's reply is not Agent Review's: ${error}`,
        hint: "check `agentReview.program`",
      });
    }
  }

  private listen(dashboard: string, url: string, token: string): void {
    this.dashboard = dashboard;
    this.socket = new WebSocket(url, { headers: { Authorization: `Bearer ${token}` } });
    this.socket.on("message", (data) => this.receive(JSON.parse(data.toString())));
    this.socket.on("error", (error) => this.fail({ message: `the bridge failed: ${error.message}`, hint: RESTART }));
    this.socket.on("close", () => this.fail({ message: "the bridge has closed", hint: RESTART }));
  }

  private receive(notice: Notice): void {
    if (notice.type === "HELLO" && notice.protocol !== PROTOCOL) {
      const message = `agent-review ${notice.version} speaks protocol ${notice.protocol}, and this extension ${PROTOCOL}`;
      this.fail({ message, hint: "update the older of them" });
    }
    if (this.isOver) return;
    this.hear(notice);
    const waiting = this.waiting ?? [];
    this.waiting = undefined;
    for (const order of waiting) this.send(order);
  }

  private fail(error: Problem): void {
    if (this.isOver) return;
    void this.stop();
    this.hear({ type: "DISCONNECTED", error });
  }
}
