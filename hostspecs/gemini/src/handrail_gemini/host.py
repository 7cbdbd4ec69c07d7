"""Answers and installs Gemini CLI's hooks, and finds the settings that would silence them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from handrail import Context, Decision, Event, EventKind, ToolCall, ToolResult, lazy_pattern
from handrail.hosts import Capabilities, Obstacle, Reply, Setup
from handrail_gemini.tools import TOOLS
from handrail_kit.hosts import (
    CommonHost,
    CommonPayload,
    Payload,
    json_edit,
    managed,
)
from handrail_kit.hosts.roles import (
    Launch,
    Launchable,
)
from handrail_kit.hosts.trust import folder_trust
from handrail_kit.json_data import table_in, texts_in

HOOK_NAME = "handrail"
# How a finished command's result ends. The command's own output comes before these lines.
_COMMAND_ENDING = lazy_pattern(
    r"(?:\nExit Code: (\d+))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: \d+\s*(?:</untrusted_context>)?\s*\Z"
)


class McpContext(Payload):
    server_name: str
    tool_name: str


class GeminiPayload(CommonPayload):
    mcp_context: McpContext | None = None
    last_assistant_message: str | None = Field(None, alias="prompt_response")


class Gemini(CommonHost, Launchable):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    scopes = ("user", "project", "managed")
    folder_name = ".gemini"
    hooks_name = "settings.json"
    mcp_file_name = "settings.json"
    login_names = ("oauth_creds.json", "mcp-oauth-tokens.json")
    payload = GeminiPayload
    tools = TOOLS
    comments = True
    # PreCompress is left out: it fires before every model request, compaction or not.
    events = {
        "BeforeTool": EventKind.BEFORE_TOOL,
        "AfterTool": EventKind.AFTER_TOOL,
        "SessionStart": EventKind.SESSION_START,
        "BeforeAgent": EventKind.PROMPT,
        "AfterAgent": EventKind.STOP,
        "SessionEnd": EventKind.SESSION_END,
    }
    capabilities = Capabilities(
        asks=False,  # It hangs on an ask when it has no terminal.
        fails_closed=False,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.PROMPT, EventKind.AFTER_TOOL),
        replaces_output=("shell", "read", "fetch", "mcp"),
        nested_instructions=("GEMINI.md",),
        tested_with="0.72.0",
        starting_instructions=("GEMINI.md",),
        limits=(
            "It runs no hook in a folder that it does not trust.",
            "Started in a subfolder, it skips the project's hooks; the user's still run.",
            "A file named with `@` in a prompt is read without a hook.",
            "It switches git hooks off for the agent's commands.",
        ),
    )
    session_variables = ("GEMINI_CLI",)
    disarming_arguments = dict.fromkeys(
        ("gemini", "gemini-cli"), ("HOME", "GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH")
    )

    def tool_call(self, payload: GeminiPayload, cwd: Path) -> ToolCall:
        mcp = payload.mcp_context
        name = f"mcp__{mcp.server_name}__{mcp.tool_name}" if mcp else payload.tool_name
        return TOOLS.call(name, payload.tool_input or {}, cwd)

    def tool_result(self, payload: GeminiPayload) -> ToolResult:
        response = table_in(payload.tool_response)
        text = "\n".join(texts_in(response.get("llmContent")))
        failed, exit_code = bool(response.get("error")), None
        is_shell = payload.tool_name == "run_shell_command"
        if is_shell and (ending := _COMMAND_ENDING.search(text[-500:])):
            status, signal = ending.groups()
            failed = failed or bool(status or signal)
            if status:
                exit_code = int(status)
            elif not failed:
                exit_code = 0
        return ToolResult(text=text, exit_code=exit_code, failed=failed, raw=response)

    def denial(self, event: Event, decision: Decision) -> dict[str, Any]:
        return {"decision": "deny", "reason": decision.told}

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        """After a tool, Gemini CLI shows the reason of a denial in place of the tool's output.

        That is the only way to mask the output, or to add a notice to the error of a failed tool.
        """
        answer = super().answer(event, decision)
        if event.result:
            masked = decision.masked(event.result.text)
            loses_notice = decision.told and event.result.raw.get("error")
            if masked != event.result.text or loses_notice:
                answer |= {"decision": "deny", "reason": f"{masked}\n\n{decision.told}".rstrip()}
        if decision.ends_session:
            answer |= {"continue": False, "stopReason": decision.reason}
        return answer

    def stop_reason(self, reply: Reply) -> str | None:
        if reply.exit_code:
            return (reply.stderr or None) if reply.exit_code > 1 else None
        answer = json.loads(reply.stdout or "{}")
        return answer["reason"] if answer.get("decision") in ("deny", "block") else None

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("GEMINI_CLI_HOME") or context.home, self.folder_name)

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        return super().handler(setup, event) | {"name": HOOK_NAME, "timeout": setup.timeout * 1000}

    def managed_file(self, context: Context) -> Path:
        return self._system_files(context)[1]

    def _system_files(self, context: Context) -> tuple[Path, Path]:
        return managed.system_settings(context, "GEMINI_CLI", "gemini-cli", "GeminiCli")

    def settings_files(self, context: Context) -> list[Path]:
        """Gemini CLI reads a project's settings from the folder in which it was started."""
        started = Path(context.env.get("GEMINI_PROJECT_DIR") or context.cwd)
        own = [started / ".gemini/settings.json"] if started != context.root else []
        defaults, system = self._system_files(context)
        *shared, _ = super().settings_files(context)
        return [defaults, *shared, *own, system]

    def _trust_file(self, context: Context) -> Path:
        chosen = context.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        return Path(chosen or self.folder(context) / "trustedFolders.json")

    def protected_files(self, context: Context) -> list[Path]:
        return [*super().protected_files(context), self._trust_file(context)]

    def switches(self, settings: dict[str, Any]) -> object:
        config = table_in(settings, "hooksConfig")
        distrusted = [folder for folder, level in settings.items() if level == "DO_NOT_TRUST"]
        return config.get("enabled") is False, _disables_ours(config), distrusted

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        context = setup.context
        enabled, source = self.strongest_setting(context, "hooksConfig", "enabled")
        if enabled is False:
            step = 'Remove "enabled" from "hooksConfig" in that file.'
            yield Obstacle(f"{source} switches hooks off", step)
        for path in self.settings_files(context):
            if _disables_ours(table_in(self.settings_in(path), "hooksConfig")):
                step = f"Run `/hooks enable {HOOK_NAME}` in Gemini CLI."
                yield Obstacle(f"{path} disables our hook", step)
        if self._checks_folder_trust(context):
            trusted = folder_trust(self.settings_in(self._trust_file(context)), context.root)
            if trusted is False or (trusted is None and setup.scope == "project"):
                step = "Start Gemini CLI here and trust the folder, with /permissions if need be."
                reason = "it runs no hook until it trusts this folder"
                yield Obstacle(reason, step, needs_trust=True)

    def _checks_folder_trust(self, context: Context) -> bool:
        if context.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return False
        defaults, user, *_, system = self.settings_files(context)
        for path in (system, user, defaults):
            setting = table_in(self.settings_in(path), "security", "folderTrust")
            if "enabled" in setting:
                return setting["enabled"] is not False
        return True

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "tools": {"useRipgrep": False},
        }
        # The project's settings outrank the user's, which may name another way to log in.
        file = project / ".gemini/settings.json"
        edit = json_edit(file, lambda found: found.update(settings), lambda _: None, comments=True)
        return Launch(
            argv=["gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt"],
            env={
                "GEMINI_API_KEY": "dummy",
                "GOOGLE_GEMINI_BASE_URL": url,
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_SANDBOX": "false",
            },
            shell=("run_shell_command", "command"),
            edits=[edit],
        )


def _disables_ours(config: dict[str, Any]) -> bool:
    return any(HOOK_NAME in name for name in texts_in(config.get("disabled")))
