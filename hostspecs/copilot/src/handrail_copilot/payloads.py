"""Copilot CLI's tools and payloads.

Its own hooks get camelCase payloads, and the Claude Code hooks that it borrows get another shape.
"""

from __future__ import annotations

from typing import Any

from handrail.hosts import Request
from handrail_kit.hosts import tools
from handrail_kit.json_data import decode_nested, table_in

TOOLS = tools.Toolbox(
    {
        "bash": tools.Shell(),
        "powershell": tools.Shell(language="powershell"),
        "read_bash": tools.ReadOutput(),
        "read_powershell": tools.ReadOutput(),
        "view": tools.ReadFile("path"),
        "grep": tools.Search("paths|path", mode="output_mode"),
        "rg": tools.Search("paths|path", mode="output_mode"),
        "create": tools.WriteFile("path", "file_text"),
        "edit": tools.EditFile("path", "old_str", "new_str"),
        "apply_patch": tools.Patch("input|patch"),
        "web_fetch": tools.Fetch(),
    },
    # Its `sql` tools reach only the session's own notes.
    internal=(
        "ask_user|fetch_copilot_cli_documentation|glob|list_agents|(list|stop)_(bash|powershell)"
        "|report_intent|(read|write)_agent|(session_store_)?sql|skill|task|update_todo|web_search"
    ),
)
_CLAUDE_EVENTS = {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop"}
_CLAUDE_TOOLS = {
    "Bash": tools.NATIVE_SHELL,
    "Read": "view",
    "Grep": "grep",
    "Glob": "glob",
    "Write": "create",
    "Edit": "edit",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "Agent": "task",
    "Task": "task",
    "AskUserQuestion": "ask_user",
    "TodoWrite": "update_todo",
}


def in_common_form(payload: dict[str, Any], request: Request) -> dict[str, Any]:
    """Either shape of payload, with Claude Code's keys and Copilot CLI's names."""

    def given(*keys: str) -> Any:
        return next((payload[key] for key in keys if payload.get(key) is not None), None)

    name, arguments = _tool(given("toolName", "tool_name"), given("toolArgs", "tool_input"))
    result = table_in(given("toolResult", "tool_result"))
    common = {
        "hook_event_name": _event(payload, request),
        "session_id": given("parentAgentId", "parent_agent_id", "sessionId", "session_id"),
        "agent_id": given("agentId", "agent_id"),
        "transcript_path": given("transcriptPath", "transcript_path"),
        "tool_name": name,
        "tool_input": arguments,
        "tool_response": result.get("textResultForLlm", result.get("text_result_for_llm")),
        "source": "startup" if given("source") == "new" else given("source"),
        **{key: given(key) for key in ("cwd", "prompt", "error", "stop_hook_active")},
    }
    if common["agent_id"] and common["hook_event_name"] == "agentStop":
        common["stop_hook_active"] = True  # A subagent that stops does not end the turn.
    return {key: value for key, value in common.items() if value is not None}


def _event(payload: dict[str, Any], request: Request) -> str:
    """The event's name. Copilot CLI's own payloads do not hold it."""
    name = str(payload.get("hook_event_name") or request.event)
    if not name and "toolName" in payload:
        return "postToolUse" if "toolResult" in payload else "preToolUse"
    return _CLAUDE_EVENTS.get(name) or name[:1].lower() + name[1:]


def _tool(name: Any, arguments: Any) -> tuple[Any, Any]:
    """The tool's name and arguments. A patch comes as bare text; old versions send JSON text."""
    name = _CLAUDE_TOOLS.get(str(name), name)
    arguments = decode_nested(arguments)
    if isinstance(arguments, str) and name in ("edit", "apply_patch"):
        return "apply_patch", {"input": arguments}
    if name == "edit" and "input" in table_in(arguments):
        return "apply_patch", arguments
    return name, arguments
