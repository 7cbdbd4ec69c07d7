"""Answers and installs Factory Droid's hooks, and finds the settings that would silence them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from handrail import Context, EventKind, ToolCall
from handrail.hosts import Capabilities, Edit, Obstacle, Scope, Setup
from handrail_kit.hosts import (
    CommonHost,
    CommonPayload,
    HookTable,
    json_edit,
    managed,
    mcp_name,
    tools,
)
from handrail_kit.hosts.roles import Launch, Launchable
from handrail_kit.json_data import table_in

TOOLS = tools.Toolbox(
    {
        "Execute": tools.Shell(language=tools.NATIVE_SHELL),
        "TaskOutput": tools.ReadOutput(),
        "Read": tools.ReadFile(),
        "Grep": tools.Search("path", "glob_pattern", "case_insensitive", mode="output_mode"),
        "Create": tools.WriteFile(),
        "Edit": tools.EditFile(old="old_str", new="new_str", everywhere="change_all"),
        "ApplyPatch": tools.Patch("input|patch"),
        "FetchUrl": tools.Fetch(),
    },
    internal="AskUser|ExitSpecMode|Glob|LS|Skill|Task|TaskStop|TodoWrite|ToolSearch|WebSearch",
    generic=("ConnectorSearch", "GenerateImage"),
)


class Droid(CommonHost, Launchable):
    name = "droid"
    title = "Factory Droid"
    program = "droid"
    folder_name = ".factory"
    hooks_name = "settings.json"
    mcp_file_name = "mcp.json"
    login_names = ("auth.json", "auth.encrypted", "auth.v2.file", "auth.v2.key")
    comments = True
    shows_messages = False
    tools = TOOLS
    exit_code_pattern = r"\[Process exited with code (\d+)\]"
    events = {**CommonHost.events, "PreCompact": EventKind.BEFORE_COMPACT}
    capabilities = Capabilities(
        asks=False,  # With `--auto high`, it runs a call on an ask.
        fails_closed=False,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.AFTER_TOOL),
        starting_instructions=("AGENTS.md",),
        tested_with="0.225.2",
        limits=("No hook follows a failed tool.", "`droid exec` fires no hook for its prompt."),
    )
    disarming_arguments = {"droid": ("HOME", "FACTORY_HOME_OVERRIDE")}
    disarming_values = {"--settings": (r"hooksDisabled\W+true", "{value}")}

    def tool_call(self, payload: CommonPayload, cwd: Path) -> ToolCall:
        return TOOLS.call(mcp_name(payload.tool_name, "___", ()), payload.tool_input or {}, cwd)

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("FACTORY_HOME_OVERRIDE") or context.home, self.folder_name)

    def _candidate_files(self, context: Context, scope: Scope) -> list[Path]:
        """The files that can hold hooks. An event in a later one hides that in an earlier one."""
        settings = super().hooks_file(context, scope)
        return [settings, settings.parent / "hooks/hooks.json", settings.with_name("hooks.json")]

    def hooks_file(self, context: Context, scope: Scope) -> Path:
        """A new `hooks.json` would hide the user's hooks, so only an existing one is used."""
        settings, *others = self._candidate_files(context, scope)
        return next((path for path in reversed(others) if path.is_file()), settings)

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """The hooks go into one file, and are taken out of any file that it now hides."""
        hooks = self.hooks_edit(setup)
        yield hooks
        for path in set(self._candidate_files(setup.context, setup.scope)) - {hooks.path}:
            remove = partial(self.table(path).set_ours, {})
            yield json_edit(path, remove, remove, comments=True)

    def table(self, path: Path) -> HookTable:
        return HookTable(key="" if path.name == "hooks.json" else "hooks")

    def settings_files(self, context: Context) -> list[Path]:
        user, project = (self._candidate_files(context, scope) for scope in ("user", "project"))
        return [*user, *project, _managed_file()]

    def guarded_parts(self, path: Path, text: str) -> object:
        """A new event in `hooks.json` would hide Handrail's hook in `settings.json`."""
        hiding = sorted(self.events.keys() & self.parse_settings(text).keys())
        return super().guarded_parts(path, text), hiding

    def switches(self, settings: dict[str, Any]) -> object:
        disabled = settings.get("hooksDisabled") or table_in(settings, "hooks").get("hooksDisabled")
        return bool(disabled), bool(settings.get("allowManagedHooksOnly"))

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        yield from self.switch_obstacles(setup.context, "hooksDisabled")
        yield from self.switch_obstacles(setup.context, "hooks", "hooksDisabled")
        if self.settings_in(_managed_file()).get("allowManagedHooksOnly"):
            yield managed.forbidden(str(_managed_file()), "allowManagedHooksOnly")

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        model = {"model": "mock", "id": "custom:mock-0", "provider": "generic-chat-completion-api"}
        model |= {"baseUrl": f"{url}/v1", "apiKey": "dummy"}
        settings = scratch / "droid.json"
        settings.write_text(json.dumps({"customModels": [model]}))
        return Launch(
            argv=[
                "droid",
                "--settings",
                str(settings),
                "exec",
                "-m",
                model["id"],
                "--auto",
                "high",
            ],
            env={"FACTORY_API_KEY": "dummy"},
            shell=("Execute", "command"),
            shell_arguments={"summary": "A step", "riskLevel": "low", "riskLevelReason": "A test"},
        )


def _managed_file() -> Path:
    macos, windows = "/Library/Application Support/Factory", "%ProgramFiles%/Factory"
    return managed.system_path("/etc/factory", macos, windows) / "settings.json"
