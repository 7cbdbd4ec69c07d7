"""Answers and installs Copilot CLI's hooks, and finds the settings that would silence them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from handrail import Context, Decision, Event, EventKind
from handrail.hosts import TURN_EVENTS, Capabilities, Edit, Obstacle, Reply, Request, Scope, Setup
from handrail_copilot.payloads import TOOLS, in_common_form
from handrail_copilot.vscode import is_vscode_payload
from handrail_kit.hosts import (
    CommonHost,
    HookTable,
    entry_edit,
    hook_command,
    managed,
    mcp_name,
)
from handrail_kit.hosts.managed import forbidden
from handrail_kit.hosts.roles import (
    Launch,
    Launchable,
)
from handrail_kit.hosts.tools import NATIVE_SHELL
from handrail_kit.hosts.trust import untrusted_project
from handrail_kit.json_data import read_json, table_in, texts_in

BUILT_IN_SERVER = "github-mcp-server"
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


class Copilot(CommonHost, Launchable):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    scopes = ("user", "project", "managed")
    folder_name = ".copilot"
    folder_variable = "COPILOT_HOME"
    tools = TOOLS
    comments = True
    exit_code_pattern = r"exit code (\d+)>"
    shows_messages = False
    borrows = ("claude",)
    events = {
        "preToolUse": EventKind.BEFORE_TOOL,
        "postToolUse": EventKind.AFTER_TOOL,
        "postToolUseFailure": EventKind.AFTER_TOOL,
        "sessionStart": EventKind.SESSION_START,
        "userPromptSubmitted": EventKind.PROMPT,
        "agentStop": EventKind.STOP,
        "preCompact": EventKind.BEFORE_COMPACT,
        "sessionEnd": EventKind.SESSION_END,
    }
    capabilities = Capabilities(
        asks=True,
        fails_closed=False,
        continues_at_stop=True,
        context_events=TURN_EVENTS,
        replaces_output=("shell", "read", "fetch", "mcp"),
        tested_with="1.0.102",
        nested_instructions=INSTRUCTIONS,
        starting_instructions=INSTRUCTIONS,
        limits=(
            "In a folder that it does not trust, it runs the user's hooks but not the project's.",
            "The output of a failed tool cannot be replaced.",
        ),
    )
    disarming_arguments = {"copilot": ("COPILOT_HOME", "HOME", "--config-dir")}
    session_variables = ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID")

    def is_sender(self, payload: dict[str, Any], request: Request) -> bool:
        """Copilot CLI puts the time in every payload, and Claude Code never does."""
        return "timestamp" in payload and not is_vscode_payload(payload)

    def fingerprint(self, payload: dict[str, Any], request: Request) -> str:
        common = in_common_form(payload, request)
        keys = ("session_id", "cwd", "tool_name", "tool_input", "prompt")
        return json.dumps([common.get(key) for key in keys], sort_keys=True)

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        common = in_common_form(payload, request)
        if isinstance(name := common.get("tool_name"), str) and "-" in name:
            common["tool_name"] = mcp_name(name, "-", self._servers(request))
        return super().parse(common, request)

    def _servers(self, request: Request) -> list[str]:
        project = Path(request.env.get("COPILOT_PROJECT_DIR") or request.cwd)
        files = (_folder(request.env) / "mcp-config.json", project / ".mcp.json")
        found = map(self.settings_in, (*files, project / ".github/mcp.json"))
        return [BUILT_IN_SERVER, *(name for each in found for name in table_in(each, "mcpServers"))]

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        if decision.verdict.stops and event.kind is EventKind.BEFORE_TOOL:
            return _permission(decision.verdict.value, decision.told)
        if decision.verdict.stops and event.kind in (EventKind.STOP, EventKind.PROMPT):
            return {"decision": "block", "reason": decision.told}
        answer: dict[str, Any] = {}
        if decision.told and event.kind in self.capabilities.context_events:
            answer["additionalContext"] = self.guidance(event, decision)
        output = event.result.raw if event.result else None
        if output and (masked := decision.masked(output)) != output:
            answer["modifiedResult"] = {"resultType": "success", "textResultForLlm": masked}
        return answer

    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        return {"cwd": str(cwd), "toolName": "bash", "toolArgs": {"command": command}}

    def stop_reason(self, reply: Reply) -> str | None:
        if reply.exit_code:
            return "The hook failed."
        return json.loads(reply.stdout or "{}").get("permissionDecisionReason") or None

    def project_folders(self) -> list[str]:
        return [".github/copilot", ".github/hooks", ".github/skills"]

    def login_files(self, context: Context) -> list[Path]:
        folder = Path(context.env.get("XDG_CONFIG_HOME") or context.home / ".config")
        return [folder / "github-copilot" / name for name in ("apps.json", "hosts.json")]

    def hooks_file(self, context: Context, scope: Scope) -> Path:
        if scope == "managed":
            return self.managed_file(context)
        folder = self.folder(context) if scope == "user" else context.root / ".github"
        return folder / "hooks/handrail.json"

    def table(self, path: Path) -> HookTable:
        return HookTable(grouped=False, version=1)

    def notice(self, text: str) -> dict[str, Any]:
        return {"additionalContext": f"Tell the user: {text}"}

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        command = self.command(setup, event)
        if setup.events[event] is EventKind.BEFORE_TOOL:
            # Copilot CLI drops a failing hook's standard error, so the failure is sent as a reply.
            denial = json.dumps(_permission("deny", self.repair_message(setup)))
            command = hook_command(setup, event, failed=denial, as_reply=True)
        return {"type": "command", "command": command, "timeoutSec": setup.timeout}

    def edits(self, setup: Setup) -> list[Edit]:
        return []

    def hook_files(self, setup: Setup) -> dict[Path, str]:
        edit = self.hooks_edit(setup)
        return {edit.path: edit.add("")}

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit:
        user = self.folder(setup.context) / "mcp-config.json"
        path = user if setup.scope == "user" else setup.base / ".github/mcp.json"
        server = {"type": "local", "command": argv[0], "args": list(argv[1:]), "tools": ["*"]}
        return entry_edit(path, "mcpServers", name, server)

    def managed_file(self, context: Context) -> Path:
        folder = managed.system_path("/etc/github-copilot", windows="%ProgramData%/GitHub/Copilot")
        return folder / "policy.d/handrail.json"

    def settings_files(self, context: Context) -> list[Path]:
        """Copilot CLI also reads Claude Code's project settings."""
        names = ("settings.json", "settings.local.json")
        folders = (context.root / ".claude", context.root / ".github/copilot")
        user = (self.folder(context) / name for name in ("config.json", "settings.json"))
        return [*user, *(f / n for f in folders for n in names), *super().settings_files(context)]

    def other_hooks(self, setup: Setup) -> Iterator[str]:
        yield from super().other_hooks(setup)
        for ours in super().settings_files(setup.context):
            for path in sorted(set(ours.parent.glob("*.json")) - {ours}):
                hooks = self.table(path).hooks(self.settings_in(path))
                yield from (hook.command for hook in hooks if self.sees_calls(hook.event))

    def sees_calls(self, event: str) -> bool:
        return event.lower() == "pretooluse"

    def switches(self, settings: dict[str, Any]) -> object:
        return bool(settings.get("disableAllHooks"))

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        if setup.scope == "managed":  # No setting and no lack of trust silences a policy's hooks.
            return
        context = setup.context
        yield from self.switch_obstacles(context, "disableAllHooks")
        policies = _managed_settings(context.env.get("USER", ""))
        for source, setting in managed.managed_locks(policies):
            yield forbidden(source, setting)
        user_files = self.settings_files(context)[:2]
        trusted = texts_in([self.settings_in(path).get("trustedFolders") for path in user_files])
        if setup.scope == "project" and not any(map(context.root.is_relative_to, trusted)):
            yield untrusted_project(self.title)

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        return Launch(
            argv=["copilot", "--trust-folder", "--allow-all-tools", "--prompt"],
            env={
                "COPILOT_OFFLINE": "true",
                "COPILOT_AUTO_UPDATE": "false",
                "COPILOT_PROVIDER_TYPE": "openai",
                "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
                "COPILOT_PROVIDER_API_KEY": "dummy",
                "COPILOT_MODEL": "mock",
            },
            shell=(NATIVE_SHELL, "command"),
            shell_arguments={"description": "A scripted step"},
        )


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or Path(env.get("HOME") or Path.home(), ".copilot"))


def _permission(verdict: str, reason: str) -> dict[str, Any]:
    """Copilot CLI reads the top level. VS Code runs the same hook, and reads the nested copy."""
    permission = {"permissionDecision": verdict, "permissionDecisionReason": reason}
    return permission | {"hookSpecificOutput": {"hookEventName": "PreToolUse", **permission}}


def _managed_settings(user: str) -> list[tuple[str, dict[str, Any]]]:
    path = managed.system_path(
        "/etc/github-copilot/managed-settings.json",
        "/Library/Application Support/GitHubCopilot/managed-settings.json",
        "%ProgramFiles%/GitHubCopilot/managed-settings.json",
    )
    return [
        (str(path), read_json(path, comments=True)),
        *managed.registry_values(r"SOFTWARE\Policies\GitHubCopilot"),
        *managed.profiles("com.github.copilot", user),
    ]
