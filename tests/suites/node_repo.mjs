// A real repository, and the real program in it.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

export const scratch = () => mkdtempSync(join(process.env.SCRATCH ?? assert.fail("run tests/outside"), "s"));

export class Repo {
  id = "";
  hash = "";

  /** With these files committed. @param {string} name @param {Record<string, string>} files @param {object[]} commands */
  constructor(name, files, commands = []) {
    this.root = join(scratch(), name);
    this.write({ ...files, ".agent-review/config.yaml": JSON.stringify({ version: 1, evidence: { commands } }) });
    for (const step of ["init --quiet --initial-branch=main", "add --all", "commit --quiet --message=Begin"]) {
      execFileSync("git", step.split(" "), { cwd: this.root });
    }
  }

  /** @param {Record<string, string>} files */
  write(files) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), text);
    }
  }

  /** @param {string[]} words */
  run(...words) {
    const done = spawnSync("agent-review", words, { cwd: this.root, encoding: "utf8", maxBuffer: 1 << 28 });
    assert(done.status !== null && done.status !== 2, `${words.join(" ")}: ${done.stdout}${done.stderr}`);
    return done.stdout;
  }

  /** @param {string[]} words */
  json(...words) {
    return JSON.parse(this.run(...words, "--json"));
  }

  /** @param {string[]} flags */
  prepare(...flags) {
    ({ reviewId: this.id, snapshotHash: this.hash } = this.json("prepare", ...flags));
  }

  /** @param {string} role */
  read(role) {
    let page = this.json("context", "--role", role);
    while (page.nextCursor) page = this.json("context", "--role", role, "--cursor", page.nextCursor);
  }

  /** @param {string} role @param {object} submission */
  submit(role, submission) {
    const file = join(this.root, "../submission.json");
    writeFileSync(file, JSON.stringify(submission));
    this.run("submit", "--role", role, "--snapshot-hash", this.hash, "--file", file);
  }

  /** The address of the report, as a file. */
  htmlReport() {
    const file = join(this.root, "../report.html");
    writeFileSync(file, this.run("report", "--format", "html"));
    return pathToFileURL(file).href;
  }
}
