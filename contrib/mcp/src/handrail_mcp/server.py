"""`handrail mcp`. Each tool is a command, with the schema that `handrail schema` gives it."""

from __future__ import annotations

import json
import sys
from importlib.metadata import version
from typing import Any

import anyio
import click
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from handrail import Context
from handrail.cli import Invocation

MOST_FINDINGS = 200
# Named one by one, so that a new option that writes is never served by accident.
SERVED: dict[str, tuple[str, ...]] = {
    "check": ("command",),
    "explain": ("command",),
    "scan": ("paths", "staged", "base", "history"),
    "context discover": ("path", "include_root", "include_content"),
    "context brief": ("session_id",),
    "references": ("paths",),
}


def tools(context: Context) -> dict[str, types.Tool]:
    """The installed commands that are served, by their words."""
    found = {}
    for words in context.call("schema")["schemas"]:
        if words in SERVED or (words.startswith("provenance ") and words != "provenance run"):
            schema = context.call("schema", *words.split())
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


async def _run(
    invocation: Invocation, words: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    """A process for each call: nothing that it prints reaches the wire, and it can be cancelled."""
    # -P keeps the project's folder off the import path.
    argv = [sys.executable, "-P", "-m", "handrail", *words.split(), "--json", "--no-input"]
    argv += ["--input", "-", *["--offline"] * invocation.offline]
    given = json.dumps(arguments).encode()
    done = await anyio.run_process(
        argv, input=given, cwd=invocation.cwd, env=invocation.env, check=False
    )
    try:
        answer = json.loads(done.stdout.splitlines()[-1])
    except (ValueError, IndexError):
        return _failure(f"`handrail {words}` ended with status {done.returncode} and no answer.")
    if not answer["ok"]:
        return _failure("{code}: {message} {hint}".format(**answer["error"]))
    data = answer["data"]
    if (left_out := len(data.get("findings", ())) - MOST_FINDINGS) > 0:
        data |= {"findings": data["findings"][:MOST_FINDINGS], "findings_left_out": left_out}
    return types.CallToolResult(
        content=[types.TextContent(text=json.dumps(data))], structured_content=data
    )


@click.command()
@click.pass_obj
def serve(invocation: Invocation) -> None:
    """Serve this project over standard input and output. No tool changes anything."""
    served = tools(invocation.context)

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
        return await _run(invocation, words, arguments)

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
