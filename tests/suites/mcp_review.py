"""Drives `agent-review mcp` with the official SDK. Run it through `tests/outside mcp`."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

Json = dict[str, Any]

TOOLS = {
    "prepare_review",
    "get_review_context",
    "submit_findings",
    "run_evidence",
    "get_review_status",
    "finalize_review",
    "get_review_report",
}
TOOL_LIST_BYTES = 8_000
REPLY_BYTES = 10_000

CONFIG = """\
version: 1
evidence:
  commands:
    - id: total
      argv: [sh, test.sh]
      onReview: true
"""
TEST = """\
. ./total.sh
found=$(total 2 3)
[ "$found" = 5 ] || { echo "expected 5, found $found" >&2; exit 1; }
"""
CORRECT = "total() {\n    echo $(($1 + $2))\n}\n"
FAULTY = CORRECT.replace("+", "-")
# Long enough that a context takes several pages.
PRICES = [f"item {number} costs {number * 7} cents" for number in range(600)]

FINDING: Json = {
    "findingId": "subtracts",
    "severity": "HIGH",
    "title": "The total subtracts",
    "description": "The second amount is taken away instead of added.",
    "location": {"path": "total.sh", "line": 2},
    "quote": "echo $(($1 - $2))",
}


class Tools:
    """Calls tools, and checks what must hold of every reply."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.succeeded: set[str] = set()

    async def call(self, name: str, **arguments: Any) -> Json:
        reply = await self._reply(name, arguments, is_error=False)
        self.succeeded.add(name)
        return reply

    async def refusal(self, name: str, code: str, **arguments: Any) -> Json:
        error = (await self._reply(name, arguments, is_error=True))["error"]
        assert error["code"] == code and error["hint"], error
        return error

    async def _reply(self, name: str, arguments: Json, *, is_error: bool) -> Json:
        result = await self.client.call_tool(name, arguments)
        assert result.is_error == is_error, result
        [content] = result.content
        assert json.loads(content.text) == result.structured_content, result
        assert len(content.text.encode()) < REPLY_BYTES, name
        return result.structured_content


def make_repository(root: Path) -> None:
    (root / ".agent-review").mkdir(parents=True)
    (root / ".agent-review/config.yaml").write_text(CONFIG)
    (root / "test.sh").write_text(TEST)
    (root / "total.sh").write_text(CORRECT)
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Base"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    (root / "total.sh").write_text(FAULTY)
    (root / "prices.txt").write_text("\n".join(PRICES) + "\n")


def connect(root: Path, mode: str, *flags: str) -> Client:
    # Like a coding host, the SDK passes on only a few variables by itself.
    env = {"AGENT_REVIEW_HOME": os.environ["AGENT_REVIEW_HOME"]}
    server = StdioServerParameters(
        command="agent-review", args=["mcp", *flags], env=env, cwd=root
    )
    return Client(server, mode=mode, read_timeout_seconds=50)


async def check_tool_list(client: Client) -> None:
    listed = await client.list_tools()
    assert {tool.name for tool in listed.tools} == TOOLS, listed
    size = len(listed.model_dump_json(by_alias=True, exclude_none=True).encode())
    assert size < TOOL_LIST_BYTES, size


async def prepare(tools: Tools) -> Json:
    prepared = await tools.call(
        "prepare_review",
        requirement="List the prices",
        acceptanceCriteria=["Totals still add up"],
    )
    files = {file["path"]: file["status"] for file in prepared["files"]}
    assert files == {"prices.txt": "ADDED", "total.sh": "MODIFIED"}, prepared
    assert [command["id"] for command in prepared["commands"]] == ["total"], prepared
    return prepared


async def read_context(tools: Tools, review: str, role: str) -> None:
    pages = [await tools.call("get_review_context", reviewId=review, role=role)]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(
            await tools.call(
                "get_review_context", reviewId=review, role=role, cursor=cursor
            )
        )
    assert len(pages) == pages[0]["pages"] > 1, pages[0]
    text = "\n".join(part["text"] for page in pages for part in page["sections"])
    for line in ["Totals still add up", FINDING["quote"], *PRICES]:
        assert line in text, f"{role} was not served: {line}"


async def read_and_search(tools: Tools, review: str) -> None:
    for side, line in (("candidate", "$1 - $2"), ("base", "$1 + $2")):
        file = await tools.call(
            "get_review_context", reviewId=review, path="total.sh", side=side
        )
        assert line in file["text"], file
    found = await tools.call("get_review_context", reviewId=review, search="total 2 3")
    assert [(m["path"], m["line"]) for m in found["matches"]] == [("test.sh", 2)], found


async def submit_every_role(tools: Tools, prepared: Json) -> None:
    snapshot = {key: prepared[key] for key in ("reviewId", "snapshotHash")}
    for role in prepared["roles"]:
        await read_context(tools, prepared["reviewId"], role)
        await tools.call("submit_findings", **snapshot, role=role, findings=[])

    error = await tools.refusal(
        "submit_findings",
        "INVALID_SUBMISSION",
        **snapshot,
        role="correctness",
        findings=[FINDING | {"quote": "not in the file"}],
    )
    assert [fault["at"] for fault in error["faults"]] == ["findings[0].quote"], error

    submitted = await tools.call(
        "submit_findings",
        **snapshot,
        role="correctness",
        findings=[FINDING],
        criteria=[{"id": "AC1", "verdict": "NOT_MET", "reason": "See subtracts."}],
    )
    assert statuses(submitted) == {"subtracts": "UNVERIFIED"}, submitted


async def support_finding(tools: Tools, review: str) -> None:
    await tools.refusal(
        "run_evidence", "UNKNOWN_COMMAND", reviewId=review, commandId="totals"
    )
    evidence = await tools.call(
        "run_evidence", reviewId=review, commandId="total", finding="subtracts"
    )
    assert (evidence["result"], evidence["exitCode"]) == ("FAIL", 1), evidence
    assert "expected 5, found -1" in evidence["stderr"], evidence
    assert evidence["comparison"] == "INTRODUCED", evidence

    status = await tools.call("get_review_status", reviewId=review)
    assert statuses(status) == {"subtracts": "SUPPORTED"}, status
    assert status["drift"]["paths"] == ["total.sh"], status
    assert status["drift"]["staleFindings"] == ["subtracts"], status


async def check_role_isolation(tools: Tools, review: str) -> None:
    status = await tools.call("get_review_status", reviewId=review)
    assert status["findings"] == status["evidence"] == [], status
    await tools.refusal("finalize_review", "NOT_PERMITTED", reviewId=review)


async def finalize(tools: Tools, review: str) -> None:
    report = await tools.call("finalize_review", reviewId=review)
    assert report["finalized"] and report["outcome"] == "ISSUES_FOUND", report
    assert report["coverage"]["complete"], report
    assert statuses(report) == {"subtracts": "SUPPORTED"}, report
    assert await tools.call("get_review_report", reviewId=review) == report

    document = await tools.call("get_review_report", reviewId=review, format="markdown")
    assert "| HIGH | SUPPORTED | correctness |" in document["text"], document


def statuses(reply: Json) -> dict[str, str]:
    return {finding["findingId"]: finding["status"] for finding in reply["findings"]}


async def review_change(root: Path, mode: str) -> None:
    make_repository(root)
    async with connect(root, mode) as client:
        await check_tool_list(client)
        tools = Tools(client)
        prepared = await prepare(tools)
        review = prepared["reviewId"]
        # With the fault repaired on disk, only the snapshot can still show it.
        (root / "total.sh").write_text(CORRECT)

        await read_and_search(tools, review)
        await submit_every_role(tools, prepared)
        await support_finding(tools, review)
        async with connect(root, mode, "--role", "security") as bound:
            await check_role_isolation(Tools(bound), review)
        await finalize(tools, review)

        assert tools.succeeded == TOOLS, tools.succeeded
        print(f"ok: seven tools over protocol {client.protocol_version} ({mode})")


if __name__ == "__main__":
    if not __debug__:
        sys.exit("error: assertions are off; unset PYTHONOPTIMIZE")
    # The SDK's default negotiation, and the `initialize` handshake of older hosts.
    for connect_mode in ("auto", "legacy"):
        asyncio.run(review_change(Path(sys.argv[1], connect_mode), connect_mode))
