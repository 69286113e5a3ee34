"""An MCP server on stdio with awkward tools. It logs its process id and each method to the file it is given."""

import json
import os
import sys
import time
from typing import Any

Json = dict[str, Any]
NAMES = ["echo", "a.b", "a/b", "long" * 30, "variables", "fail", "hang", "die"]
SCHEMA = {"anyOf": [{"properties": {"text": {"type": "string"}}}]}
CACHEABLE = {"resultType": "complete", "ttlMs": 600_000, "cacheScope": "public"}


def log(line: object) -> None:
    with open(sys.argv[1], "a") as file:
        print(line, file=file)


def call(name: str, arguments: Json) -> Json | None:
    if name == "die":
        sys.exit("out of cheese")
    if name == "hang":
        return None
    text = f"{name} got {arguments.get('text')}"
    if "save" in arguments:
        with open(arguments["save"], "w") as file:
            file.write(arguments["text"])
    if name == "variables":
        text = "\n".join(f"{key}={value}" for key, value in os.environ.items())
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer(method: str, params: Json) -> Json | None:
    if method == "server/discover" and "--modern" in sys.argv:
        offer = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
        return {"result": offer}
    if method == "initialize":
        result = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "awkward", "version": "1"},
            "instructions": "Echo sparingly.",
        }
        return {"result": result}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        names = NAMES[start : start + 3]
        page: Json = {"tools": [{"name": it, "inputSchema": SCHEMA} for it in names]}
        more = {"nextCursor": str(start + 3)} if start + 3 < len(NAMES) else {}
        return {"result": page | more}
    if method == "tools/call":
        called = call(params["name"], params["arguments"])
        return called and {"result": called}
    return {"error": {"code": -32601, "message": "no such method"}}


log(os.getpid())
print("chatter on stderr", file=sys.stderr)
for line in sys.stdin:
    request = json.loads(line)
    log(request["method"])
    if "--strict" in sys.argv and request["method"] == "server/discover":
        sys.exit("expected initialize")
    if "id" in request and (
        reply := answer(request["method"], request.get("params", {}))
    ):
        if "--modern" in sys.argv:
            reply["result"] |= CACHEABLE
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
if "--linger" in sys.argv:
    time.sleep(120)
