"""Makes what tests/suite/stored.rs opens: a backup, a signed export and a conversation.

    python3 tests/suites/stored_samples.py target/debug tests/suite/samples/format-N

Run it once for each new format, and never for an old one: a sample stands for data that users have.
It works in /tmp/example, since the ledger records paths. The signing key goes with that folder.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from hosts_model import Model
from hosts_wire import Call, Json, Reply, Request

HOME = Path("/tmp/example")
SHOP, STATE = HOME / "shop", HOME / "state"
ENV = {
    "PATH": f"{HOME}/bin:/usr/bin:/bin",
    "HOME": str(HOME),
    "AGENT_REVIEW_HOME": str(STATE),
    "GIT_CONFIG_NOSYSTEM": "1",
}
CHECK = "grep -q order.id app.py || { echo 'FAIL: test_one_key'; exit 1; }"
FILES = {
    "app.py": "def pay(order):\n    key = order.id\n    return send(key)\n",
    "send.py": "def send(key):\n    return post(key)\n",
    ".agent-review/config.yaml": f"""version: 1
evidence:
  commands:
    - id: unit
      argv: [sh, -c, "{CHECK}"]
      onReview: true
""",
}


class Scripted(Model):
    def answer(self, request: Request) -> Reply:
        if any(message["role"] == "tool" for message in request.body["messages"]):
            return "The key is the order's id."
        return [Call("read", {"path": "app.py"})]


def run(*argv: str, status: int = 0) -> str:
    done = subprocess.run(
        argv, cwd=SHOP, env=ENV, input="", capture_output=True, text=True, check=False
    )
    if done.returncode != status:
        sys.exit(f"{argv} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def ask(*arguments: str, status: int = 0) -> Json:
    reply: Json = json.loads(run("agent-review", *arguments, "--json", status=status))
    return reply


def finding(name: str, severity: str, title: str, path: str, quote: str) -> Json:
    return {
        "findingId": name,
        "severity": severity,
        "title": title,
        "description": "A retry reaches the gateway as a new payment.",
        "location": {"path": path, "line": 2},
        "quote": quote,
    }


def commit_project() -> None:
    for name, text in FILES.items():
        (SHOP / name).parent.mkdir(parents=True, exist_ok=True)
        (SHOP / name).write_text(text)
    run("git", "init", "--quiet", "--initial-branch=main")
    run("git", "config", "user.name", "Example")
    run("git", "config", "user.email", "example@example.com")
    run("git", "add", "--all")
    run("git", "commit", "--quiet", "--message", "Add payments")


def converse() -> None:
    STATE.mkdir()
    model = {"baseUrl": Scripted(HOME).url, "model": "scripted"}
    (STATE / "config.yaml").write_text(json.dumps({"models": {"main": model}}))
    ask("shell", "-p", "Where does the key come from?")


def review() -> None:
    (SHOP / "app.py").write_text(FILES["app.py"].replace("order.id", "uuid4()"))
    snapshot = ask("prepare", "--requirement", "Pay once")["snapshotHash"]
    findings = {
        "correctness": [
            finding("new-key", "HIGH", "A retry charges twice", "app.py", "uuid4()")
        ],
        "security": [
            finding("unchecked", "LOW", "Any key is sent", "send.py", "post(key)")
        ],
    }
    for role in ["correctness", "security", "architecture", "test"]:
        ask("context", "--role", role)
        file = HOME / f"{role}.json"
        file.write_text(json.dumps({"findings": findings.get(role, [])}))
        ask("submit", "--role", role, "--snapshot-hash", snapshot, "--file", str(file))
    ask("evidence", "run", "unit", "--finding", "new-key", status=1)
    ask("finalize")
    ask("finding", "dismiss", "unchecked", "--reason", "The gateway checks it")


def export(samples: Path) -> None:
    key = HOME / "key"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(key))
    public = key.with_suffix(".pub").read_text().strip()
    (samples / "allowed_signers").write_text(f"reviewer@example.com {public}\n")
    ask("export", "--key", str(key), "--output", str(HOME / "review.tar"))
    shutil.copyfile(HOME / "review.tar", samples / "review.tar")


def remember() -> None:
    ask("memory", "add", "--principle", "No mocks of our own code")
    ask("gate", status=1)
    ask("waive", "verify-skipped", "--reason", "The test is out of date")


def ownerless(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def back_up(samples: Path) -> None:
    """As one tar file, because Git would drop the object store's empty folders."""
    ask("backup", str(HOME / "backup"))
    with tarfile.open(samples / "state.tar", "w") as archive:
        for entry in [*sorted((HOME / "backup").iterdir()), STATE / "conversations"]:
            archive.add(entry, entry.name, filter=ownerless)


def main(programs: Path, samples: Path) -> None:
    samples.mkdir()
    HOME.mkdir()
    try:
        (HOME / "bin").mkdir()
        for program in ["agent-review", "agent-reviewd"]:
            shutil.copy(programs / program, HOME / "bin")
        commit_project()
        try:
            converse()
            review()
            export(samples)
            remember()
            back_up(samples)
        finally:
            ask("daemon", "stop")
    finally:
        shutil.rmtree(HOME)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
