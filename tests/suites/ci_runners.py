"""Runs the workflows' own scripts, as GitHub's and GitLab's runners would.

Actions are played by a few lines each. `cargo` hands out the programs under test in place of building
them, and `sudo` refuses, so that the machine stays as it is.
"""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from ci_support import Forge, Json, Project, Reviewer

WORKFLOWS = Path("docs/ci")
TOKEN = "a-token-that-may-write"
CARGO = """#!/bin/sh
root=$CARGO_HOME
while [ $# -gt 0 ]; do
    case $1 in --root) root=$2 ;; --git) [ "$2" = "$AGENT_REVIEW_SOURCE" ] && named=1 ;; esac
    shift
done
[ "$named" ] && [ ! -e .git ] && mkdir -p "$root/bin" && ln -s "{0}" "{0}d" "$root/bin"
"""


@dataclass
class Run:
    """What a pipeline left behind."""

    statuses: dict[str, int] = field(default_factory=dict)
    log: str = ""
    summary: str = ""
    reports: Path = Path()
    uploaded_sarif: str = ""

    def report(self) -> Json:
        report: Json = json.loads((self.reports / "report.json").read_text())
        return report


class Runner:
    def __init__(self, project: Project, forge: Forge, is_fork: bool) -> None:
        self.project, self.forge, self.is_fork = project, forge, is_fork
        self.folder = project.scratch / f"run-{len(list(project.scratch.iterdir()))}"
        self.run = Run()
        self.target = "main"
        self.settings: Json = {}
        # The merge of the pull request, on no branch.
        self.head = project.git("rev-parse", "topic")

    def merge(self) -> str:
        git = self.project.git
        git("switch", "--quiet", "--detach", self.target)
        git("merge", "--quiet", "--no-ff", "--no-edit", "-Xtheirs", self.head)
        git("update-ref", "refs/pull/7/merge", "HEAD")
        git("switch", "--quiet", "topic")
        return git("rev-parse", "refs/pull/7/merge")

    def machine(self, job: str, state: str) -> tuple[Path, dict[str, str]]:
        """A job's empty workspace, and its variables. Agent Review is not installed there."""
        root = self.folder / job
        workspace, tools, home = root / "work", root / "tools", root / state
        for folder in (workspace, tools, home):
            folder.mkdir(parents=True)
        cargo = CARGO.format(shutil.which("agent-review"))
        for name, text in {"cargo": cargo, "sudo": "#!/bin/sh\nexit 1\n"}.items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)
        for name in ("git", "reviewdog", "jq"):
            (tools / name).symlink_to(shutil.which(name) or name)
        model = {"baseUrl": Reviewer(root).url, "model": "scripted"}
        user = {"reviewer": "scripted", "models": {"scripted": model}}
        (home / "config.yaml").write_text(json.dumps(user | self.settings))
        self.project.addCleanup(self.project.stop_daemon, home)
        return workspace, {
            "PATH": f"{tools}:{root}/cargo/bin:/usr/bin:/bin",
            "HOME": str(root / "home"),
            "CARGO_HOME": str(root / "cargo"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def check_out(self, workspace: Path, source: Path, depth: int) -> None:
        def git(*argv: str) -> None:
            self.project.git(*argv, cwd=workspace)

        git("init", "--quiet")
        git("remote", "add", "origin", source.as_uri())
        branches = (
            [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        )
        git("fetch", "--quiet", "origin", *branches, "+refs/pull/7/merge:refs/merge")
        git("checkout", "--quiet", "--detach", "refs/merge")

    def shell(self, script: str, workspace: Path, env: dict[str, str]) -> int:
        done = subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.run.log += done.stdout
        return done.returncode


class GitHub(Runner):
    def start(self) -> Run:
        workflow = yaml.safe_load((WORKFLOWS / "github.yml").read_text())
        self.merge()
        source = "fork/shop" if self.is_fork else "team/shop"
        self.context: dict[str, str] = {
            "github.base_ref": self.target,
            "github.token": TOKEN,
            "github.repository": "team/shop",
            "github.event.repository.private": "",
            "github.event.pull_request.head.sha": self.head,
            "github.event.pull_request.head.repo.full_name": source,
            "steps.cache.outputs.cache-hit": "",
            "steps.review.outputs.reported": "",
            "cancelled()": "",
        }
        for name, job in workflow["jobs"].items():
            if self.is_due(job, has_failed=any(self.run.statuses.values())):
                self.run.statuses[name] = self.job(name, job, workflow["env"])
            for key, value in job.get("outputs", {}).items():
                self.context[f"needs.{name}.outputs.{key}"] = self.expand(value)
        return self.run

    def expand(self, text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: self.context[found[1]], text)

    def is_due(self, part: Json, has_failed: bool) -> bool:
        def value(term: str) -> str:
            return term.strip("'") if term.startswith("'") else self.context[term]

        def holds(term: str) -> bool:
            match term.split():
                case [left, "==" | "!=" as sign, right]:
                    return (value(left) == value(right)) == (sign == "==")
                case _:
                    return bool(value(term.lstrip("!"))) != term.startswith("!")

        condition = part.get("if", "'always'").removeprefix("${{ ").removesuffix(" }}")
        may_run = not has_failed or "cancelled()" in condition
        return may_run and all(map(holds, condition.split(" && ")))

    def job(self, name: str, job: Json, shared: dict[str, str]) -> int:
        workspace, env = self.machine(name, "temp/agent-review/state")
        temp = workspace.with_name("temp")
        self.context["runner.temp"] = str(temp)
        event = {
            "pull_request": {"number": 7, "head": {"sha": self.head}},
            "repository": {"name": "shop", "owner": {"login": "team"}},
        }
        (temp / "event").write_text(json.dumps(event))
        env |= shared | {
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.forge.url,
            "GITHUB_EVENT_PATH": str(temp / "event"),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        }
        status = 0
        for step in job["steps"]:
            if not self.is_due(step, has_failed=status != 0):
                continue
            if "uses" in step:
                self.action(step["uses"].partition("@")[0], step["with"], workspace)
                continue
            for file in ("output", "summary"):
                (temp / file).write_text("")
            own = {key: self.expand(text) for key, text in step.get("env", {}).items()}
            status = self.shell(step["run"], workspace, env | own) or status
            self.run.summary += (temp / "summary").read_text()
            for line in (temp / "output").read_text().splitlines():
                key, _, text = line.partition("=")
                self.context[f"steps.{step['id']}.outputs.{key}"] = text
        return status

    def action(self, name: str, inputs: Json, workspace: Path) -> None:
        match name:
            case "actions/checkout":
                depth = inputs.get("fetch-depth", 1)
                self.check_out(workspace, self.project.origin, depth)
            case "actions/upload-artifact":
                self.run.reports = self.folder / inputs["name"]
                shutil.copytree(self.expand(inputs["path"]), self.run.reports)
            case "actions/download-artifact":
                artifact = self.folder / inputs["name"]
                shutil.copytree(artifact, self.expand(inputs["path"]))
            case "github/codeql-action/upload-sarif":
                assert self.expand(inputs["sha"]) == self.head
                self.run.uploaded_sarif = (workspace / inputs["sarif_file"]).read_text()
            case _:
                assert name in ("actions/cache", "reviewdog/action-setup"), name


class GitLab(Runner):
    def start(self) -> Run:
        project = self.project
        variables = {
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_API_V4_URL": f"{self.forge.url}/api/v4",
            "CI_COMMIT_SHA": self.merge(),
            "CI_PROJECT_ID": "2" if self.is_fork else "1",
            "CI_PROJECT_NAMESPACE": "team",
            "CI_PROJECT_NAME": "shop",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_PROJECT_ID": "1",
            "CI_MERGE_REQUEST_PROJECT_URL": project.origin.with_suffix("").as_uri(),
            "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2" if self.is_fork else "1",
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": self.head,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": self.target,
        }
        source = project.origin
        if self.is_fork:
            # Its owner has put the change on the fork's own branch of the target's name too.
            source = self.folder / "fork.git"
            project.git("clone", "--quiet", "--mirror", ".", str(source))
            project.git("branch", "--force", self.target, self.head, cwd=source)

        def holds(term: str) -> bool:
            left, right = (
                variables[side[1:]] if side.startswith("$") else side.strip('"')
                for side in term.split(" == ")
            )
            return left == right

        for name, job in yaml.safe_load((WORKFLOWS / "gitlab.yml").read_text()).items():
            (rule,) = job["rules"]
            may_run = rule.get("when") == "always" or not any(
                self.run.statuses.values()
            )
            if may_run and all(map(holds, rule["if"].split(" && "))):
                self.run.statuses[name] = self.job(name, job, source, variables)
        return self.run

    def job(self, name: str, job: Json, source: Path, variables: dict[str, str]) -> int:
        workspace, env = self.machine(name, "state")
        env |= variables | job["variables"]
        env["AGENT_REVIEW_HOME"] = str(workspace.with_name("state"))
        if job.get("environment", {}).get("name") == "agent-review-comments":
            env["REVIEWDOG_GITLAB_API_TOKEN"] = TOKEN
        self.check_out(workspace, source, int(env.get("GIT_DEPTH", 1)))
        if job.get("needs"):
            shutil.copytree(self.run.reports, workspace / self.run.reports.name)
        status = self.shell("\n".join(job["script"]), workspace, env)
        for path in job.get("artifacts", {}).get("paths", []):
            self.run.reports = workspace / path
            self.run.summary = (self.run.reports / "summary.md").read_text()
        return status
