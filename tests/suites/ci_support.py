"""A project with a pull request, a scripted reviewer, and a loopback stand-in for a forge's API."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import unittest
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from hosts_model import Model
from hosts_wire import Call, Reply, Request

Json = dict[str, Any]

CONFIG = ".agent-review/config.yaml"
DISMISSALS = ".agent-review/dismissals.txt"
SOUND = "def pay(order):\n    key = order.id\n    return send(key)\n"
FAULTY = SOUND.replace("order.id", "uuid4()")
TAIL = "".join(f"RATE_{number} = {number}\n" for number in range(20))
MARKUP = "@everyone <img src=x> [a](https://b.example) {0} #12 ##[error]x"
FINDING: Json = {
    "findingId": "new-key",
    "severity": "HIGH",
    "title": f"Retry can duplicate a charge {MARKUP}",
    "description": f"Each attempt makes a key.\n\n/merge\n\n::error::{MARKUP}",
    "location": {"path": "pay.py", "line": 22},
    "quote": "key = uuid4()",
}


def config(script: str) -> str:
    unit = {"id": "unit", "argv": ["sh", "-c", script], "onReview": True}
    return json.dumps({"evidence": {"commands": [unit]}})


class Reviewer(Model):
    def answer(self, request: Request) -> Reply:
        if len(request.body["messages"]) > 2:
            return "Done."
        if "judge_finding" in request.tools():
            verdict: Json = {"verdict": "VERIFIED", "reason": "It does."}
            return [Call("judge_finding", verdict)]
        is_due = "You are the correctness reviewer" in request.text
        findings = [FINDING] if is_due and "uuid4()" in request.text else []
        return [Call("submit_findings", {"findings": findings})]


class Forge:
    """Answers a GET from `pages`, and keeps each POST."""

    def __init__(self) -> None:
        self.pages: dict[str, object] = {}
        self.posts: list[tuple[str, Json]] = []
        self.receipt = "{}"
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                page = forge.pages.get(self.path.partition("?")[0])
                if page is None:
                    return self.send_error(404)
                self.reply(page if isinstance(page, str) else json.dumps(page))

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                forge.posts.append((self.path, json.loads(body)))
                self.reply(forge.receipt)

            def reply(self, text: str) -> None:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()


class Project(unittest.TestCase):
    """`origin` has the branch `main`, and stands on a new branch `topic`."""

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch / "home"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "AGENT_REVIEW_HOME": str(self.scratch / "state"),
        }
        for who in ("AUTHOR", "COMMITTER"):
            self.env[f"GIT_{who}_NAME"] = "Suite"
            self.env[f"GIT_{who}_EMAIL"] = "suite@example.invalid"
        self.addCleanup(self.stop_daemon, self.scratch / "state")
        self.origin = self.scratch / "project.git"
        self.origin.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit({"pay.py": TAIL + SOUND, CONFIG: config("! grep uuid4 pay.py")})
        self.git("switch", "--quiet", "--create", "topic")

    def stop_daemon(self, home: Path) -> None:
        env = self.env | {"AGENT_REVIEW_HOME": str(home)}
        command = ["agent-review", "daemon", "stop"]
        subprocess.run(command, env=env, check=True, capture_output=True)

    def output(self, *argv: str, cwd: Path | None = None, stdin: str = "") -> str:
        done = subprocess.run(
            argv,
            cwd=cwd or self.origin,
            env=self.env,
            input=stdin,
            text=True,
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, f"{argv}: {done.stdout}{done.stderr}")
        return done.stdout

    def git(self, *argv: str, cwd: Path | None = None) -> str:
        return self.output("git", *argv, cwd=cwd).strip()

    def commit(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.origin / name).parent.mkdir(parents=True, exist_ok=True)
            (self.origin / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Work")

    def forge(self) -> Forge:
        forge = Forge()
        self.addCleanup(forge.server.server_close)
        self.addCleanup(forge.server.shutdown)
        return forge

    def assert_valid_sarif(self, text: str) -> None:
        checker = str(Path(sys.executable).with_name("check-jsonschema"))
        schema = os.environ["SARIF_SCHEMA"]
        # A pattern in it has a stray bracket, which ECMAScript's Unicode mode refuses.
        flags = ["--regex-variant=python", "--schemafile", schema]
        self.output(checker, *flags, "-", stdin=text)
