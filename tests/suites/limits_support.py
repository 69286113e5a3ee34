"""A repository and a daemon for one try, with every process of the product capped and measured."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import mkdtemp

KIB, MIB = 1 << 10, 1 << 20
# The address space is no measure, since an allocator reserves far more than it uses.
MEMORY = 2048 * MIB
# For a build without optimisation, on a busy machine.
SECONDS = int(os.environ.get("SECONDS_PER_CALL", "300"))
# A refusal that takes as long as the work protects nothing.
REFUSAL_SECONDS = max(1, SECONDS // 15)
TIMED_OUT = 124
CONFIG = ".agent-review/config.yaml"


class Overrun(Exception):
    """The product ran out of time or memory, or died."""


class Trial:
    """`a.py` is committed, and then edited."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.root, self.state = folder, folder / "repo", folder / "state"
        self.env = {k: v for k, v in os.environ.items() if re.match("PATH$|GIT_", k)}
        self.env |= {"HOME": str(folder), "AGENT_REVIEW_HOME": str(self.state)}
        self.seconds, self.cpu, self.client_kib = 0.0, 0.0, 0
        self.seconds_per_call = SECONDS
        self.write("a.py", "a = 1\n")
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit({})
        self.write("a.py", "a = 2\n")
        started = json.loads(self.run("daemon", "start", "--json"))
        self.pid: int = started["pid"]
        self.socket: str = started["socket"]
        self.seconds, self.cpu = 0.0, -self.daemon_usage()[0]

    def write(self, path: str | Path, text: str) -> str:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return str(file)

    def sparse(self, path: str, size: int) -> str:
        file = self.write(path, "")
        os.truncate(file, size)
        return file

    def configure(self, config: object) -> None:
        self.write(self.state / "config.yaml", json.dumps(config))

    def git(self, *arguments: str, stdin: str = "") -> str:
        argv = ["git", *arguments]
        return subprocess.check_output(argv, cwd=self.root, input=stdin, text=True)

    def commit(self, files: dict[str, str]) -> None:
        self.git("add", *[self.write(*file) for file in files.items()] or ["."])
        self.git("commit", "--quiet", "--message=Base")

    def run(self, *arguments: str, stdin: str = os.devnull) -> str:
        """Both streams of the client. A daemon that it starts inherits its cap."""
        usage, started = self.folder / "usage", time.monotonic()
        argv = ["/usr/bin/time", "--quiet", "--format=%M %U %S", f"--output={usage}"]
        argv += ["timeout", str(self.seconds_per_call)]
        argv += ["prlimit", f"--data={MEMORY}", "agent-review"]
        with open(stdin, "rb") as source:
            ended = subprocess.run(
                [*argv, *arguments],
                cwd=self.root,
                env=self.env,
                stdin=source,
                capture_output=True,
                check=False,
            )
        self.seconds += time.monotonic() - started
        kib, user, system = usage.read_text().split()
        self.client_kib = max(self.client_kib, int(kib))
        self.cpu += float(user) + float(system)
        said = (ended.stderr + ended.stdout).decode(errors="replace")
        if ended.returncode == TIMED_OUT:
            raise Overrun(f"`{arguments[0]}` took over {self.seconds_per_call} s")
        if ended.returncode > 3:
            raise Overrun(f"`{arguments[0]}` ended with {ended.returncode}: {said}")
        self.require_daemon()
        return said

    def connect(self) -> socket.socket:
        stream = socket.socket(socket.AF_UNIX)
        stream.connect(self.socket)
        stream.settimeout(self.seconds_per_call)
        return stream

    def post(self, body: str) -> str:
        connection, started = HTTPConnection("localhost"), time.monotonic()
        try:
            connection.sock = self.connect()
            connection.request("POST", "/rpc", body.encode())
            return connection.getresponse().read().decode()
        except (OSError, HTTPException) as error:
            raise Overrun(f"no reply: {error!r}") from error
        finally:
            self.seconds += time.monotonic() - started
            connection.close()

    def request(self, method: str, **params: object) -> str:
        params |= {"repository": str(self.root), "env": self.env}
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return json.dumps(call)

    def rpc(self, method: str, **params: object) -> str:
        return self.post(self.request(method, **params))

    def require_daemon(self) -> None:
        """A client starts a new one without a word, which would hide a crash."""
        if hasattr(self, "pid") and not self.daemon_usage()[1]:
            raise Overrun(f"the daemon died: {(self.state / 'daemon.log').read_text()}")

    def daemon_usage(self) -> tuple[float, int]:
        """Its seconds of CPU, with its children's, and its peak in KiB. A dead one has no peak."""
        try:
            fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")")[-1].split()
            status = Path(f"/proc/{self.pid}/status").read_text()
        except OSError:
            return 0, 0
        peak = sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"), peak

    def cost(self) -> str:
        cpu, kib = self.daemon_usage()
        memory = f"{self.client_kib // KIB} | {kib // KIB}"
        return f"{self.seconds:.1f} | {self.cpu + cpu:.1f} | {memory}"


@contextmanager
def trial() -> Iterator[Trial]:
    made = Trial(Path(mkdtemp(dir=os.environ["SCRATCH"])))
    try:
        yield made
    finally:
        # One that overran would finish its work before it stopped.
        if made.daemon_usage()[1]:
            os.kill(made.pid, signal.SIGKILL)
        stop = ["agent-review", "daemon", "stop"]
        subprocess.run(stop, env=made.env, capture_output=True, check=False)
        shutil.rmtree(made.folder, ignore_errors=True)


@dataclass(frozen=True)
class Row:
    name: str
    value: int
    # Makes an input of a size, and gives what the product says to it.
    attempt: Callable[[Trial, int], str]
    # What it says at the value.
    within: str
    # A pattern for what it says only at one more. A costly shape that no limit refuses has none.
    past: str = ""
    # The value itself lies past the limit, and `within` is the refusal.
    is_refused: bool = False
    # Why the refusal needs the work, and so may take as long.
    slow_because: str = ""

    def seconds_per_call(self, is_past: bool) -> int:
        is_quick = (is_past or self.is_refused) and not self.slow_because
        return REFUSAL_SECONDS if is_quick else SECONDS
