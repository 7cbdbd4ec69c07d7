"""Cursor's tools and payloads. The Claude Code hooks that it borrows get the same payloads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from handrail import Effect
from handrail.hosts import Request
from handrail_kit.hosts import tools
from handrail_kit.json_data import decode_nested, texts_in

_PATH = "file_path|path"


class ReadIfPresent(tools.ReadFile):
    """Cursor reads a file before each write, so a file that is about to be created is no read."""

    def effects(self, given: tools.Arguments) -> Iterator[Effect]:
        if os.path.lexists(given.file(self.path)["path"]):
            yield from super().effects(given)


TOOLS = tools.Toolbox(
    {
        "Shell": tools.Shell(
            "command", "working_directory|cwd", tools.NATIVE_SHELL, keeps_directory=True
        ),
        "WriteShellStdin": tools.Shell(
            "chars|input|text", language=tools.NATIVE_SHELL, keeps_directory=True, optional=True
        ),
        "Read": ReadIfPresent(_PATH),
        "ReadFile": ReadIfPresent(_PATH),
        "Grep": tools.Search(
            _PATH, names_only_when={"output_mode": ("files_with_matches", "count")}
        ),
        "Write": tools.WriteFile(_PATH, "content|contents"),
        "StrReplace": tools.EditFile(_PATH),
        "Delete": tools.DeleteFile(_PATH),
        "Fetch": tools.Fetch(),
        "WebFetch": tools.Fetch(),
    },
    internal="AskQuestion|Glob|List|ReadLints|SwitchMode|Task|TodoWrite|WebSearch",
    generic=("FetchMcpResource",),
)
# Each of these narrower events is a `preToolUse` with the arguments at its top level.
_ONE_TOOL = {"beforeShellExecution": "Shell", "beforeReadFile": "Read"}
_ALIASES = {"UserPromptSubmit": "beforeSubmitPrompt", "beforeShellExecution": "preToolUse"}
UNKNOWN_SERVER = "cursor"


def in_common_form(payload: dict[str, Any], request: Request) -> dict[str, Any]:
    event = str(payload.get("hook_event_name") or request.event)
    name, arguments = payload.get("tool_name"), decode_nested(payload.get("tool_input"))
    if event in _ONE_TOOL:
        name = _ONE_TOOL[event]
        arguments = {key: payload[key] for key in ("command", "cwd", "file_path") if key in payload}
    if isinstance(name, str) and (name.startswith("MCP:") or event == "beforeMCPExecution"):
        name = f"mcp__{payload.get('mcp_server_name', UNKNOWN_SERVER)}__{name.removeprefix('MCP:')}"
    # The user's hooks run in Cursor's own folder, and `cwd` may be empty.
    roots = texts_in([payload.get("workspace_roots"), request.env.get("CURSOR_PROJECT_DIR")])
    cwd = payload.get("cwd") or next(roots, "")
    common = {
        "hook_event_name": _ALIASES.get(event) or event[:1].lower() + event[1:],
        "session_id": payload.get("conversation_id") or payload.get("session_id"),
        "cwd": re.sub("^/(?=[A-Za-z]:)", "", cwd) if isinstance(cwd, str) else cwd,
        "tool_name": name,
        "tool_input": arguments,
        "tool_response": decode_nested(payload.get("tool_output")),
        "error": payload.get("error_message"),
        "source": "startup" if event.lower() == "sessionstart" else None,
        # A turn that the user cut short must not be made to go on.
        "stop_hook_active": bool(payload.get("loop_count"))
        or payload.get("status") in ("aborted", "error"),
        **{key: payload.get(key) for key in ("transcript_path", "tool_use_id", "prompt")},
    }
    return {key: value for key, value in common.items() if value is not None}
