"""The MCP server. Each tool is a command, with the schema that `handrail schema` gives it."""

from __future__ import annotations

import json
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from handrail.cli import Invocation
from handrail_mcp.workers import Workers, run_command

MAX_FINDINGS = 200
# Each option is listed, so that a new option that writes files is never served by accident.
SERVED: dict[str, tuple[str, ...]] = {
    "check": ("command",),
    "explain": ("command",),
    "scan": ("paths", "staged", "base", "history"),
    "context discover": ("path", "include_root", "include_content"),
    "context brief": ("session_id",),
    "references": ("paths",),
}


def _schema(invocation: Invocation, *words: str) -> Any:
    return json.loads(run_command(invocation, ["schema", *words, "--json"]))["data"]


def tools(invocation: Invocation) -> dict[str, types.Tool]:
    """A tool for each served command that is installed, keyed by the command's name."""
    found = {}
    for words in _schema(invocation)["schemas"]:
        if words in SERVED or (words.startswith("provenance ") and words != "provenance run"):
            schema = _schema(invocation, *words.split())
            allowed = SERVED.get(words, schema["properties"])
            properties = {
                key: value for key, value in schema["properties"].items() if key in allowed
            }
            found[words] = types.Tool(
                name=words.replace(" ", "_").replace("-", "_"),
                description=schema["description"],
                input_schema=schema | {"properties": properties},
                annotations=types.ToolAnnotations(
                    read_only_hint=True, open_world_hint=" pr-" in words
                ),
            )
    return found


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _result(reply: bytes) -> types.CallToolResult:
    if not reply:
        return _failure("Handrail ended without an answer. Its error output may say why.")
    # The protocol requires valid UTF-8, but a file's name may contain other bytes.
    answer = json.loads(json.dumps(json.loads(reply), ensure_ascii=False).encode(errors="replace"))
    if not answer["ok"]:
        return _failure("{code}: {message} {hint}".format(**answer["error"]))
    data = answer["data"]
    if (left_out := len(data.get("findings", ())) - MAX_FINDINGS) > 0:
        data |= {"findings": data["findings"][:MAX_FINDINGS], "findings_left_out": left_out}
    return types.CallToolResult(
        content=[types.TextContent(text=json.dumps(data))], structured_content=data
    )


def serve(invocation: Invocation) -> None:
    workers, served = Workers(invocation), tools(invocation)

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(served.values()))

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        words = next((words for words, tool in served.items() if tool.name == params.name), None)
        if not words:
            return _failure(f"There is no tool '{params.name}'.")
        arguments = {
            key: value for key, value in (params.arguments or {}).items() if value is not None
        }
        if unknown := arguments.keys() - served[words].input_schema["properties"].keys():
            return _failure(f"bad_input: {params.name} takes no '{min(unknown)}'.")
        argv = [*words.split(), "--json", "--no-input", "--input", json.dumps(arguments)]
        argv += ["--offline"] if invocation.offline else []
        with workers.borrowed() as worker:
            reply = await anyio.to_thread.run_sync(worker.ask, argv, abandon_on_cancel=True)
            return _result(reply)

    async def main() -> None:
        server = Server(
            "handrail",
            version=version("handrail"),
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(main)
