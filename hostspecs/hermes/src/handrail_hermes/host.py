"""Answers and installs the hooks of Hermes Agent.

Hermes lets a call run when a shell hook fails, and shell hooks cannot change a tool's result.
Handrail therefore installs a plugin, `shim.py`, which sends Claude Code's payloads.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from handrail import Context, Decision, Event, EventKind, Skill, ToolResult, read_text
from handrail.hosts import Capabilities, Edit, Obstacle, Setup, client_argv
from handrail_hermes import config
from handrail_hermes.tools import TOOLS
from handrail_kit.hosts import (
    CommonAdapter,
    CommonPayload,
    ShimHost,
    managed,
    repair_message,
    skill_files,
)
from handrail_kit.hosts.roles import Launch, Launchable
from handrail_kit.json_data import table_in

HOOKLESS_MODES = ("HERMES_SAFE_MODE", "HERMES_IGNORE_USER_CONFIG")


class Hermes(CommonAdapter, ShimHost, Launchable):
    name = "hermes"
    title = "Hermes Agent"
    program = "hermes"
    scopes = ("user",)
    folder_name = ".hermes"
    shim_name = "plugins/handrail/__init__.py"
    shim_source = Path(__file__).with_name("shim.py")
    login_names = ("auth.json", ".env", ".anthropic_oauth.json")
    shows_messages = False  # It often runs behind a chat service, with no terminal.
    tools = TOOLS
    capabilities = Capabilities(
        asks=False,
        fails_closed=True,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.PROMPT, EventKind.AFTER_TOOL),
        replaces_output=("shell", "read", "fetch", "mcp"),
        starting_instructions=("AGENTS.md",),
        tested_with="0.19.0",
        limits=(
            "`--safe-mode` starts it without hooks, and each profile needs its own install.",
            "A prompt cannot be refused, and a turn goes on only if a file tool changed something.",
            "Commands for a Docker or SSH terminal are judged as if they ran on this machine.",
        ),
    )
    session_variables = ("HERMES_SESSION_ID",)
    disarming_arguments = {
        "hermes": (
            *("--safe-mode", "--ignore-user-config", *HOOKLESS_MODES, "HOME", "HERMES_HOME"),
            *(f"{verb} handrail" for verb in ("disable", "remove", "rm", "uninstall")),
        )
    }

    def tool_result(self, payload: CommonPayload) -> ToolResult:
        response = table_in(payload.tool_response)
        has_ended = payload.tool_name == "terminal" and "session_id" not in response
        exit_code = response.get("exit_code") if has_ended else None
        failed = bool(exit_code or response.get("error"))
        return replace(super().tool_result(payload), exit_code=exit_code, failed=failed)

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        answer = super().answer(event, decision)
        self.add_masked_output(answer, event, decision)
        return answer

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("HERMES_HOME") or context.home / self.folder_name)

    def hook_files(self, setup: Setup) -> dict[Path, str]:
        path = self.shim_file(setup.context, setup.scope)
        facts = {
            "argv": [*client_argv(), self.name],
            "events": {name: kind.value for name, kind in setup.events.items()},
            "timeout": setup.timeout,
            "failed": repair_message(setup, path.parent),
        }
        source = self.shim_source.read_text("utf-8").replace("] = {}", f"] = {facts!r}", 1)
        return {path: source, path.with_name("plugin.yaml"): "name: handrail\n"}

    def _config_file(self, context: Context) -> Path:
        return self.folder(context) / "config.yaml"

    def edits(self, setup: Setup) -> list[Edit]:
        return [Edit(self._config_file(setup.context), config.enable, config.disable)]

    def guidance_files(self, setup: Setup, skills: Sequence[Skill]) -> dict[Path, str]:
        is_users = setup.scope == "user"
        return skill_files(self.folder(setup.context) / "skills", skills) if is_users else {}

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit:
        server = {"command": argv[0], "args": list(argv[1:])}
        add, remove = (
            partial(f, name, server) for f in (config.with_server, config.without_server)
        )
        return Edit(self._config_file(setup.context), add, remove)

    def protected_files(self, context: Context) -> list[Path]:
        shim = self.shim_file(context, "user")
        return [shim, shim.with_name("plugin.yaml"), self._config_file(context)]

    def disarms(self, path: Path, before: str, after: str | None) -> bool:
        if path.name != "config.yaml" or after is None:
            return before != after
        return config.is_enabled(before) and not config.is_enabled(after)

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        yield from self.variable_obstacles(setup.context, *HOOKLESS_MODES)
        policy = managed.system_path("/etc/hermes/config.yaml")
        if config.rules_out(read_text(policy) or ""):
            yield managed.forbidden(str(policy), "plugins")

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        argv = ["hermes", "chat", "--provider", "custom", "--model", "mock", "--yolo", "--quiet"]
        env = {"CUSTOM_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "TIRITH_ENABLED": "false"}
        return Launch(argv=[*argv, "--query"], env=env, shell=("terminal", "command"))
