"""Answers and installs the hooks of Devin's CLI and of its desktop app, formerly Windsurf.

This follows the vendor's docs and was not run.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import Context, Decision, Event, EventKind, Skill, ToolResult
from handrail.hosts import Capabilities, Obstacle, Reply, Request, Scope, Setup
from handrail_kit.hosts import (
    CommonHost,
    CommonPayload,
    HookTable,
    tools,
)
from handrail_kit.json_data import table_in
from handrail_kit.yaml_text import split_front_matter

PROJECT_HOOKS = "hooks.v1.json"
PROJECT_VARIABLE = "DEVIN_PROJECT_DIR"
WINDSURF = ".codeium/windsurf"
_PATH = "file_path|path"
TOOLS = tools.Toolbox(
    {
        "exec": tools.Shell("command", "workdir", tools.NATIVE_SHELL, keeps_directory=True),
        "write_to_process": tools.Shell(
            "text_input|bytes_input", language=tools.NATIVE_SHELL, keeps_directory=True
        ),
        "read": tools.ReadFile(_PATH),
        "grep": tools.Search(include="glob_pattern|glob", ignore_case="case_insensitive"),
        "write": tools.WriteFile(_PATH),
        "edit": tools.EditFile(_PATH),
        "notebook_read": tools.ReadFile(f"notebook_path|{_PATH}"),
        "notebook_edit": tools.EditFile(f"notebook_path|{_PATH}", old="", new="new_source"),
        "apply_patch": tools.Patch("patch|input|command"),
        "webfetch": tools.Fetch(),
    },
    internal="ask_user_question|exit_plan_mode|glob|(read|run)_subagent|skill|todo_write",
    generic=("mcp_call_tool",),  # It is replaced by the MCP tool that it calls.
)


class Devin(CommonHost):
    name = "devin"
    title = "Devin"
    program = "devin"
    folder_name = ".devin"
    mcp_file_name = "mcp_config.json"
    comments = True
    exit_code_pattern = r"Exit code: (\d+)"
    shows_messages = False
    borrows = ("claude",)
    tools = TOOLS
    capabilities = Capabilities(
        asks=False,
        fails_closed=False,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.PROMPT, EventKind.AFTER_TOOL),
        starting_instructions=("AGENTS.md",),
        limits=(
            "It does not say where its shell is, unless the call names a folder.",
            "Cloud sessions, and Windsurf's former Cascade agent, are not covered.",
        ),
    )

    def is_sender(self, payload: dict[str, Any], request: Request) -> bool:
        """Claude Code names its transcript in every payload, and capitalises its tools."""
        if "timestamp" in payload and "tool_use_id" in payload:
            return False  # This is VS Code, which shares some tool names with Devin.
        is_own_tool = TOOLS.knows(str(payload.get("tool_name")))
        return is_own_tool or (PROJECT_VARIABLE in request.env and "transcript_path" not in payload)

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        return super().parse({"cwd": request.env.get(PROJECT_VARIABLE, "")} | payload, request)

    def tool_result(self, payload: CommonPayload) -> ToolResult:
        result = super().tool_result(payload)
        says_failed = table_in(payload.tool_response).get("success") is False
        return replace(result, failed=result.failed or says_failed)

    def denial(self, event: Event, decision: Decision) -> dict[str, Any]:
        return {"decision": "block", "reason": decision.told}

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        answer = super().answer(event, decision)
        answer.pop("systemMessage", None)
        return answer

    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        arguments = {"command": command, "workdir": str(cwd)}
        return {"hook_event_name": "PreToolUse", "tool_name": "exec", "tool_input": arguments}

    def stop_reason(self, reply: Reply) -> str | None:
        if reply.exit_code:
            return reply.stderr if reply.exit_code == 2 else None
        answer = json.loads(reply.stdout or "{}")
        return answer["reason"] if answer.get("decision") == "block" else None

    def folder(self, context: Context) -> Path:
        roaming = context.env.get("APPDATA") if os.name == "nt" else None
        return Path(roaming or context.home / ".config", "devin")

    def project_folders(self) -> list[str]:
        return [self.folder_name, ".windsurf"]

    def detect(self, context: Context) -> bool:
        return super().detect(context) or (context.home / WINDSURF).is_dir()

    def guidance_files(self, setup: Setup, skills: Sequence[Skill]) -> dict[Path, str]:
        """Give a project that uses Windsurf the guidance as rules, since Cascade runs no hooks."""
        folder = setup.context.root / ".windsurf"
        if setup.scope != "project" or not folder.is_dir():
            return {}
        rules = {}
        for skill in skills:
            if not skill.on_request:
                _, body = split_front_matter((skill.path / "SKILL.md").read_text("utf-8"))
                rules[folder / f"rules/{skill.path.name}.md"] = (
                    f"---\ntrigger: always_on\n---\n{body}"
                )
        return rules

    def hooks_file(self, context: Context, scope: Scope) -> Path:
        if scope == "user":
            return self.folder(context) / "config.json"
        return context.root / self.folder_name / PROJECT_HOOKS

    def table(self, path: Path) -> HookTable:
        return HookTable(key="" if path.name == PROJECT_HOOKS else "hooks")

    def notice(self, text: str) -> dict[str, Any]:
        told = {"hookEventName": "SessionStart", "additionalContext": f"Tell the user: {text}"}
        return {"hookSpecificOutput": told}

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        if (setup.context.home / WINDSURF).is_dir():
            note = "Windsurf before 3.9.19 has the Cascade agent, which runs none of these hooks."
            yield Obstacle(note, "Upgrade to Devin Desktop, if you have not.", status="info")
