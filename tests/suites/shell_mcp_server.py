"""A server made with the official Python SDK: on stdio, or with `http` behind a token."""

import os
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


app = server.streamable_http_app()


async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
    token = dict(scope.get("headers", [])).get(b"authorization")
    is_known = scope["type"] != "http" or token == b"Bearer the-token"
    refusal = Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
    await (app if is_known else refusal)(scope, receive, send)


if "http" in sys.argv:
    uvicorn.run(guarded, host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    server.run()
