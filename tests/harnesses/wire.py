"""The four model APIs: what a request says, and how a reply is streamed."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
# The harnesses that ask for a summary with their tools still on offer say one of these.
SUMMARY_PROMPTS = ("Respond with TEXT ONLY", "compaction engine")


@dataclass(frozen=True)
class Call:
    tool: str
    # A string is the input of one of Codex's free-form tools.
    arguments: Json | str
    namespace: str | None = None
    # The size that the model reports for the context. A large one brings on a compaction.
    tokens: int = 100


Reply = Call | str


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def tool_results(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from tool_results(item)
    elif isinstance(value, dict):
        if value.get("type") == "tool_result" or value.get("role") == "tool":
            yield value.get("content")
        elif str(value.get("type")).endswith("_call_output"):
            yield value["output"]
        elif "functionResponse" in value:
            yield value["functionResponse"]["response"]
        else:
            yield from tool_results(list(value.values()))


@dataclass(frozen=True)
class Request:
    body: Json

    @property
    def messages(self) -> list[Json]:
        return list(self.body.get("messages") or self.body.get("input") or self.body["contents"])

    @property
    def text(self) -> str:
        return "\n".join(strings(self.messages))

    @property
    def result(self) -> str:
        """What the newest tool call returned."""
        return "\n".join(strings(list(tool_results(self.messages))[-1:]))

    @property
    def is_turn(self) -> bool:
        """False when the harness wants something for itself, such as a title or a summary."""
        last = "\n".join(strings(self.messages[-1]))
        return bool(self.body.get("tools")) and not any(it in last for it in SUMMARY_PROMPTS)


def tokens(reply: Reply) -> int:
    return reply.tokens if isinstance(reply, Call) else 100


def named_events(*events: Json) -> str:
    return "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events)


def plain_events(*events: Json) -> str:
    return "".join(f"data: {json.dumps(it)}\n\n" for it in events)


def anthropic_messages(reply: Reply, serial: int, request: Request) -> str:
    block: Json
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        reason = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": reply}
        reason = "end_turn"
    usage = {"input_tokens": tokens(reply), "output_tokens": 1}
    message = {
        "type": "message",
        "id": f"msg_{serial}",
        "role": "assistant",
        "model": request.body["model"],
        "content": [],
        "usage": usage,
    }
    return named_events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    )


def chat_completions(reply: Reply, serial: int, request: Request) -> str:
    delta: Json = {"role": "assistant"}
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
        delta["tool_calls"] = [call]
        reason = "tool_calls"
    else:
        delta["content"] = reply
        reason = "stop"
    chunk = {
        "id": f"chat_{serial}",
        "object": "chat.completion.chunk",
        "model": request.body["model"],
        "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        "usage": {"prompt_tokens": tokens(reply), "completion_tokens": 1},
    }
    return plain_events(chunk) + "data: [DONE]\n\n"


def openai_responses(reply: Reply, serial: int, _request: Request) -> str:
    item: Json
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}
    else:
        item = {"call_id": f"call_{serial}", "name": reply.tool}
        if isinstance(reply.arguments, str):
            item.update(type="custom_tool_call", input=reply.arguments)
        else:
            arguments = json.dumps(reply.arguments)
            item.update(type="function_call", namespace=reply.namespace, arguments=arguments)
    usage = {"input_tokens": tokens(reply), "output_tokens": 1, "total_tokens": tokens(reply) + 1}
    return named_events(
        {"type": "response.created", "response": {"id": f"resp_{serial}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": usage}},
    )


def gemini_content(reply: Reply, _serial: int, _request: Request) -> str:
    part: Json
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    else:
        part = {"text": reply}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens(reply), "totalTokenCount": tokens(reply) + 1}
    return plain_events({"candidates": [candidate], "usageMetadata": usage})


# By the end of the request's path.
STREAMS: dict[str, Callable[[Reply, int, Request], str]] = {
    "/messages": anthropic_messages,
    "/chat/completions": chat_completions,
    "/responses": openai_responses,
    ":streamGenerateContent": gemini_content,
}
