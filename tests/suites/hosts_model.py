"""A loopback model server, in which each conversation follows a script of its own."""

import json
import re
import threading
import traceback
from collections import defaultdict
from collections.abc import Generator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar

import hosts_wire
from hosts_wire import Reply, Request

COORDINATOR = "coordinator"
T = TypeVar("T")
# Yields the model's replies, and is sent the host's requests.
Script = Generator[Reply, Request, T]


class Model:
    def __init__(self, log: Path) -> None:
        self.log = log
        self.scripts: dict[str, Script[None]] = {}
        self.requests: dict[str, list[Request]] = defaultdict(list)
        self.finished: dict[str, threading.Event] = {}
        self.faults: list[str] = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = hosts_wire.parse(self.path, body)
                if request is None:
                    return self.send_error(404)
                reply = model.answer(request)
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in request.events(reply):
                    kind = isinstance(event, dict) and event.get("type")
                    data = event if isinstance(event, str) else json.dumps(event)
                    name = f"event: {kind}\n" if kind else ""
                    self.wfile.write(f"{name}data: {data}\n\n".encode())

            def log_message(self, *_: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def follow(self, scripts: Mapping[str, Script[None]]) -> None:
        """Each script begins with a bare `yield`, which waits for the first request."""
        self.scripts = dict(scripts)
        self.requests.clear()
        self.finished = {name: threading.Event() for name in scripts}
        for script in scripts.values():
            next(script)

    def speaker(self, request: Request) -> str:
        # Only a reviewer's definition says this, so a host that ignores it has no reviewer.
        reviewer = re.search(r"You are the (\w+) reviewer of a frozen", request.text)
        return reviewer[1] if reviewer else COORDINATOR

    def answer(self, request: Request) -> Reply:
        # Titles and summaries.
        if not request.tools():
            return "A review"
        name = self.speaker(request)
        self.requests[name].append(request)
        file = self.log / f"{name}-{len(self.requests[name]):02}.json"
        file.write_text(json.dumps(request.body, indent=1))
        try:
            return self.scripts[name].send(request)
        except StopIteration:
            pass
        except Exception:  # noqa: BLE001 - whatever a script trips over is the finding
            self.faults.append(f"{file.name}: {traceback.format_exc(limit=-2)}")
        self.finished[name].set()
        return "Done."
