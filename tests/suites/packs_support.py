"""What the languages of `tests/outside packs` share: a user, projects and expectations."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Files = Mapping[str, str]

CONFIG = ".agent-review/config.yaml"
# The home of an invented user, and the folder where the suite installed its tools.
HOME = Path(os.environ["HOME"])
TOOLS = Path(os.environ["OUTSIDE"])

faults: list[str] = []


class Project:
    """A repository below the home, with `base` as its only commit."""

    def __init__(self, name: str, base: Files, **env: str) -> None:
        self.root = HOME / "work" / name
        self.base = base
        self.env = os.environ | env
        self.isolation = ""
        # What to put before a program to run it as someone else.
        self.user: list[str] = []
        write(self.root, base)
        self.run("git", "init", "-qb", "main")
        self.run("git", "add", ".")
        self.run("git", "commit", "-qm", "Base")

    def run(self, *argv: str | Path) -> None:
        """Runs a program as the user would, outside any sandbox."""
        done = self._start(*argv)
        if done.returncode:
            sys.exit(f"error: {argv} failed:\n{done.stdout}{done.stderr}")

    def commit_all(self) -> None:
        """Adds to the base what an installer wrote, such as a lock file."""
        self.run("git", "add", ".")
        self.run("git", "commit", "-qm", "Lock")

    def put_on_path(self, folder: Path) -> None:
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def sandboxes(self) -> Iterator[str]:
        for self.isolation in ("namespace", "landlock"):
            config = f"sandbox: {{isolation: {self.isolation}}}\n"
            write(Path(self.env["AGENT_REVIEW_HOME"]), {"config.yaml": config})
            yield self.isolation

    def prepare(self, change: Files) -> None:
        """Freezes the change and undoes it on disk, so that only the snapshot has it."""
        write(self.root, change)
        self.run("agent-review", "prepare")
        self.run("git", "restore", ".")
        self.run("git", "clean", "-qfd")

    def expect(self, command: str, *flags: str, **wanted: object) -> Json:
        """Runs both sides. `wanted` names some of the keys of `facts`."""
        evidence = self._ask("evidence", "run", command, "--side", "both", *flags)
        found = facts(evidence)
        wanted = {"isolation": self.isolation.upper()} | wanted
        wrong = [
            f"{key} is {found[key]!r}, not {value!r}"
            for key, value in wanted.items()
            if not matches(key, found[key], value)
        ]
        self.check(command, not wrong, "\n".join([*wrong, show(evidence)]))
        return evidence

    def expect_reproduction(
        self, command: str, path: str, text: str, *tests: str
    ) -> None:
        write(HOME, {"reproduction": text})
        flags = ["--reproduction", str(HOME / "reproduction"), "--as", path]
        self.expect(
            command, *flags, comparison="INTRODUCED", unloaded=False, tests=list(tests)
        )

    def expect_error(self, command: str, cause: str) -> None:
        self.expect(command, result="ERROR", comparison="INCONCLUSIVE", cause=cause)

    def expect_checks(self, answers: Mapping[str, str]) -> None:
        """Of the whole review, which runs what is still missing."""
        report = self._ask("finalize")
        found = {c["commandId"]: c["answer"] for c in report.get("checks", [])}
        self.check("finalize", found == answers, str(found or report))

    def expect_doctor(self, results: Mapping[str, str]) -> None:
        trial = self._ask("doctor", "--run").get("evidence", [])
        found = {evidence["commandId"]: evidence["result"] for evidence in trial}
        self.check("doctor", found == results, "\n".join(map(show, trial)))

    def check(self, what: str, holds: bool, detail: str) -> None:
        """Goes on after a fault, since a run of the suite takes minutes."""
        title = f"{self.root.name}, {self.isolation}: {what}"
        print(f"ok: {title}" if holds else f"FAILED: {title}\n{detail}", flush=True)
        if not holds:
            faults.append(title)

    def _ask(self, *arguments: str) -> Json:
        done = self._start("agent-review", "--json", *arguments)
        reply: Json = json.loads(done.stdout)
        return reply

    def _start(self, *argv: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.user, *argv],
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        )


def facts(evidence: Json) -> Json:
    def places(part: Json) -> list[str]:
        found = part.get("diagnostics", [])
        return sorted(f"{d['ruleId']} {d['path']}:{d.get('line')}" for d in found)

    blame = evidence.get("blame", {})
    introduced = blame.get("introducedTests", [])
    return {
        "isolation": evidence.get("isolation"),
        "result": evidence.get("result"),
        "base": evidence.get("base", {}).get("result"),
        "comparison": evidence.get("comparison"),
        "cause": evidence.get("cause", ""),
        "unloaded": evidence.get("didNotLoad", False),
        "tests": sorted(test["name"] for test in introduced),
        "message": "\n".join(test["message"] for test in introduced),
        "diagnostics": places(blame),
        "old": blame.get("alreadyThere"),
        "bite": places(evidence.get("bite", {})),
    }


def matches(key: str, found: Any, wanted: object) -> bool:
    return wanted in found if key in ("cause", "message") else bool(found == wanted)


def show(evidence: Json) -> str:
    runs = [evidence, evidence.get("base", {})]
    output = [
        run.get(name, "")[-1200:] for run in runs for name in ("stdout", "stderr")
    ]
    return "\n".join([str(evidence.get("error") or facts(evidence)), *output])


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def main(*stories: Callable[[], None]) -> None:
    for story in stories:
        story()
    if faults:
        sys.exit("error: these failed:\n" + "\n".join(faults))
