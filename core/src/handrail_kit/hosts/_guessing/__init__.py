"""Guesses what a tool does when no adapter knows it, as with the tools of MCP servers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from handrail import ToolCall
from handrail_kit.hosts._guessing._call import UnknownCall, path_in, texts_of
from handrail_kit.hosts._guessing._files import file_effects
from handrail_kit.hosts._guessing._scripts import scripts
from handrail_kit.json_data import decode_nested

__all__ = ["any_call", "mcp_name", "path_in"]


def any_call(name: str, arguments: Mapping[str, Any], cwd: Path, id: str = "") -> ToolCall:
    """The call of an unknown tool, with effects guessed from its name and its arguments' names.

    A tool that only calls another, such as `call_tool`, is replaced by that other tool.
    """
    call = UnknownCall(name, arguments, cwd)
    if inner := _wrapped_call(call):
        name, arguments = inner
        call = UnknownCall(name, arguments, cwd)
    effects = (*scripts(call), *file_effects(call))
    kind: Literal["mcp", "other"] = "mcp" if name.startswith("mcp__") else "other"
    return ToolCall(name=name, kind=kind, input=arguments, effects=effects, id=id)


def mcp_name(name: str, separator: str, servers: Iterable[str]) -> str:
    """The name `mcp__SERVER__TOOL` for a tool that a host calls SERVER + separator + TOOL.

    Both parts may contain the separator, so the longest matching name in `servers` decides.
    """
    known = (server for server in servers if name.startswith(server + separator))
    server = max(known, key=len, default=name.partition(separator)[0])
    return name if server == name else f"mcp__{server}__{name[len(server + separator) :]}"


def _wrapped_call(call: UnknownCall) -> tuple[str, Mapping[str, Any]] | None:
    """The name and arguments of the tool that a gateway's tool would call."""
    if not (call.tool_says("calls_a_tool") and {"tool", "mcp"} & {*call.tool.split("_")}):
        return None
    outer = call.groups[0]
    tools = texts_of([outer.values.get(name) for name in ("tool_name", "tool", "name")])
    servers = texts_of([outer.values.get(name) for name in ("server_name", "server")])
    if not tools:
        return None
    wrapped = map(decode_nested, outer.named("wrapper").values())
    arguments = next((value for value in wrapped if isinstance(value, dict)), {})
    if tools[0].startswith("mcp__"):
        return tools[0], arguments
    return f"mcp__{servers[0] if servers else call.server or call.tool}__{tools[0]}", arguments
