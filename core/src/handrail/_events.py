"""The host-neutral event that every gate sees."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from handrail._effects import Effect, Script


class EventKind(StrEnum):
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
    name: str
    """The host's own name for the tool. MCP tools are `mcp__SERVER__TOOL` on every host."""
    kind: Literal["shell", "read", "write", "fetch", "mcp", "internal", "other"] = "other"
    """`internal` tools, such as a to-do list or a subagent's start, touch nothing themselves."""
    input: Mapping[str, Any] = field(default_factory=dict)
    effects: tuple[Effect, ...] = ()
    """What the adapter can tell by itself. Gates want `Context.effects`."""
    id: str = ""

    @property
    def command(self) -> str | None:
        """The command line of a shell call."""
        scripts = (effect.source for effect in self.effects if isinstance(effect, Script))
        return next(scripts, None)


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    text: str = ""
    """All the text that the agent would read."""
    exit_code: int | None = None
    """None where the host does not say."""
    failed: bool = False
    raw: Any = None
    """The result in the host's own shape."""


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: EventKind
    cwd: Path
    host: str = ""
    """Empty when the call comes from the command line or the library."""
    name: str = ""
    """The host's own name for the event."""
    session_id: str = ""
    agent_id: str = ""
    """Set for a subagent."""
    tool: ToolCall | None = None
    result: ToolResult | None = None
    text: str = ""
    """The user's prompt, or at Stop the agent's last message."""
    source: str = ""
    """Why a session starts: startup, resume, compact or clear."""
    continued: bool = False
    """At Stop: a hook has already made this turn go on."""
    transcript: Path | None = None

    @classmethod
    def for_command(cls, command: str, cwd: str | os.PathLike[str], **fields: Any) -> Event:
        """The event of an agent that is about to run a shell command."""
        folder = Path(os.path.realpath(cwd))
        script = Script(language="bash", source=command, cwd=folder)
        tool = ToolCall(name="Bash", kind="shell", input={"command": command}, effects=(script,))
        return cls(kind=EventKind.BEFORE_TOOL, cwd=folder, tool=tool, **fields)
