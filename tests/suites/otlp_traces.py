"""Traces a review and a turn of the shell, and checks what a collector would decode."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)
from opentelemetry.proto.trace.v1 import trace_pb2
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

Json = dict[str, Any]

# It stands in every place whose text must not be sent.
MARK = "zanzibar"
SOURCE = f"{MARK}.py"
LINE = f"limit = '{MARK} in the code'"
FINDING = {
    "findingId": f"{MARK}-id",
    "severity": "HIGH",
    "title": f"{MARK} title",
    "description": f"{MARK} description",
    "location": {"path": SOURCE, "line": 1},
    "quote": LINE,
}
AGENT_CALLS: list[tuple[str, Json]] = [
    ("run", {"command": f"cat {SOURCE}"}),
    ("read", {"path": f"missing-{MARK}"}),
    (f"{MARK}_tool", {}),
]

bodies: list[bytes] = []
keys_seen: set[str | None] = set()


@dataclass
class Span:
    raw: trace_pb2.Span
    name: str
    attributes: Json


def scripted_call(request: Json) -> tuple[str, Json] | None:
    text = json.dumps(request)
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    if "You are the coding agent" in text:
        calls = AGENT_CALLS
    elif "You verify findings" in text:
        calls = [("judge_finding", {"verdict": "VERIFIED", "reason": f"{MARK} reason"})]
    else:
        calls = [
            (
                "submit_findings",
                {"findings": [FINDING] if "You are the correctness" in text else []},
            )
        ]
    return calls[turn] if turn < len(calls) else None


class Server(BaseHTTPRequestHandler):
    """Both the collector and the models, of which `broken` refuses every request."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/v1/traces":
            assert self.headers["content-type"] == "application/x-protobuf"
            keys_seen.add(self.headers["x-collector-key"])
            bodies.append(body)
            self.answer(200, "application/x-protobuf", "")
        elif json.loads(body)["model"] == "broken":
            self.answer(
                401,
                "application/json",
                json.dumps({"error": {"message": f"{MARK} refusal"}}),
            )
        else:
            self.reply(scripted_call(json.loads(body)))

    def reply(self, call: tuple[str, Json] | None) -> None:
        delta: Json = {"content": f"{MARK} reply"}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            delta["tool_calls"] = [
                {"index": 0, "id": f"{MARK}-call", "function": function}
            ]
        events = [
            {
                "choices": [
                    {"delta": delta, "finish_reason": "tool_calls" if call else "stop"}
                ]
            },
            {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}},
        ]
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        self.answer(200, "text/event-stream", stream + "data: [DONE]\n\n")

    def answer(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def decoded() -> list[Span]:
    spans = []
    for body in bodies:
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            resource = {
                pair.key: pair.value.string_value for pair in group.resource.attributes
            }
            assert resource.keys() == {"service.name", "service.version"}, resource
            assert resource["service.name"] == "agent-review"
            for span in (span for scope in group.scope_spans for span in scope.spans):
                values = {
                    pair.key: pair.value.ListFields()[0][1] for pair in span.attributes
                }
                spans.append(Span(span, span.name, values))
    return spans


def trace_of(
    is_root: Callable[[Span], bool],
) -> tuple[Span, Callable[[Span], list[Span]]]:
    """Waits for a root span, which ends last. Gives it, and a way to each span's children in order."""
    deadline = time.monotonic() + 60
    while not (roots := [span for span in decoded() if is_root(span)]):
        assert time.monotonic() < deadline, (
            f"it is none of {[span.name for span in decoded()]}"
        )
        time.sleep(0.1)
    root = roots[0]
    assert not root.raw.parent_span_id
    spans = [span for span in decoded() if span.raw.trace_id == root.raw.trace_id]
    spans.sort(key=lambda span: span.raw.start_time_unix_nano)
    ids = {span.raw.span_id for span in spans}
    assert len(ids) == len(spans) and all(
        span.raw.parent_span_id in ids | {b""} for span in spans
    )
    return root, lambda parent: [
        span for span in spans if span.raw.parent_span_id == parent.raw.span_id
    ]


def set_up(scratch: Path, url: str) -> Path:
    repository, state = (
        scratch / f"{MARK}-repository",
        Path(os.environ["AGENT_REVIEW_HOME"]),
    )
    (repository / ".agent-review").mkdir(parents=True)
    check = {
        "id": "unit",
        "argv": ["sh", "-c", f"cat {SOURCE}; exit 3"],
        "onReview": True,
    }
    (repository / ".agent-review/config.yaml").write_text(
        json.dumps({"evidence": {"commands": [check]}})
    )
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", MARK]):
        subprocess.run(["git", *words], cwd=repository, check=True)
    (repository / SOURCE).write_text(LINE + "\n")

    os.environ["MODEL_KEY"] = f"{MARK}-model-key"
    model = {"baseUrl": url, "keyEnv": "MODEL_KEY", "price": {"input": 1, "output": 10}}
    models = {
        "main": {**model, "model": "m1"},
        "first": {**model, "model": "broken", "fallback": ["main"]},
    }
    state.mkdir(mode=0o700)
    (state / "headers").write_text(f"X-Collector-Key: {MARK}-collector-key\n")
    telemetry = {"endpoint": url, "headersFile": "headers"}
    (state / "config.yaml").write_text(
        json.dumps({"models": models, "telemetry": telemetry})
    )
    return repository


def agent_review(repository: Path, *words: str) -> Json:
    done = subprocess.run(
        ["agent-review", "--json", *words],
        cwd=repository,
        stdout=subprocess.PIPE,
        check=False,
    )
    assert done.returncode in (0, 1), done
    reply: Json = json.loads(done.stdout)
    return reply


def check_review(repository: Path) -> None:
    report = agent_review(
        repository, "review", "--with", "main", "--requirement", f"{MARK} requirement"
    )
    root, children = trace_of(lambda span: span.name == "review")
    assert root.attributes["agent_review.review.id"] == report["reviewId"]
    assert root.attributes["agent_review.review.outcome"] == "ISSUES_FOUND"
    steps = {span.name: span for span in children(root)}
    reviewers = {
        f"invoke_agent {role} reviewer"
        for role in ("correctness", "security", "architecture", "test")
    }
    assert steps.keys() == reviewers | {"invoke_agent verifier", "evidence unit"}, (
        steps.keys()
    )
    for step in steps.values():
        assert root.raw.start_time_unix_nano <= step.raw.start_time_unix_nano
        assert step.raw.end_time_unix_nano <= root.raw.end_time_unix_nano

    evidence = steps["evidence unit"].attributes
    assert (
        evidence["agent_review.evidence.result"],
        evidence["process.exit.code"],
    ) == ("FAIL", 3), evidence
    chat, tool, *_ = children(steps["invoke_agent correctness reviewer"])
    assert (chat.name, chat.raw.kind) == ("chat m1", trace_pb2.Span.SPAN_KIND_CLIENT)
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "m1",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 100,
        "agent_review.usage.cost": 0.002,
    }
    assert expected.items() <= chat.attributes.items(), chat.attributes
    assert (tool.name, tool.attributes["gen_ai.tool.name"]) == (
        "execute_tool submit_findings",
        "submit_findings",
    )


def check_shell(repository: Path) -> None:
    agent_review(
        repository, "shell", "--with", "first", "--allow", "run", "-p", f"{MARK} prompt"
    )
    root, children = trace_of(lambda span: span.name == "invoke_agent agent")
    steps = [(span.name, span.attributes.get("error.type")) for span in children(root)]
    answered = ("chat m1", None)
    assert steps == [
        ("chat broken", "FAILED"),
        answered,
        ("execute_tool run", None),
        answered,
        ("execute_tool read", steps[4][1] or "an error's code"),
        answered,
        ("execute_tool _OTHER", "INVALID_ARGUMENT"),
        answered,
    ], steps
    assert root.attributes["gen_ai.usage.input_tokens"] == 4000


def check_all_spans(scratch: Path) -> None:
    conventional = {
        value
        for name, value in vars(gen_ai_attributes).items()
        if name.startswith("GEN_AI_")
    }
    documented = Path("docs/telemetry.md").read_text()
    for span in decoded():
        assert (len(span.raw.trace_id), len(span.raw.span_id)) == (16, 8)
        assert 0 < span.raw.start_time_unix_nano <= span.raw.end_time_unix_nano
        assert (span.raw.status.code == trace_pb2.Status.STATUS_CODE_ERROR) == (
            "error.type" in span.attributes
        )
        for key in span.attributes:
            assert key in conventional or not key.startswith("gen_ai."), (
                f"{key} is not in the conventions"
            )
            assert f"`{key}`" in documented, f"{key} is not in the docs"
    sent = b"".join(bodies)
    assert MARK.encode() not in sent and bytes(scratch) not in sent
    assert keys_seen == {f"{MARK}-collector-key"}
    print(f"{len(decoded())} spans decoded, from {len(bodies)} requests")


def main() -> None:
    scratch, server = Path(sys.argv[1]), ThreadingHTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    repository = set_up(scratch, f"http://127.0.0.1:{server.server_port}")
    check_review(repository)
    check_shell(repository)
    check_all_spans(scratch)


if __name__ == "__main__":
    main()
