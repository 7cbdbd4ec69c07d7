"""The adapter, and what would make Claude Code skip it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import Check, Context, Decision, Event, EventKind, Run, ToolCall, ToolResult
from handrail.hosts import (
    Capabilities,
    CommonHost,
    CommonPayload,
    Scope,
    Setup,
    parse_json,
    with_texts,
)
from handrail_claude.tools import read_call

MANAGED_SETTINGS = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)
# Set in a settings file's `env`, these reach the hook or switch it off.
GUARDED_VARIABLES = ("HANDRAIL_", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "HOME", "XDG_")
VIEWERS = ("cat", "grep", "sed")


class ClaudePayload(CommonPayload):
    error: str | None = None


class Claude(CommonHost):
    name = "claude"
    title = "Claude Code"
    program = "claude"
    payload = ClaudePayload
    events = {
        "PreToolUse": EventKind.BEFORE_TOOL,
        "PostToolUse": EventKind.AFTER_TOOL,
        "PostToolUseFailure": EventKind.AFTER_TOOL,
        "SessionStart": EventKind.SESSION_START,
        "UserPromptSubmit": EventKind.PROMPT,
        "Stop": EventKind.STOP,
        "PreCompact": EventKind.BEFORE_COMPACT,
        "SessionEnd": EventKind.SESSION_END,
    }
    capabilities = Capabilities(
        asks=True,
        fails_closed=True,
        continues_at_stop=True,
        context_events=(
            EventKind.SESSION_START,
            EventKind.PROMPT,
            EventKind.BEFORE_TOOL,
            EventKind.AFTER_TOOL,
        ),
        replaces_output=("shell", "read", "fetch", "mcp"),
        nested_instructions=("CLAUDE.md",),
        starting_instructions=("CLAUDE.md",),
        tested_with="2.1.358",
        limits=(
            "`--bare` and `--safe-mode` start it without hooks.",
            "The output of a failed tool cannot be replaced.",
        ),
    )
    disarming_arguments = dict.fromkeys(
        ("claude", "claude-code"),
        ("--bare", "--safe-mode", "disableAllHooks", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"),
    )
    answering_arguments = ("--print", "--tools=", "--strict-mcp-config", "--no-session-persistence")
    session_variables = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT")

    def instructions_given(self, context: Context, folder: Path) -> Collection[str]:
        """It reads `AGENTS.md` only for its Read tool, and only where no `CLAUDE.md` rules."""
        tool, runs = context.event.tool, context.effects_of(Run)
        if tool and tool.name == "Read":
            above = (f for f in (folder, *folder.parents) if f.is_relative_to(context.root))
            ruled = any((f / "CLAUDE.md").is_file() for f in above)
            return ("CLAUDE.md",) if ruled else ("AGENTS.md",)
        views = len(runs) == 1 and runs[0].program in VIEWERS and context.read_only
        return (
            self.capabilities.nested_instructions
            if views or (tool and tool.kind == "write")
            else ()
        )

    def tool_call(self, payload: ClaudePayload, cwd: Path) -> ToolCall:
        return read_call(payload.tool_name, payload.tool_input or {}, cwd, payload.tool_use_id)

    def tool_result(self, payload: ClaudePayload) -> ToolResult:
        if payload.error is not None:
            status = re.match(r"Exit code (\d+)", payload.error)
            return ToolResult(text=payload.error, exit_code=status and int(status[1]), failed=True)
        result, response = super().tool_result(payload), payload.tool_response
        if payload.tool_name != "Bash" or not isinstance(response, dict):
            return result
        # No exit code is given, and these mark a command that may not have succeeded.
        doubts = ("interrupted", "returnCodeInterpretation", "backgroundTaskId")
        return replace(result, exit_code=None if any(map(response.get, doubts)) else 0)

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        answer = super().answer(event, decision)
        raw = event.result and event.result.raw
        if raw and (masked := with_texts(raw, decision.masked)) != raw:
            specific = answer.setdefault("hookSpecificOutput", {"hookEventName": event.name})
            specific["updatedToolOutput"] = masked
        if decision.ends_session:
            answer |= {"continue": False, "stopReason": decision.reason}
        return answer

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("CLAUDE_CONFIG_DIR") or context.home / ".claude")

    def hooks_file(self, context: Context, scope: Scope) -> Path:
        return (
            self.folder(context) if scope == "user" else context.root / ".claude"
        ) / "settings.json"

    def _settings_files(self, context: Context) -> list[Path]:
        """Weakest first."""
        project = self.hooks_file(context, "project")
        local = project.with_name("settings.local.json")
        return [self.hooks_file(context, "user"), project, local, *MANAGED_SETTINGS]

    def protected_files(self, context: Context) -> list[Path]:
        return [*super().protected_files(context), *self._settings_files(context)]

    def guarded_parts(self, path: Path, text: str) -> object:
        settings = parse_json(text)
        env = settings.get("env")
        variables = env.items() if isinstance(env, dict) else ()
        guarded = {name: value for name, value in variables if name.startswith(GUARDED_VARIABLES)}
        switches = [
            key for key in ("disableAllHooks", "allowManagedHooksOnly") if settings.get(key)
        ]
        return super().guarded_parts(path, text), switches, guarded

    def obstacles(self, setup: Setup) -> Iterator[Check]:
        layers = [(path, self.settings_in(path)) for path in self._settings_files(setup.context)]
        for key, among in (("disableAllHooks", layers), ("allowManagedHooksOnly", layers[3:])):
            said = [(path, settings[key]) for path, settings in among if key in settings]
            if said and said[-1][1]:
                message = f'Claude Code is not protected: {said[-1][0]} sets "{key}".'
                yield Check(self.name, "fail", message, f'Remove "{key}" from that file.')
