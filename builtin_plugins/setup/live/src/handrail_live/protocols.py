"""Just enough of four model APIs to play one scripted step and to read what tools gave back."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]


class Call(NamedTuple):
    name: str
    arguments: Json | str
    """The arguments, or plain text for a tool with free-form input, such as a patch."""


Step = Call | str
"""A tool call, or a text that ends the turn."""


class Protocol(NamedTuple):
    """One model API: how to stream a step, and how to find tool results in a request."""

    events: Callable[[Step, str], list[Json | str]]
    results: Callable[[Json], Iterator[tuple[str, Any]]]


def _messages_events(step: Step, call_id: str) -> list[Json | str]:
    block: Json
    if isinstance(step, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": call_id, "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        stop = "tool_use"
    message: Json = {"id": f"msg_{call_id}", "type": "message", "role": "assistant"}
    message |= {"model": "mock", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]


def _messages_results(request: Json) -> Iterator[tuple[str, Any]]:
    for message in request.get("messages", ()):
        for block in message["content"]:
            if isinstance(block, dict) and "tool_use_id" in block:
                yield block["tool_use_id"], block.get("content", "")


def _responses_events(step: Step, call_id: str) -> list[Json | str]:
    item: Json
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": step.name}
        item["input"] = step.arguments
    else:
        item = {"type": "function_call", "call_id": call_id, "name": step.name}
        item["arguments"] = json.dumps(step.arguments)
    return [
        {"type": "response.created", "response": {"id": f"resp_{call_id}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{call_id}"}},
    ]


def _responses_results(request: Json) -> Iterator[tuple[str, Any]]:
    return ((i["call_id"], i["output"]) for i in request.get("input", ()) if "output" in i)


def _chat_events(step: Step, call_id: str) -> list[Json | str]:
    delta: Json
    if isinstance(step, str):
        delta, finish = {"content": step}, "stop"
    else:
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        delta, finish = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        "[DONE]",
    ]


def _chat_results(request: Json) -> Iterator[tuple[str, Any]]:
    messages = request.get("messages", ())
    return ((m["tool_call_id"], m["content"]) for m in messages if "tool_call_id" in m)


def _gemini_events(step: Step, call_id: str) -> list[Json | str]:
    part: Json = (
        {"text": step}
        if isinstance(step, str)
        else {"functionCall": {"id": call_id, "name": step.name, "args": step.arguments}}
    )
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


def _gemini_results(request: Json) -> Iterator[tuple[str, Any]]:
    for content in request.get("contents", ()):
        for part in content.get("parts", ()):
            if result := part.get("functionResponse"):
                texts = [{"text": str(value)} for value in result["response"].values()]
                yield result.get("id", "").rpartition("__")[2], texts


BY_PATH_ENDING = {
    "/messages": Protocol(_messages_events, _messages_results),
    "/responses": Protocol(_responses_events, _responses_results),
    "/chat/completions": Protocol(_chat_events, _chat_results),
    ":streamGenerateContent": Protocol(_gemini_events, _gemini_results),
}
