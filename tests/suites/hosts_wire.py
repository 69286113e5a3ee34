"""The four model APIs that hosts speak, reduced to what a script needs."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    name: str
    # Text for a tool that takes no JSON.
    arguments: Json | str
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call{uuid.uuid4().hex[:20]}")


Reply = str | list[Call]


def text_of(value: object) -> str:
    """Every string in a value, so that JSON inside it is not escaped twice."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else ""


class Request:
    def __init__(self, body: Json) -> None:
        self.body = body
        self.text = text_of(body)
        # What the reply says that it cost. A script raises this to make a host compact.
        self.tokens = 1

    def tools(self) -> list[str]:
        raise NotImplementedError

    def result(self, call: Call) -> str:
        raise NotImplementedError

    def events(self, reply: Reply) -> Iterator[Json | str]:
        raise NotImplementedError


class Responses(Request):
    def tools(self) -> list[str]:
        lists = [self.body, *self.body["input"]]
        return [
            f"{tool['name']}__{inner['name']}" if inner else tool.get("name", "")
            for holder in lists
            for tool in holder.get("tools") or []
            for inner in tool.get("tools", [None])
        ]

    def result(self, call: Call) -> str:
        items = [item for item in self.body["input"] if item.get("call_id") == call.id]
        return text_of(items[-1].get("output"))

    def events(self, reply: Reply) -> Iterator[Json | str]:
        usage = {
            "input_tokens": self.tokens,
            "output_tokens": 1,
            "total_tokens": self.tokens + 1,
        }
        response = {"id": f"resp{uuid.uuid4().hex}", "usage": usage}
        yield {"type": "response.created", "response": response}
        if isinstance(reply, str):
            content = [{"type": "output_text", "text": reply}]
            items = [{"type": "message", "role": "assistant", "content": content}]
        else:
            items = [self._item(call) for call in reply]
        for item in items:
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response}

    @staticmethod
    def _item(call: Call) -> Json:
        item = {"call_id": call.id, "name": call.name, "namespace": call.namespace}
        if isinstance(call.arguments, str):
            return item | {"type": "custom_tool_call", "input": call.arguments}
        return item | {"type": "function_call", "arguments": json.dumps(call.arguments)}


class Messages(Request):
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    def result(self, call: Call) -> str:
        contents = [message["content"] for message in self.body["messages"]]
        blocks = [
            b for content in contents if isinstance(content, list) for b in content
        ]
        return text_of(
            [b["content"] for b in blocks if b.get("tool_use_id") == call.id]
        )

    def events(self, reply: Reply) -> Iterator[Json | str]:
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
        }
        rest = {"model": self.body["model"], "content": [], "usage": usage}
        yield {"type": "message_start", "message": message | rest}
        blocks: list[tuple[Json, Json]]
        if isinstance(reply, str):
            blocks = [
                ({"type": "text", "text": ""}, {"type": "text_delta", "text": reply})
            ]
        else:
            blocks = [
                (
                    {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
                    {
                        "type": "input_json_delta",
                        "partial_json": json.dumps(call.arguments),
                    },
                )
                for call in reply
            ]
        for index, (block, delta) in enumerate(blocks):
            yield {
                "type": "content_block_start",
                "index": index,
                "content_block": block,
            }
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "end_turn" if isinstance(reply, str) else "tool_use"
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": usage,
        }
        yield {"type": "message_stop"}


class GenerateContent(Request):
    def tools(self) -> list[str]:
        groups = self.body.get("tools", [])
        return [
            tool["name"] for g in groups for tool in g.get("functionDeclarations", [])
        ]

    def result(self, call: Call) -> str:
        parts = [part for content in self.body["contents"] for part in content["parts"]]
        answers = [part.get("functionResponse", {}) for part in parts]
        return text_of([a["response"] for a in answers if call.id in a.get("id", "")])

    def events(self, reply: Reply) -> Iterator[Json | str]:
        parts: list[Json] = (
            [{"text": reply}]
            if isinstance(reply, str)
            else [
                {"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}}
                for c in reply
            ]
        )
        content = {"role": "model", "parts": parts}
        yield {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1},
        }


class ChatCompletions(Request):
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    def result(self, call: Call) -> str:
        messages = self.body["messages"]
        return text_of(
            [m["content"] for m in messages if m.get("tool_call_id") == call.id]
        )

    def events(self, reply: Reply) -> Iterator[Json | str]:
        delta: Json = {"role": "assistant"}
        if isinstance(reply, str):
            delta["content"] = reply
        else:
            delta["tool_calls"] = [
                {
                    "index": index,
                    "id": call.id,
                    "type": "function",
                    "function": {
                        "name": call.name,
                        "arguments": json.dumps(call.arguments),
                    },
                }
                for index, call in enumerate(reply)
            ]
        reason = "stop" if isinstance(reply, str) else "tool_calls"
        yield {"id": "chat", "choices": [{"index": 0, "delta": delta}]}
        yield {
            "id": "chat",
            "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
            "usage": {"prompt_tokens": self.tokens, "completion_tokens": 1},
        }
        yield "[DONE]"


def parse(path: str, body: Json) -> Request | None:
    """None for anything but a request for a model's reply."""
    dialects = {
        "/responses": Responses,
        "/messages": Messages,
        ":streamGenerateContent": GenerateContent,
        "/chat/completions": ChatCompletions,
    }
    route = path.partition("?")[0]
    return next(
        (kind(body) for end, kind in dialects.items() if route.endswith(end)), None
    )
