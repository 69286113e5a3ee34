"""Models, the shell, the guard and the hooks."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from hosts_model import Model
from hosts_wire import Call, Json, Reply, Request, text_of
from limits_support import KIB, MIB, Row, Trial

Attempt = Callable[[Trial, int], str]
INVALID = "INVALID_ARGUMENT"


class Scripted(Model):
    """The `main` model of a trial. It gives these replies, and then says that it is done."""

    def __init__(self, trial: Trial, *replies: Reply, **keys: object) -> None:
        super().__init__(trial.folder)
        self.replies = list(replies)
        # The last message of each request.
        self.told: list[str] = []
        main = {"baseUrl": self.url, "model": "m", "contextTokens": 10_000_000, **keys}
        trial.configure({"models": {"main": main}})

    def answer(self, request: Request) -> Reply:
        self.told.append(text_of(request.body["messages"][-1]))
        return self.replies.pop(0) if self.replies else "All is done."


def turn(trial: Trial) -> str:
    return trial.run("shell", "--allow", "edit", "--json", "-p", "Go")


def key_file(trial: Trial, size: int) -> str:
    Scripted(trial, keyFile=trial.write("../key", "the-key".ljust(size)))
    return turn(trial)


def endless_key(trial: Trial, _: int) -> str:
    Scripted(trial, keyFile="/dev/zero")
    return turn(trial)


def reply(trial: Trial, size: int) -> str:
    Scripted(trial, "word " * (size // 5))
    return turn(trial)


def replies(trial: Trial, size: int) -> str:
    searches = ([Call("glob", {"pattern": f"{n}"})] for n in range(size - 1))
    Scripted(trial, *searches)
    return turn(trial)


def calls(trial: Trial, size: int) -> str:
    reads = [Call("read", {"path": "a.py", "limit": n + 1}) for n in range(size)]
    model = Scripted(trial, reads)
    turn(trial)
    return model.told[1]


def prompt(trial: Trial, size: int) -> str:
    Scripted(trial)
    return trial.run("shell", "-p", "-", stdin=trial.write("../prompt", "x" * size))


def skill(trial: Trial, size: int) -> str:
    Scripted(trial)
    trial.write(".agents/skills/long/SKILL.md", "Does much.".ljust(size, "\n"))
    return trial.run("shell", "-p", "/skills")


def tool(name: str, arguments: Callable[[int], Json]) -> Attempt:
    def attempt(trial: Trial, size: int) -> str:
        model = Scripted(trial, [Call(name, arguments(size))])
        turn(trial)
        return model.told[1]

    return attempt


def read_file(trial: Trial, size: int) -> str:
    trial.write("long.txt", "first\n".ljust(size))
    return tool("read", lambda _: {"path": "long.txt", "limit": 1})(trial, size)


def fetch(trial: Trial, page: bytes, redirects: int = 0) -> str:
    """From a loopback site, on which `/N` is N redirects away from the page."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            left = int(self.path[1:])
            self.send_response(302 if left else 200)
            self.send_header("Location", f"/{left - 1}")
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(b"" if left else page)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        model = Scripted(trial, [Call("fetch", {"url": f"http://{host}/{redirects}"})])
        try:
            trial.run("shell", "--allow", f"fetch:{host}", "--json", "-p", "Go")
        finally:
            site.shutdown()
    return model.told[1]


def patch(size: int) -> Json:
    files = (f"--- /dev/null\n+++ b/f{n}\n@@ -0,0 +1 @@\n+a\n" for n in range(size))
    return {"diff": "".join(files)}


def guard(command: Callable[[int], str]) -> Attempt:
    return lambda trial, size: trial.rpc(
        "guard.check", tool={"type": "SHELL", "command": command(size)}
    )


def hook_event(trial: Trial, size: int) -> str:
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Write"}
    written = {"file_path": ".git/config", "content": "@"}
    text = json.dumps({**event, "cwd": str(trial.root), "tool_input": written})
    file = trial.write("../event", text.replace("@", "x" * (size - len(text) + 1)))
    return trial.run("hook", "gate", "--host", "claude", stdin=file)


def dataset(trial: Trial, size: int) -> str:
    Scripted(trial)
    trial.write("../cases/one/expected.json", '{"findings": []}'.ljust(size))
    return trial.run("eval", "../cases", "--with", "main")


ROWS = [
    Row("Key file", 64 * KIB, key_file, "All is done", "than 64 KiB"),
    Row("Key file with no end", 0, endless_key, "than 64 KiB", is_refused=True),
    Row(
        "Model's reply of one line, past",
        16 * MIB,
        reply,
        "than 16 MiB",
        is_refused=True,
    ),
    Row(
        "Replies in a turn",
        200,
        replies,
        "All is done",
        '"FAILED"',
        slow_because="every reply within the limit is served first",
    ),
    Row("Tool calls in a reply", 32, calls, "a = 2", "32"),
    Row("Prompt", MIB, prompt, "All is done", "REQUEST_TOO_LARGE"),
    Row("Skill", MIB, skill, "Does much", "than 1 MiB"),
    Row("File for the shell's `read`", 8 * MIB, read_file, "first", "than 8 MiB"),
    Row(
        "Glob",
        1000,
        tool("glob", lambda size: {"pattern": "a.py".ljust(size, "*")}),
        "a.py",
        "1000 characters",
    ),
    Row("Files in a patch", 200, tool("patch", patch), "f199", INVALID),
    Row(
        "Fetched page",
        4 * MIB,
        lambda trial, size: fetch(trial, b"first\n".ljust(size)),
        "first",
        "than 4 MiB",
    ),
    Row(
        "Redirects of a fetch",
        5,
        lambda trial, size: fetch(trial, b"arrived", size),
        "arrived",
        "than 5 times",
    ),
    Row(
        "Guarded command",
        256 * KIB,
        guard(lambda size: "true ".ljust(size, "#")),
        "ALLOW",
        "ASK",
    ),
    Row("Guarded paths", 2000, guard(lambda size: "cat" + " a" * size), "ALLOW", "ASK"),
    Row(
        "Levels of a guarded command",
        100,
        # The script, the command and `true` are three of them.
        guard(lambda size: "nice " * (size - 3) + "true"),
        "ALLOW",
        "100 levels",
    ),
    Row(
        "Levels of a guarded command, far past",
        100_000,
        guard(lambda size: "(" * size + "true" + ")" * size),
        "ASK",
        is_refused=True,
    ),
    Row("Hook's event", 256 * MIB, hook_event, "permissionDecision", "than 256 MiB"),
    Row(
        "Waiver's reason",
        1000,
        lambda trial, size: trial.rpc(
            "gate.waive", kind="review-accepted", reason="é" * size
        ),
        '"result"',
        INVALID,
    ),
    Row(
        "Entry of the memory",
        1000,
        lambda trial, size: trial.run("memory", "add", "é" * size, "--json"),
        "ééé",
        INVALID,
    ),
    Row("File of `eval`", 64 * MIB, dataset, "no folder `base`", "than 64 MiB"),
]
