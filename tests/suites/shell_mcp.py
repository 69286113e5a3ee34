"""The shell, with a scripted model, calls outside MCP servers over stdio and streamable HTTP."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hosts_model import Model
from hosts_wire import Call, Json, Reply, Request, text_of

SCRATCH, EVERYTHING = Path(sys.argv[1]), sys.argv[2]
SDK_SERVER = str(Path(__file__).with_name("shell_mcp_server.py").resolve())
# The server has no setting for its address, and would listen on all of them.
LOOPBACK = (
    "data:text/javascript,import {Server} from 'net'; const {listen} = Server.prototype;"
    "Server.prototype.listen = function (port, done) { return listen.call(this, port, '127.0.0.1', done) }"
)
Step = tuple[str, Json, str]
EVERYTHING_STEPS: list[Step] = [
    ("echo", {"message": "héllo"}, "héllo"),
    ("get-sum", {"a": 2, "b": 40}, "42"),
    ("get-sum", {"a": "two"}, "nvalid"),
    ("get-structured-content", {"location": "Chicago"}, "temperature"),
    ("get-tiny-image", {}, "[image/png is left out"),
    ("get-resource-links", {"count": 1}, "[resource: "),
    ("trigger-long-running-operation", {"duration": 60}, "did not answer within 10 s"),
    ("echo", {"message": "still there"}, "still there"),
]
SDK_STEPS: list[Step] = [("add", {"a": 2, "b": 40}, "42")]


class Scripted(Model):
    def __init__(self) -> None:
        super().__init__(SCRATCH)
        self.steps: list[Step] = []
        self.told: list[str] = []
        self.before_call: Callable[[], object] = lambda: None

    def answer(self, request: Request) -> Reply:
        self.told.append(text_of(request.body["messages"][-1]))
        if len(self.told) > len(self.steps):
            return "Done."
        self.before_call()
        tool, arguments, _ = self.steps[len(self.told) - 1]
        return [Call(f"mcp__s__{tool}", arguments)]


def turn(title: str, server: Json, steps: list[Step], notice: str = "") -> list[str]:
    """Gives what the model was told of each step."""
    model.steps, model.told = steps, []
    config = {
        "models": {"main": {"baseUrl": model.url, "model": "m", "keyEnv": "MY_KEY"}},
        "shell": {"mcpServers": {"s": server | {"timeoutSeconds": 10}}},
    }
    (home / "config.yaml").write_text(json.dumps(config))
    ended = subprocess.run(
        ["agent-review", "shell", "--json", "-p", "go", "--allow", "mcp"],
        cwd=SCRATCH / "repo",
        env=os.environ | {"MY_KEY": "the-models-key", "TOKEN": "the-token"},
        capture_output=True,
        check=True,
    )
    events = json.loads(ended.stdout)["events"]
    notices = "\n".join(it["text"] for it in events if it["type"] == "NOTICE")
    assert notice in notices and bool(notice) == bool(notices), notices
    assert b"(STDIO)" not in ended.stderr, "the server reached the terminal"
    for (tool, _, expected), told in zip(steps, model.told[1:], strict=True):
        assert expected in told, (tool, told)
    print(f"ok: {title}", notices)
    return model.told[1:]


def end(server: subprocess.Popen[bytes]) -> None:
    server.kill()
    server.wait()


@contextmanager
def serving(*argv: str) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with (SCRATCH / "server.log").open("w") as log:
        server = subprocess.Popen(argv, env=variables, stdout=log, stderr=log)
    try:
        while True:
            assert server.poll() is None, (SCRATCH / "server.log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/mcp", server
    finally:
        end(server)


model, home = Scripted(), Path(os.environ["AGENT_REVIEW_HOME"])
home.mkdir(mode=0o700, exist_ok=True)
subprocess.run(["git", "init", "--quiet", SCRATCH / "repo"], check=True)

steps = [*EVERYTHING_STEPS, ("get-env", {}, "the-token")]
told = turn("everything, stdio", {"command": EVERYTHING, "args": ["stdio"]}, steps)
assert "the-models-key" not in told[-1]
turn("Python SDK, stdio", {"command": sys.executable, "args": [SDK_SERVER]}, SDK_STEPS)

with serving(sys.executable, SDK_SERVER, "http") as (url, _):
    headers = {"Authorization": "Bearer ${TOKEN}"}
    turn("Python SDK, HTTP", {"url": url, "headers": headers}, SDK_STEPS)
    turn("a missing token", {"url": url}, [], "it wants a login")

with serving("node", "--import", LOOPBACK, EVERYTHING, "streamableHttp") as (url, node):
    turn("everything, HTTP", {"url": url}, EVERYTHING_STEPS)
    turn("a wrong path", {"url": f"{url}/wrong"}, [], "404")
    model.before_call = lambda: end(node)
    steps = [("echo", {"message": "hello"}, "has stopped")]
    turn("a server that goes", {"url": url}, steps, "has stopped")
    turn("a server that has gone", {"url": url}, [], "refused")
