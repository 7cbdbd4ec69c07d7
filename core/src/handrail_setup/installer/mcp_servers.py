"""The table of MCP servers that an install can add to a host."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from handrail import Context, HandrailError, Registry


class McpServer(NamedTuple):
    argv: list[str]
    needs_command: str = ""
    source: str = ""


@cache
def known_servers() -> dict[str, McpServer]:
    """The servers by name."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: McpServer(**entry) for name, entry in table.items()}


def require_runnable(context: Context, server: McpServer) -> None:
    """Raise `HandrailError` if the server is part of a plugin that is not installed."""
    commands = {command.name for command in Registry(context).commands}
    if server.needs_command and server.needs_command not in commands:
        hint = f"Add it with `handrail plugins add {server.source}`."
        raise HandrailError("no_mcp", "Handrail's MCP server is not installed.", hint)
