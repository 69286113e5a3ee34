"""A small client of the Language Server Protocol: outlines and incoming calls."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from accuracy_servers import Launch
from accuracy_support import Function, Uses

FUNCTION_KINDS, VALUE_KINDS = {6, 9, 12}, {7, 13, 14}
LANGUAGE_IDS = {
    ".go": "go",
    ".rs": "rust",
    ".js": "javascript",
    ".mjs": "javascript",
    ".jsx": "javascriptreact",
    ".tsx": "typescriptreact",
}
CAPABILITIES = {
    "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "callHierarchy": {},
    },
    "experimental": {"serverStatusNotification": True},
}
# TypeScript reports `const name = () => ...` as a value.
HOLDS_FUNCTION = re.compile(
    r"[\w#$]+\s*(:([^=;]|=>)+?)?=\s*(async\s*)?"
    r"(function\b|\w+\s*=>|(<[^;]*?>)?\(([^()]|\([^()]*\))*\)\s*(:[^;]+?)?=>)"
)
ARGUMENTS = re.compile(r"(\?\.|!|(::)?<[^;]*?>|\[[\w\s,.*]*\])?\s*[(`]")


class Server:
    def __init__(self, launch: Launch, root: Path) -> None:
        self.root, self.requests = root, 0
        self.opened: set[str] = set()
        self.process = subprocess.Popen(
            launch.argv,
            cwd=root,
            env=os.environ | launch.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.request(
            "initialize",
            processId=os.getpid(),
            rootUri=root.as_uri(),
            capabilities=CAPABILITIES,
            initializationOptions=launch.options,
        )
        self.send(method="initialized", params={})
        while launch.announces_readiness:
            if self.receive().get("params", {}).get("quiescent"):
                break

    def close(self) -> None:
        self.request("shutdown")
        self.send(method="exit")
        self.process.communicate(timeout=60)

    def send(self, **message: object) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        length = 0
        while header := self.process.stdout.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.split(b":")[1])
        if not length:
            raise SystemExit(f"error: the language server ended: {self.process.args!r}")
        message = json.loads(self.process.stdout.read(length))
        if "method" in message and "id" in message:
            self.send(id=message["id"], result=None)
        return message

    def request(self, method: str, **params: object) -> Any:
        for _ in range(20):
            self.requests += 1
            self.send(id=self.requests, method=method, params=params or None)
            while "method" in (reply := self.receive()):
                pass
            if "error" not in reply:
                return reply.get("result")
            # These two codes ask for the request to be made again.
            if reply["error"]["code"] not in (-32801, -32802):
                break
        raise LookupError(f"{method}: {reply['error']['message']}")

    def open(self, path: str) -> dict[str, str]:
        file = self.root / path
        document = {"uri": file.as_uri()}
        if path not in self.opened:
            self.opened.add(path)
            language = LANGUAGE_IDS.get(file.suffix, "typescript")
            text = file.read_text(errors="replace")
            whole = document | {"languageId": language, "version": 1, "text": text}
            self.send(method="textDocument/didOpen", params={"textDocument": whole})
        return document

    def lines(self, path: str) -> list[str]:
        return (self.root / path).read_text(errors="replace").split("\n")

    def outline(self, path: str) -> list[Function]:
        document = self.open(path)
        symbols = self.request("textDocument/documentSymbol", textDocument=document)
        found = functions(symbols or [], path, self.lines(path), "")
        return sorted(found, key=lambda each: each.line)

    def uses(self, function: Function) -> Uses | None:
        """None where the server cannot tell, as in code that this platform leaves out."""
        try:
            items = self.request(
                "textDocument/prepareCallHierarchy",
                textDocument=self.open(function.path),
                position={"line": function.line - 1, "character": function.column},
            )
        except LookupError:
            return None
        if not items:
            return None
        found = Uses([], [])
        header = self.lines(function.path)[function.line - 1][: function.column]
        is_property = bool(re.search(r"\b[gs]et\s+$", header))
        for call in self.request("callHierarchy/incomingCalls", item=items[0]) or []:
            file = Path(unquote(urlparse(call["from"]["uri"]).path))
            if not file.is_relative_to(self.root):
                continue
            path = str(file.relative_to(self.root))
            lines = self.lines(path)
            for span in call["fromRanges"]:
                line, column = span["end"]["line"], span["end"]["character"]
                # Servers also report a function that is passed as a value.
                after = "\n".join(lines[line : line + 5])[column:]
                is_element = f"<{function.short}" in lines[line]
                called = is_property or is_element or ARGUMENTS.match(after)
                (found.calls if called else found.mentions).append((path, line + 1))
        return found


def functions(
    symbols: list[Any], path: str, lines: list[str], scope: str
) -> Iterator[Function]:
    for symbol in symbols:
        name = re.sub(r"^\([gs]et\) ", "", symbol["name"])
        start, end = symbol["range"]["start"], symbol["range"]["end"]
        at = symbol["selectionRange"]["start"]
        line, column = at["line"], at["character"]
        short = name.rsplit(".", 1)[-1]
        # For some symbols the selection is the whole declaration.
        spelled = re.compile(rf"(?<![\w$]){re.escape(short)}(?![\w$])")
        written = spelled.search(lines[line], column)
        if written and re.fullmatch(r"[\w#$]+", short):
            column = written.start()
            text = "\n".join(lines[line : end["line"] + 1])[column:]
            is_value = symbol["kind"] in VALUE_KINDS and HOLDS_FUNCTION.match(text)
            if is_value or symbol["kind"] in FUNCTION_KINDS:
                closed = lines[end["line"]][: end["character"]].endswith("}")
                place = (start["line"] + 1, line + 1, column, end["line"] + 1)
                yield Function(path, scope + name, *place, bool(is_value) or closed)
        inner = symbol.get("children") or []
        yield from functions(inner, path, lines, f"{scope}{name}.")
