"""The event that every gate sees, in the same form for all hosts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from handrail._effects import Effect, Script


class EventKind(StrEnum):
    """The moments in an agent's session at which a host calls a hook.

    `STOP` is the end of the agent's turn. A denial there makes the agent continue its work.
    """

    SESSION_START = "session_start"
    PROMPT = "prompt"
    BEFORE_TOOL = "before_tool"
    AFTER_TOOL = "after_tool"
    STOP = "stop"
    BEFORE_COMPACT = "before_compact"
    SESSION_END = "session_end"
    OTHER = "other"


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """One call of a tool by the agent."""

    name: str
    """The host's own name for the tool. MCP tools are `mcp__SERVER__TOOL` on every host."""
    kind: Literal["shell", "read", "write", "fetch", "mcp", "internal", "other"] = "other"
    """The sort of tool. An `internal` tool, such as a to-do list, touches nothing by itself."""
    input: Mapping[str, Any] = field(default_factory=dict)
    """The tool's arguments as the host sent them."""
    effects: tuple[Effect, ...] = ()
    """The effects that the adapter can see by itself. Gates should use `Context.effects`."""
    id: str = ""
    """The host's id for the call, if the host gives one."""

    @property
    def command(self) -> str | None:
        """The command line of a shell call, or None for another tool."""
        scripts = (effect.source for effect in self.effects if isinstance(effect, Script))
        return next(scripts, None)


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """What a tool call returned."""

    text: str = ""
    """All the text that the agent would read."""
    exit_code: int | None = None
    """The exit status, or None if the host does not report it."""
    failed: bool = False
    """Whether the host reports that the call failed."""
    raw: Any = None
    """The result in the host's own shape."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happens in an agent's session, such as a tool call that is about to run."""

    kind: EventKind
    """Which moment of the session this is."""
    cwd: Path
    """The agent's working directory."""
    host: str = ""
    """The host's name. It is empty for a call from the command line or the library."""
    name: str = ""
    """The host's own name for the event."""
    session_id: str = ""
    """The host's id for the session. A subagent shares its parent's."""
    agent_id: str = ""
    """The subagent's id, or "" for the main agent."""
    tool: ToolCall | None = None
    """The call, before and after a tool."""
    result: ToolResult | None = None
    """The call's result, after a tool."""
    text: str = ""
    """The user's prompt, or the agent's last message at the end of a turn."""
    source: str = ""
    """Why a session starts: startup, resume, compact or clear."""
    continued: bool = False
    """At the end of a turn, whether a hook has already made this turn continue."""
    transcript: Path | None = None
    """The host's transcript of the session, if the host names one."""

    @classmethod
    def for_command(cls, command: str, cwd: str | os.PathLike[str], **fields: Any) -> Event:
        """Return the event of an agent that is about to run a shell command."""
        folder = Path(os.path.realpath(cwd))
        script = Script(language="bash", source=command, cwd=folder)
        tool = ToolCall(name="Bash", kind="shell", input={"command": command}, effects=(script,))
        return cls(kind=EventKind.BEFORE_TOOL, cwd=folder, tool=tool, **fields)
