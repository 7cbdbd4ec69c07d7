"""Recognises an MCP tool that deletes something from its service."""

from __future__ import annotations

from itertools import pairwise

from handrail import Context, Delete, ToolCall
from handrail_remote import words

_ACTION_ARGUMENTS = ("action", "operation", "method", "op")


def deletes(tool: ToolCall, context: Context) -> bool:
    server, _, name = tool.name.removeprefix("mcp__").partition("__")
    parts = words.split(name)
    # A tool with several uses, such as `manage_index`, is told which one by an argument.
    for argument in _ACTION_ARGUMENTS:
        if isinstance(action := tool.input.get(argument), str) and not words.destroys(parts):
            parts = [*words.split(action), *(part for part in parts if part != "write")]
    if not words.destroys(parts) or _is_local(server):
        return False
    if any(value is True and words.is_preview(key) for key, value in tool.input.items()):
        return False
    if "pid" in tool.input or ("file" in parts and "branch" in tool.input):
        return False  # It ends a process, or makes a commit whose parent keeps the file.
    # The command guard judges the deletion of a file on this machine.
    return all(delete.remote for delete in context.effects_of(Delete))


def _is_local(server: str) -> bool:
    parts = words.split(server)
    return not words.LOCAL.isdisjoint((server, *parts, *map("-".join, pairwise(parts))))
