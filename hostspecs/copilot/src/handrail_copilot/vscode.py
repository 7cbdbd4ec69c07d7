"""The adapter for VS Code's agent, which runs Copilot CLI's hooks and, on request, Claude Code's.

It follows VS Code's source and was not run.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import Decision, Event, EventKind, ToolCall
from handrail.hosts import TURN_EVENTS, Capabilities, Request
from handrail_kit.hosts import CommonAdapter, CommonPayload, tools
from handrail_kit.json_data import table_in

_TERMINAL = tools.Shell(language=tools.NATIVE_SHELL, keeps_directory=True)
TOOLS = tools.Toolbox(
    {
        "run_in_terminal": _TERMINAL,
        "send_to_terminal": _TERMINAL,
        "create_and_run_task": tools.Shell(language=tools.NATIVE_SHELL),
        "get_terminal_output": tools.ReadOutput(),
        "get_task_output": tools.ReadOutput(),
        "read_file": tools.ReadFile("filePath"),
        "view_image": tools.ReadFile("filePath"),
        "grep_search": tools.Search(include="includePattern", ignore_case=True, pattern="query"),
        "create_file": tools.WriteFile("filePath"),
        "replace_string_in_file": tools.EditFile("filePath", "oldString", "newString"),
        "multi_replace_string_in_file": tools.EditFile(
            "filePath", "oldString", "newString", edits="replacements"
        ),
        "insert_edit_into_file": tools.EditFile("filePath", old="", new="code"),
        "edit_notebook_file": tools.EditFile("filePath", old="", new="newCode"),
        "apply_patch": tools.Patch("input"),
        "fetch_webpage": tools.Fetch("urls"),
    },
    internal=(
        r"\w+_subagent|create_directory|file_search|get_errors|kill_terminal|list_dir|memory"
        r"|manage_todo_list|runSubagent|session_store_sql|skill|switch_agent|tool_search|vscode_\w+"
    ),
)


class VSCode(CommonAdapter):
    name = "vscode"
    title = "VS Code"
    borrows = ("claude", "copilot")
    tools = TOOLS
    events = {**CommonAdapter.events, "PreCompact": EventKind.BEFORE_COMPACT}
    capabilities = Capabilities(
        asks=True,
        fails_closed=False,
        continues_at_stop=True,
        context_events=TURN_EVENTS,
        limits=(
            "It has no hooks of its own: install Copilot CLI's.",
            "No hook follows a failed tool.",
        ),
    )

    def is_sender(self, payload: dict[str, Any], request: Request) -> bool:
        return is_vscode_payload(payload)

    def tool_call(self, payload: CommonPayload, cwd: Path) -> ToolCall:
        name, arguments = payload.tool_name, payload.tool_input or {}
        if name.startswith("mcp_"):
            server, _, tool = name.removeprefix("mcp_").partition("_")
            name = f"mcp__{server}__{tool}"
        elif name == "create_and_run_task":
            task = tools.Arguments(table_in(arguments, "task"), cwd)
            arguments = {"command": " ".join([task.text("command"), *task.texts("args")])}
        elif name == "edit_notebook_file":
            lines = tools.Arguments(arguments, cwd).texts("newCode")
            arguments = arguments | {"newCode": "\n".join(lines)}
        return TOOLS.call(name, arguments, cwd, payload.tool_use_id)

    def denial(self, event: Event, decision: Decision) -> dict[str, Any]:
        """VS Code ignores a reply for another event name, such as that of Copilot CLI's hook."""
        return super().denial(replace(event, name="PreToolUse"), decision)

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        answer = super().answer(event, decision)
        if decision.verdict.stops and event.kind is EventKind.STOP:
            return {"hookSpecificOutput": {"hookEventName": event.name, **answer}}
        return answer


def is_vscode_payload(payload: dict[str, Any]) -> bool:
    """Claude Code gives no time, and Copilot CLI always names its transcript `events.jsonl`."""
    if "timestamp" not in payload or "hook_event_name" not in payload:
        return False
    if "transcript_path" in payload:
        return not str(payload["transcript_path"]).endswith("events.jsonl")
    return "tool_use_id" in payload
