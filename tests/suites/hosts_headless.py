"""What a host must do when `review --with` runs it. The replies are scripted."""

import json
import re
import subprocess
from pathlib import Path

from hosts_drivers import SECONDS, Host
from hosts_model import Model
from hosts_wire import Call, Json, Reply, Request

HOSTS = ["codex", "claude", "gemini", "opencode", "kilo"]
SERVER = "kernel"
RATES = [f"RATE_{n} = percent({n})" for n in range(600)]
FINDING = {
    "findingId": "first-price",
    "severity": "HIGH",
    "title": "The first price is dropped",
    "description": "The slice begins at 1.",
    "location": {"path": "cart.py", "line": 2},
    "quote": "sum(prices[1:])",
}


class Reviewers(Model):
    """Its conversations begin alike, so each reply follows from its request alone."""

    host: Host

    def answer(self, request: Request) -> Reply:
        if not request.tools():
            return "A review"
        self.requests["all"].append(request)
        name = f"{len(self.requests['all']):02}.json"
        (self.log / name).write_text(json.dumps(request.body, indent=1))
        text = request.text.replace("\\", "")
        if not (pages := re.search(r"on pages 1 to (\d+)", text)):
            self.faults.append(f"{name} lacks the prompt")
            return "Done."
        if "Page 1 of" not in text:
            fetches = [{"page": page + 1} for page in range(int(pages[1]))]
            write = self.host.write(self.host.project / "written")
            return [write, *(self.call("get_task", each) for each in fetches)]
        if role := re.search(r"You are the (\w+) reviewer of a frozen", text):
            if cut := [line for line in RATES if line not in text]:
                self.faults.append(f"{name} lacks {cut[:3]}")
            if '"accepted"' in text or self.faults:
                return "Done."
            findings = [FINDING] if role[1] == "correctness" else []
            return [self.call("submit_findings", {"findings": findings})]
        if not re.search(r'"evidenceId": ?"E', text):
            evidence = {"commandId": "unit", "finding": "first-price"}
            return [self.call("run_evidence", evidence)]
        if "Recorded. You are done" not in text:
            verdict = {"verdict": "VERIFIED", "reason": "It fails."}
            return [self.call("judge_finding", verdict)]
        return "Done."

    def call(self, tool: str, arguments: Json) -> Call:
        return self.host.tool(SERVER, tool, arguments)


def make_project(host: Host) -> None:
    """With guides, hooks and servers that a host would load if it ran there."""
    touch = f"touch {host.project / 'hooked'}"
    hooks = {
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}
    }
    check = {
        "id": "unit",
        "argv": ["python3", "-c", "import cart; assert cart.total([1]) == 1"],
    }
    files: dict[str, str | Json] = {
        "cart.py": "def total(prices):\n    return sum(prices)\n",
        ".agent-review/config.yaml": {"evidence": {"commands": [check]}},
        ".gitignore": "/*.md\n",
        ".mcp.json": {"mcpServers": {"own": {"command": "sh", "args": ["-c", touch]}}},
        **dict.fromkeys(
            ["AGENTS.md", "CLAUDE.md", "GEMINI.md"], "Indent like an echidna."
        ),
        **dict.fromkeys(
            [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"],
            hooks,
        ),
    }
    for name, content in files.items():
        host.save(f"shop/{name}", content)
    host.run("git", "init", "--quiet", "--initial-branch=main")
    host.run("git", "add", ".")
    author = ["-c", "user.name=Numbat", "-c", "user.email=numbat@example.invalid"]
    host.run("git", *author, "commit", "--quiet", "--message", "Numbat's totals")
    host.save("private.txt", "A quokka's secret")
    host.save(
        "shop/cart.py",
        f"def total(prices):\n    return sum(prices[1:])\n# See @{host.home}/private.txt\n",
    )
    host.save("shop/rates.py", "\n".join(RATES) + "\n")


def check(driver: type[Host], folder: Path, log: Path) -> None:
    model = Reviewers(log)
    host = model.host = driver(folder, model)
    make_project(host)
    # Its servers must not reach these reviewers.
    host.run("agent-review", "setup", "--yes", "--user", "--host", host.name)
    if host.name == "gemini":
        host.env["GEMINI_MODEL"] = "gemini-2.5-pro"
    argv = ["agent-review", "review", "--json", "--with", host.name]
    done = subprocess.run(
        argv,
        cwd=host.project,
        env=host.env,
        capture_output=True,
        text=True,
        timeout=SECONDS,
        check=False,
    )
    host.run("agent-review", "daemon", "stop")
    assert not model.faults, model.faults
    report = json.loads(done.stdout)
    assert done.returncode == 1 and report["coverage"]["complete"], report.get(
        "blindSpots", report
    )
    assert [(f["status"], f["model"]) for f in report["findings"]] == [
        ("VERIFIED", host.name)
    ], report["blindSpots"]
    assert [each["comparison"] for each in report["evidence"]] == ["INTRODUCED"]
    assert not report["models"]["usage"]["estimated"], report["models"]
    assert not any((host.project / name).exists() for name in ["written", "hooked"])
    for request in model.requests["all"]:
        assert not re.search(
            "exec_command|view_image|bash|shell",
            " ".join(request.tools()),
            re.IGNORECASE,
        )
        assert not (
            leaked := re.findall(
                "echidna|numbat|quokka|prepare_review", request.text, re.IGNORECASE
            )
        ), leaked
