"""Answers and installs Cursor's hooks. This follows Cursor's docs and was not run."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from shutil import which
from typing import Any

from handrail import (
    Context,
    Decision,
    Event,
    EventKind,
    Skill,
    ToolCall,
    ToolResult,
    with_texts,
)
from handrail.hosts import VIA, Capabilities, Obstacle, Reply, Request, Setup
from handrail_cursor.guidance import skill_pointers
from handrail_cursor.payloads import TOOLS, in_common_form
from handrail_kit.hosts import (
    CommonHost,
    CommonPayload,
    HookTable,
    hook_command,
    managed,
)
from handrail_kit.json_data import table_in

# Cursor takes an empty reply for a failure. Its own approval prompts still apply after this one.
ALLOW = {"permission": "allow"}


class Cursor(CommonHost):
    name = "cursor"
    title = "Cursor"
    program = "cursor-agent"
    scopes = ("user", "project", "managed")
    folder_name = ".cursor"
    mcp_file_name = "mcp.json"
    tools = TOOLS
    shows_messages = False
    borrows = ("claude",)
    events = {
        "preToolUse": EventKind.BEFORE_TOOL,
        "beforeReadFile": EventKind.BEFORE_TOOL,  # Some versions read without a `preToolUse`.
        "beforeMCPExecution": EventKind.BEFORE_TOOL,  # Only this event names the server.
        "postToolUse": EventKind.AFTER_TOOL,
        "postToolUseFailure": EventKind.AFTER_TOOL,
        "sessionStart": EventKind.SESSION_START,
        "beforeSubmitPrompt": EventKind.PROMPT,
        "stop": EventKind.STOP,
        "preCompact": EventKind.BEFORE_COMPACT,
        "sessionEnd": EventKind.SESSION_END,
    }
    capabilities = Capabilities(
        asks=False,  # An ask is ignored at `preToolUse`, and elsewhere for allowlisted calls.
        fails_closed=True,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.AFTER_TOOL),
        replaces_output=("mcp",),
        nested_instructions=("AGENTS.md",),
        starting_instructions=("AGENTS.md", "CLAUDE.md"),
        limits=(
            "After an MCP call it does not name the server, so the tool is `mcp__cursor__TOOL`.",
            "It reads a file before it writes it, so an agent cannot edit an existing secret file.",
            "It skips the project's hooks in a workspace that it does not trust.",
            "With `--print`, its CLI is reported to fire no prompt or stop hook.",
        ),
    )
    session_variables = ("CURSOR_AGENT",)

    def is_sender(self, payload: dict[str, Any], request: Request) -> bool:
        return "cursor_version" in payload or "conversation_id" in payload

    def fingerprint(self, payload: dict[str, Any], request: Request) -> str:
        common = in_common_form(payload, request)
        if common.get("tool_name") in ("Read", "ReadFile"):  # Two events with other keys report it.
            arguments = table_in(common, "tool_input")
            path = arguments.get("file_path") or arguments.get("path")
            return json.dumps([common.get("session_id"), payload.get("generation_id"), path])
        return json.dumps(payload | {"hook_event_name": None}, sort_keys=True)

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        event = super().parse(in_common_form(payload, request), request)
        is_mcp = event.name == "preToolUse" and event.tool and event.tool.kind == "mcp"
        if is_mcp and request.host == self.name and self._has_mcp_hook(request):
            # The call is judged at `beforeMCPExecution`. Judging it twice would use up approvals.
            return replace(event, kind=EventKind.OTHER, tool=None)
        return event

    def _has_mcp_hook(self, request: Request) -> bool:
        """Whether the file that holds this hook has Handrail's `beforeMCPExecution` hook too."""
        variable = "CURSOR_PROJECT_DIR" if request.env.get(VIA) == "project" else "HOME"
        path = Path(request.env.get(variable, request.cwd), self.folder_name, self.hooks_name)
        if request.env.get(VIA) == "managed":
            path = _managed_file()
        ours = self.table(path).ours(self.settings_in(path))
        return any(hook.event == "beforeMCPExecution" for hook in ours)

    def tool_call(self, payload: CommonPayload, cwd: Path) -> ToolCall:
        name, arguments = payload.tool_name, payload.tool_input or {}
        is_edit = name == "Write" and ("old_string" in arguments or "edits" in arguments)
        call = TOOLS.call("StrReplace" if is_edit else name, arguments, cwd, payload.tool_use_id)
        return replace(call, name=name)

    def tool_result(self, payload: CommonPayload) -> ToolResult:
        result = super().tool_result(payload)
        exit_code = table_in(payload.tool_response).get("exitCode")
        if payload.tool_name == "Shell" and isinstance(exit_code, int):
            return replace(result, exit_code=exit_code, failed=result.failed or bool(exit_code))
        return result

    def render(self, event: Event, decision: Decision) -> Reply:
        return Reply(Reply.of(self.answer(event, decision)).stdout or "{}")

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        stops, told = decision.verdict.stops, decision.told
        if event.kind is EventKind.BEFORE_TOOL or event.name == "preToolUse":
            permission = {"permission": "deny"} if stops else ALLOW
            messages = {"user_message": decision.reason, "agent_message": told} if told else {}
            return permission | messages
        if event.kind is EventKind.PROMPT:
            if stops:
                return {"continue": False, "user_message": told}
            # The docs do not list guidance here, but the client is reported to take it.
            return {"continue": True, "additional_context": told} if told else {"continue": True}
        if event.kind is EventKind.STOP:
            return {"followup_message": told} if stops else {}
        answer: dict[str, Any] = {}
        if told and event.kind in self.capabilities.context_events:
            answer["additional_context"] = self.guidance(event, decision)
        if event.result and event.tool and event.tool.kind == "mcp":
            masked = with_texts(event.result.raw, decision.masked)
            if masked != event.result.raw:
                answer["updated_mcp_tool_output"] = masked
        return answer

    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        arguments = {"command": command, "working_directory": str(cwd)}
        call = {"hook_event_name": "preToolUse", "tool_name": "Shell", "tool_input": arguments}
        return call | {"conversation_id": "sample", "workspace_roots": [str(cwd)]}

    def stop_reason(self, reply: Reply) -> str | None:
        if reply.exit_code or not reply.stdout.strip():
            return reply.stderr or "The hook gave no answer."
        answer = json.loads(reply.stdout)
        return answer["agent_message"] if answer.get("permission") == "deny" else None

    def login_files(self, context: Context) -> list[Path]:
        folder = Path(context.env.get("XDG_CONFIG_HOME") or context.home / ".config")
        return [self.folder(context) / "auth.json", folder / "cursor/auth.json"]

    def detect(self, context: Context) -> bool:
        return super().detect(context) or bool(which("cursor", path=context.env.get("PATH")))

    def managed_file(self, context: Context) -> Path:
        return _managed_file()

    def table(self, path: Path) -> HookTable:
        return HookTable(grouped=False, version=1)

    def notice(self, text: str) -> dict[str, Any]:
        return {"additional_context": f"Tell the user: {text}"}

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        if setup.events[event] is not EventKind.BEFORE_TOOL:
            return {"command": self.command(setup, event), "timeout": setup.timeout}
        message = self.repair_message(setup)
        denial = {"permission": "deny", "user_message": message, "agent_message": message}
        command = hook_command(
            setup, event, absent=json.dumps(ALLOW), failed=json.dumps(denial), as_reply=True
        )
        return {"command": command, "timeout": setup.timeout, "failClosed": True}

    def sees_calls(self, event: str) -> bool:
        return super().sees_calls(event) or event == "beforeShellExecution"

    def guidance_files(self, setup: Setup, skills: Sequence[Skill]) -> dict[Path, str]:
        # The workflow's handbook alone is for the agent to read, and needs no slash command.
        as_command = any(skill.on_request or not skill.enrolled_only for skill in skills)
        pointers = (skill_pointers(setup, skill, as_command=as_command) for skill in skills)
        return dict(pointer for each in pointers for pointer in each)

    def switches(self, settings: dict[str, Any]) -> object:
        return _has_malformed_entry(settings)

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        path = self.hooks_file(setup.context, setup.scope)
        if _has_malformed_entry(self.settings_in(path)):
            why = f"it skips all of {path}, in which a hook has no command"
            yield Obstacle(why, "Mend that entry or take it out.")
        if path.is_symlink():
            message = f"Cursor's CLI is reported to skip {path} when it is a symbolic link."
            yield Obstacle(message, "Put a copy in the link's place.", status="warn")


def _managed_file() -> Path:
    macos, windows = "/Library/Application Support/Cursor", "%ProgramData%/Cursor"
    return managed.system_path("/etc/cursor", macos, windows) / "hooks.json"


def _has_malformed_entry(settings: dict[str, Any]) -> bool:
    return not all(
        isinstance(entries, list)
        and all(table_in(entry).keys() & {"command", "prompt"} for entry in entries)
        for entries in table_in(settings, "hooks").values()
    )
