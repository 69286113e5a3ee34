"""How an agent in each host edits, runs, plans, delegates and is compacted."""

import json
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hosts_drivers as drivers
from hosts_drivers import SECONDS
from hosts_model import COORDINATOR
from hosts_wire import Call, Json, Request

EVOLVE = "agent-review-evolve"


class Gated(drivers.Host):
    # The sub-agent that it has for any work.
    helper = "general"
    # How its conversation is compacted: by "usage", by "command", or not so that a hook hears of it.
    compaction: str | None = "usage"
    # Whether a run with no screen prints what the gate says to the user.
    prints_summary = True
    has_edit_tool = True
    # The prompt that calls the command.
    evolve = f"/{EVOLVE}"

    @contextmanager
    def running(self) -> Iterator[None]:
        yield

    def talk(self, prompt: str, resume: bool = False) -> str:
        """One turn of a new conversation, or of the last. Gives what the user sees."""
        raise NotImplementedError

    def compact(self) -> None:
        self.talk("/compact", resume=True)

    def put(self, path: Path, text: str) -> Call:
        call = self.write(path)
        assert isinstance(call.arguments, dict)
        return Call(call.name, call.arguments | {"content": text})

    def read(self, path: Path) -> Call | None:
        """Absent if it reads only through its shell."""
        raise NotImplementedError

    def shell(self, command: str) -> Call:
        raise NotImplementedError

    def todo(self, text: str, status: str) -> Call:
        raise NotImplementedError

    def load_evolve(self, request: Request) -> Call | None:
        """Absent if the prompt brings the text."""
        return None

    def hand_over(self, agent: str, task: str) -> Call:
        return self.spawn(agent, task)


class Codex(Gated, drivers.Codex):
    helper = "worker"
    has_edit_tool = False
    prints_summary = False
    evolve = f"${EVOLVE}"

    def configure(self) -> None:
        super().configure()
        settings = (self.home / ".codex/config.toml").read_text()
        limit = "model_auto_compact_token_limit = 100000\n"
        self.save(
            ".codex/config.toml",
            limit + settings + "[tools.update_plan]\nenabled = true\n",
        )

    def talk(self, prompt: str, resume: bool = False) -> str:
        last = ["resume", "--last"] if resume else []
        return self.run("codex", "exec", "--sandbox", "workspace-write", *last, prompt)

    def put(self, path: Path, text: str) -> Call:
        """With a model that it does not know, it has no tool for edits."""
        return self.shell(f"cat > {path} <<'END'\n{text}END")

    def read(self, path: Path) -> None:
        return None

    def shell(self, command: str) -> Call:
        return self.native("exec_command", {"cmd": command})

    def todo(self, text: str, status: str) -> Call:
        return self.native("update_plan", {"plan": [{"step": text, "status": status}]})


class CodexWithScripts(Codex, drivers.CodexWithScripts):
    has_edit_tool = True

    def put(self, path: Path, text: str) -> Call:
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        return drivers.CodexWithScripts.native(self, "apply_patch", patch)


class Claude(Gated, drivers.Claude):
    helper = "general-purpose"
    compaction = "command"

    def configure(self) -> None:
        super().configure()
        self.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"

    def talk(self, prompt: str, resume: bool = False) -> str:
        flags = ["--permission-mode", "acceptEdits", "--verbose", "--output-format"]
        last = ["--continue"] if resume else []
        return self.run("claude", "-p", prompt, *flags, "stream-json", *last)

    def read(self, path: Path) -> Call:
        return Call("Read", {"file_path": str(path)})

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def todo(self, text: str, status: str) -> Call:
        if status == "completed":
            return Call("TaskUpdate", {"taskId": "1", "status": status})
        return Call("TaskCreate", {"subject": text, "description": "At length"})


class Gemini(Gated, drivers.Gemini):
    helper = "generalist"
    compaction = None

    def talk(self, prompt: str, resume: bool = False) -> str:
        flags = ["-m", "gemini-2.5-pro", "--approval-mode", "yolo"]
        last = ["--resume", "latest"] if resume else []
        return self.run("gemini", *flags, *last, "-p", prompt)

    def read(self, path: Path) -> Call:
        return Call("read_file", {"file_path": str(path)})

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def todo(self, text: str, status: str) -> Call:
        return Call("write_todos", {"todos": [{"description": text, "status": status}]})


class OpenCode(Gated, drivers.OpenCode):
    def configure(self) -> None:
        super().configure()
        path = f".config/{self.name}/{self.name}.json"
        settings = json.loads((self.home / path).read_text())
        limit = {"context": 128000, "output": 4000}
        settings["provider"]["mock"]["models"]["m"]["limit"] = limit
        self.save(path, settings)

    def talk(self, prompt: str, resume: bool = False) -> str:
        words = ["--command", EVOLVE] if prompt == self.evolve else [prompt]
        return self.run(self.name, "run", *(["--continue"] if resume else []), *words)

    def read(self, path: Path) -> Call:
        return Call("read", {"filePath": str(path)})

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run it"})

    def todo(self, text: str, status: str) -> Call:
        item = {"content": text, "status": status, "priority": "high"}
        return Call("todowrite", {"todos": [item]})


class Kilo(OpenCode, drivers.Kilo):
    pass


class OpenClaw(Gated, drivers.OpenClaw):
    helper = "any"
    compaction = "command"
    session = ""

    def save(self, path: str, content: str | Json) -> None:
        assert isinstance(content, dict)
        content["agents"]["defaults"]["cwd"] = str(self.project)
        content["agents"]["defaults"]["compaction"] = {"keepRecentTokens": 1}
        super().save(path, content)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.gateway():
            yield

    def talk(self, prompt: str, resume: bool = False) -> str:
        """The command returns at the first answer, and the gate's rounds follow in the gateway."""
        self.session = self.session if resume else f"agent:main:{uuid.uuid4().hex}"
        log = self.model.log / "gateway.txt"
        before = len(log.read_text())
        self.run(
            "openclaw", "agent", "--session-key", self.session, "--message", prompt
        )
        assert self.model.finished[COORDINATOR].wait(SECONDS / 4), log.read_text()
        # A round too many would begin within this time.
        time.sleep(10)
        return log.read_text()[before:]

    def load_evolve(self, request: Request) -> Call:
        path = re.search(rf"[^\s<>]*/{EVOLVE}/SKILL\.md", request.text)
        assert path, "the skill was not offered"
        return self.read(Path(path[0]))

    def compact(self) -> None:
        self.run("openclaw", "sessions", "compact", self.session)

    def read(self, path: Path) -> Call:
        return Call("read", {"path": str(path)})

    def shell(self, command: str) -> Call:
        return Call("exec", {"command": command})

    def todo(self, text: str, status: str) -> Call:
        plan = {"plan": [{"step": text, "status": status}]}
        return Call("tool_call", {"id": "progress_card", "args": plan})

    def hand_over(self, agent: str, task: str) -> Call:
        arguments = {"task": f"agent: {agent}\n{task}", "context": "isolated"}
        return Call("tool_call", {"id": "sessions_spawn", "args": arguments})


GATED: dict[str, type[Gated]] = {
    driver.__name__: driver
    for driver in [Codex, CodexWithScripts, Claude, Gemini, OpenCode, Kilo, OpenClaw]
}
