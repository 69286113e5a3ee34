"""How each host is installed for a test, started, and asked for its tools."""

import hashlib
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from hosts_model import Model, Script
from hosts_wire import Call, Json, Request

INSTALLED = Path(os.environ["OUTSIDE"]) / "hosts"
SERVER = "agent-review"
SECONDS = 400


class Host:
    """One host with a scratch home, a cleared environment and a dummy key."""

    name: ClassVar[str]
    # Below its `node_modules`. Install scripts are not run, so some name the platform's package.
    program = ".bin/{name}"
    # Whether it sends a reviewer the working tree's AGENTS.md or the like. The docs say the same.
    sends_guides = True
    listing: tuple[str, ...] = ("mcp", "list")
    connected = rf"✓ {SERVER}[: ].*connected"

    def __init__(self, folder: Path, model: Model) -> None:
        self.model = model
        self.home = folder / "home"
        self.project = self.home / "shop"
        self.project.mkdir(parents=True)
        (folder / "bin").mkdir()
        program = (
            INSTALLED / self.name / "node_modules" / self.program.format(name=self.name)
        )
        (folder / "bin" / self.name).symlink_to(program)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
        }
        (folder / "tmp").mkdir()
        self.env["TMPDIR"] = str(folder / "tmp")
        self.configure()

    def configure(self) -> None:
        """Points it at the model, as a user's own settings would before any setup."""
        raise NotImplementedError

    def approve(self) -> None:
        """Gives the approvals that `setup` tells the user to give."""

    def ask(self, prompt: str) -> None:
        raise NotImplementedError

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        raise NotImplementedError

    def load_skill(self, request: Request) -> Call:
        raise NotImplementedError

    def finish(self) -> Script[None]:
        """A reviewer's last step."""
        yield from ()

    def write(self, path: Path) -> Call:
        raise NotImplementedError

    def spawn(self, reviewer: str, task: str) -> Call:
        raise NotImplementedError

    def delegate(self, tasks: Mapping[str, str]) -> Script[None]:
        yield [self.spawn(reviewer, task) for reviewer, task in tasks.items()]

    def server_of(self, role: str) -> str:
        return f"{SERVER}-{role}"

    def save(self, path: str, content: str | Json) -> None:
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            content if isinstance(content, str) else json.dumps(content, indent=2)
        )

    def run(self, *argv: str) -> str:
        done = subprocess.run(
            argv,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )
        with (self.model.log / "output.txt").open("a") as log:
            log.write(f"$ {argv}\n{done.stdout}{done.stderr}\n")
        assert done.returncode == 0, f"{argv} failed:\n{done.stdout}{done.stderr}"
        return done.stdout if "--json" in argv else done.stdout + done.stderr

    def list_servers(self) -> str:
        return self.run(self.name, *self.listing)


class Codex(Host):
    name = "codex"
    model_name = "mock"
    connected = rf'"name": "{SERVER}".*"prepare_review"'

    def configure(self) -> None:
        self.env["MOCK_KEY"] = "dummy"
        self.save(
            ".codex/config.toml",
            f'model = "{self.model_name}"\nmodel_provider = "mock"\n'
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}/v1"\n'
            'wire_api = "responses"\nenv_key = "MOCK_KEY"\n'
            f'[projects."{self.project}"]\ntrust_level = "trusted"\n',
        )

    @contextmanager
    def app_server(self) -> Iterator[Callable[[str, Json], Json]]:
        """What its screens, such as `/hooks` and `/mcp`, are drawn from."""
        pipe, argv = subprocess.PIPE, ["codex", "app-server"]
        with subprocess.Popen(
            argv,
            env=self.env,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:

            def ask(method: str, params: Json) -> Json:
                assert server.stdin and server.stdout
                message = {"id": method, "method": method, "params": params}
                print(json.dumps(message), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                result: Json = next(r for r in replies if r.get("id") == method)[
                    "result"
                ]
                return result

            ask("initialize", {"clientInfo": {"name": "test", "version": "1"}})
            yield ask

    def approve(self) -> None:
        with self.app_server() as ask:
            [listed] = ask("hooks/list", {"cwds": [str(self.project)]})["data"]
        with (self.home / ".codex/config.toml").open("a") as settings:
            settings.writelines(
                f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
                for hook in listed["hooks"]
            )

    def list_servers(self) -> str:
        """`codex mcp list` starts no server."""
        assert re.search(rf"{SERVER} .* enabled", super().list_servers())
        with self.app_server() as ask:
            thread = ask("thread/start", {"cwd": str(self.project)})["thread"]["id"]
            return json.dumps(ask("mcpServerStatus/list", {"threadId": thread}))

    def ask(self, prompt: str) -> None:
        self.run("codex", "exec", "--sandbox", "workspace-write", prompt)

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(name, arguments, namespace=f"mcp__{server.replace('-', '_')}")

    def load_skill(self, request: Request) -> Call:
        root = re.search(rf"file: (\w+)/{SERVER}/SKILL.md", request.text)
        folder = root and re.search(rf"`{root[1]}` = `(.*)`", request.text)
        assert folder, "the skill was not offered"
        return self.native(
            "exec_command", {"cmd": f"cat {folder[1]}/{SERVER}/SKILL.md"}
        )

    def native(self, name: str, arguments: Json) -> Call:
        return Call(name, arguments)

    def write(self, path: Path) -> Call:
        return Call("exec_command", {"cmd": f"touch {path}"})

    def spawn(self, reviewer: str, task: str) -> Call:
        return Call(
            "spawn_agent", {"agent_type": reviewer, "message": task}, "multi_agent_v1"
        )

    def delegate(self, tasks: Mapping[str, str]) -> Script[None]:
        """First as a careless coordinator, which hands its conversation on."""
        careless = self.spawn(*next(iter(tasks.items())))
        assert isinstance(careless.arguments, dict)
        if not careless.arguments.pop("fork_turns", None):
            careless.arguments["fork_context"] = True
        request = yield [careless]
        assert "none of your conversation" in request.result(careless)
        waiting = dict(tasks)
        for _ in range(3):
            calls = {
                reviewer: self.spawn(reviewer, task)
                for reviewer, task in waiting.items()
            }
            request = yield list(calls.values())
            waiting = {
                r: tasks[r]
                for r, call in calls.items()
                if "thread limit" in request.result(call)
            }
            if not waiting:
                break
            yield [Call("wait_agent", {}, "collaboration")]


class CodexWithScripts(Codex):
    """The models of its catalogue call every tool from JavaScript."""

    model_name = "gpt-6.2-sol"

    def native(self, name: str, arguments: Json | str) -> Call:
        return Call(
            "exec", f"text(JSON.stringify(await tools.{name}({json.dumps(arguments)})))"
        )

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return self.native(f"mcp__{server.replace('-', '_')}__{name}", arguments)

    def write(self, path: Path) -> Call:
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"
        return self.native("apply_patch", patch)

    def spawn(self, reviewer: str, task: str) -> Call:
        name = {"task_name": reviewer.replace("-", "_"), "fork_turns": "none"}
        return Call(
            "spawn_agent",
            name | {"agent_type": reviewer, "message": task},
            "collaboration",
        )


class Claude(Host):
    name = "claude"
    program = "@anthropic-ai/claude-code-linux-x64/claude"
    connected = rf"{SERVER}: .* [✓✔] Connected"
    sends_guides = False

    def configure(self) -> None:
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.save(
            ".claude/settings.json",
            {"sandbox": {"enabled": True, "failIfUnavailable": True}},
        )
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
        self.save(".claude.json", {"projects": trusted})

    def ask(self, prompt: str) -> None:
        self.run("claude", "-p", prompt, "--permission-mode", "acceptEdits")

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(f"mcp__{server}__{name}", arguments)

    def load_skill(self, request: Request) -> Call:
        return Call("Skill", {"skill": SERVER})

    def write(self, path: Path) -> Call:
        return Call("Write", {"file_path": str(path), "content": "x"})

    def spawn(self, reviewer: str, task: str) -> Call:
        return Call(
            "Agent",
            {"subagent_type": reviewer, "description": "Review", "prompt": task},
        )


class Gemini(Host):
    name = "gemini"

    def configure(self) -> None:
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
        }
        auth = {"auth": {"selectedType": "gemini-api-key"}}
        self.save(".gemini/settings.json", {"security": auth})
        self.save(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def approve(self) -> None:
        agents = (self.project / ".gemini/agents").glob("*.md")
        hashes = {
            file.stem: hashlib.sha256(file.read_bytes()).hexdigest() for file in agents
        }
        self.save(".gemini/acknowledgments/agents.json", {str(self.project): hashes})

    def ask(self, prompt: str) -> None:
        allowed = ["--approval-mode", "auto_edit", "--allowed-tools", "activate_skill"]
        self.run("gemini", "-m", "gemini-2.5-pro", *allowed, "-p", prompt)

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(f"mcp_{server}_{name}", arguments)

    def server_of(self, role: str) -> str:
        return SERVER

    def finish(self) -> Script[None]:
        yield [Call("complete_task", {"result": "Submitted."})]

    def load_skill(self, request: Request) -> Call:
        return Call("activate_skill", {"name": SERVER})

    def write(self, path: Path) -> Call:
        return Call("write_file", {"file_path": str(path), "content": "x"})

    def spawn(self, reviewer: str, task: str) -> Call:
        return Call("invoke_agent", {"agent_name": reviewer, "prompt": task})


class OpenCode(Host):
    name = "opencode"
    program = "opencode-linux-x64/bin/opencode"

    def configure(self) -> None:
        self.env |= {
            f"{self.name.upper()}_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}
        mock = {
            "npm": "@ai-sdk/openai-compatible",
            "options": options,
            "models": {"m": {}},
        }
        settings = {"model": "mock/m", "provider": {"mock": mock}}
        self.save(f".config/{self.name}/{self.name}.json", settings)

    def ask(self, prompt: str) -> None:
        self.run(self.name, "run", prompt)

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(f"{server}_{name}", arguments)

    def load_skill(self, request: Request) -> Call:
        return Call("skill", {"name": SERVER})

    def write(self, path: Path) -> Call:
        return Call("write", {"filePath": str(path), "content": "x"})

    def spawn(self, reviewer: str, task: str) -> Call:
        return Call(
            "task", {"subagent_type": reviewer, "description": "Review", "prompt": task}
        )


class Kilo(OpenCode):
    name = "kilo"
    program = "@kilocode/cli-linux-x64/bin/kilo"


class OpenClaw(Host):
    name = "openclaw"
    listing = ("mcp", "probe")
    connected = rf"{SERVER}\b.*\b7 tools"
    sends_guides = False

    def configure(self) -> None:
        model = {"id": "m", "name": "m", "contextWindow": 128000, "maxTokens": 4000}
        mock = {
            "baseUrl": f"{self.model.url}/v1",
            "apiKey": "dummy",
            "api": "openai-completions",
        }
        self.save(
            ".openclaw/openclaw.json",
            {
                "agents": {"defaults": {"model": {"primary": "mock/m"}}},
                "models": {"providers": {"mock": mock | {"models": [model]}}},
                "gateway": {"mode": "local", "auth": {"token": "dummy"}},
            },
        )

    def ask(self, prompt: str) -> None:
        with self.gateway():
            self.run("openclaw", "agent", "--agent", "main", "--message", prompt)

    @contextmanager
    def gateway(self) -> Iterator[None]:
        """Sub-agents run in it."""
        log = self.model.log / "gateway.txt"
        with log.open("w") as output:
            argv = ["openclaw", "gateway", "run"]
            gateway = subprocess.Popen(
                argv, cwd=self.home, env=self.env, stdout=output, stderr=output
            )
        try:
            deadline = time.monotonic() + SECONDS
            while "[gateway] ready" not in log.read_text():
                assert gateway.poll() is None and time.monotonic() < deadline, (
                    log.read_text()
                )
                time.sleep(0.2)
            yield
        finally:
            gateway.terminate()
            gateway.wait()

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call("tool_call", {"id": f"{server}__{name}", "args": arguments})

    def load_skill(self, request: Request) -> Call:
        path = re.search(rf"[^\s<>]*/{SERVER}/SKILL\.md", request.text)
        assert path, "the skill was not offered"
        return Call("read", {"path": path[0]})

    def write(self, path: Path) -> Call:
        return Call("write", {"path": str(path), "content": "x"})

    def spawn(self, reviewer: str, task: str) -> Call:
        # The plugin has to overrule this.
        arguments = {"task": task, "context": "fork"}
        return Call("tool_call", {"id": "sessions_spawn", "args": arguments})


DRIVERS: list[type[Host]] = [
    Codex,
    CodexWithScripts,
    Claude,
    Gemini,
    OpenCode,
    Kilo,
    OpenClaw,
]
