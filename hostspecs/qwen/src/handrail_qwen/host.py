"""Answers and installs Qwen Code's hooks, and finds the settings that would silence them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import Context, Event, EventKind
from handrail.hosts import Capabilities, Obstacle, Request, Setup
from handrail_kit.hosts import CommonHost, managed, tools
from handrail_kit.hosts.roles import Launch, Launchable
from handrail_kit.hosts.trust import folder_trust, untrusted_project
from handrail_kit.json_data import table_in

HOOKLESS_MODES = ("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE")
SHELL = tools.Shell(folder="directory", language=tools.NATIVE_SHELL)
TOOLS = tools.Toolbox(
    {
        "run_shell_command": SHELL,
        "monitor": SHELL,
        "read_file": tools.ReadFile(),
        "grep_search": tools.Search(ignore_case=True),
        "write_file": tools.WriteFile(),
        "edit": tools.EditFile(),
        "notebook_edit": tools.EditFile("notebook_path", old="", new="new_source"),
        "web_fetch": tools.Fetch(),
        "exit_worktree": tools.RemoveWorktree(),
    },
    # The hooks see the tool that `tool_call` calls.
    internal=(
        r"agent|ask_user_question|cron_\w+|(enter|exit)_plan_mode|enter_worktree|glob|\w+_goal|lsp"
        r"|list_(agents|directory)|send_message|skill|task_\w+|todo_write|tool_(call|search)|web_search"
    ),
)


class Qwen(CommonHost, Launchable):
    name = "qwen"
    title = "Qwen Code"
    program = "qwen"
    folder_name = ".qwen"
    folder_variable = "QWEN_HOME"
    hooks_name = mcp_file_name = "settings.json"
    login_names = ("oauth_creds.json", "mcp-oauth-tokens.json")
    comments = True
    shows_messages = False
    tools = TOOLS
    exit_code_pattern = r"\nExit Code: (\d+)\nSignal: \(none\)\nProcess Group PGID: \S+"
    events = {
        **CommonHost.events,
        "PostToolUseFailure": EventKind.AFTER_TOOL,
        "PreCompact": EventKind.BEFORE_COMPACT,
    }
    capabilities = Capabilities(
        asks=True,
        fails_closed=False,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.PROMPT, EventKind.AFTER_TOOL),
        starting_instructions=("QWEN.md", "AGENTS.md"),
        tested_with="0.24.4",
        limits=(
            "`--bare` and `--safe-mode` start it without hooks.",
            "Started in a subfolder, it skips the project's hooks; the user's still run.",
        ),
    )
    session_variables = ("QWEN_CODE", "QWEN_CODE_SESSION_ID")
    disarming_arguments = dict.fromkeys(
        ("qwen", "qwen-code"), ("--bare", "--safe-mode", *HOOKLESS_MODES, "HOME", "QWEN_HOME")
    )

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        response = table_in(payload, "tool_response").get("llmContent")
        event = super().parse(payload | {"tool_response": response}, request)
        if event.kind is EventKind.PROMPT and not event.text:
            # Qwen Code sends an empty prompt after every tool result. It does not start a turn.
            return replace(event, kind=EventKind.OTHER)
        return event

    def settings_files(self, context: Context) -> list[Path]:
        defaults, system = managed.system_settings(context, "QWEN_CODE", "qwen-code", "QwenCode")
        return [defaults, *super().settings_files(context), system]

    def switches(self, settings: dict[str, Any]) -> object:
        modes = [name for name in HOOKLESS_MODES if name in table_in(settings, "env")]
        return bool(settings.get("disableAllHooks")), modes

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        context = setup.context
        yield from self.switch_obstacles(context, "disableAllHooks")
        yield from self.variable_obstacles(context, *HOOKLESS_MODES)
        checks_trust, _ = self.strongest_setting(context, "security", "folderTrust", "enabled")
        rules = self.settings_in(self.folder(context) / "trustedFolders.json")
        if setup.scope == "project" and checks_trust and not folder_trust(rules, context.root):
            yield untrusted_project(self.title)

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        argv = ["qwen", "--auth-type", "openai", "--model", "mock", "--yolo"]
        argv += ["--openai-base-url", f"{url}/v1", "--openai-api-key", "dummy", "--prompt"]
        env = {"QWEN_SANDBOX": "false", "QWEN_USAGE_STATISTICS_ENABLED": "false"}
        return Launch(argv=argv, env=env, shell=("run_shell_command", "command"))
