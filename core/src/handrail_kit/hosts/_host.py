"""A complete host whose hooks lie in a JSON settings file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from handrail import Context, EventKind, read_text
from handrail.hosts import Edit, Obstacle, Scope, Setup, is_ours
from handrail_kit.hosts._adapter import CommonAdapter
from handrail_kit.hosts._commands import absent_message, hook_command, repair_message
from handrail_kit.hosts._edits import entry_edit, json_edit
from handrail_kit.hosts._hook_tables import HookTable
from handrail_kit.hosts.roles import Footprint, Protectable
from handrail_kit.json_data import parse_json, table_in


class CommonHost(CommonAdapter, Protectable, Footprint):
    """A host with Claude Code's protocol and with `{"hooks": {EVENT: [GROUP]}}` settings."""

    folder_name: ClassVar[str]
    """The host's folder in the home and in a project, such as `.claude`."""
    folder_variable: ClassVar[str] = ""
    """The environment variable that moves the folder in the home elsewhere, if there is one."""
    hooks_name: ClassVar[str] = "hooks.json"
    """The name of the file in that folder that holds the hooks."""
    mcp_file_name: ClassVar[str] = ""
    """The name of the file beside it that holds `mcpServers`, if there is one."""
    comments: ClassVar[bool] = False
    """Whether the host allows comments in its settings files."""
    failure_option: ClassVar[Mapping[str, Any]] = {}
    """The keys that make the host stop a call when its hook fails.

    Only the before-tool hook gets them, because a failing Stop hook would then loop.
    """

    def folder(self, context: Context) -> Path:
        return Path(context.env.get(self.folder_variable) or context.home / self.folder_name)

    def project_folders(self) -> Iterable[str]:
        return [self.folder_name]

    def hooks_file(self, context: Context, scope: Scope) -> Path:
        """The settings file that holds Handrail's hooks."""
        if scope == "managed":
            return self.managed_file(context)
        folder = self.folder(context) if scope == "user" else context.root / self.folder_name
        return folder / self.hooks_name

    def managed_file(self, context: Context) -> Path:
        """The machine-wide file for hooks. A host that lists `managed` in `scopes` must give it."""
        raise NotImplementedError

    def settings_files(self, context: Context) -> list[Path]:
        """The files that can hold hooks or switch them off, weakest first."""
        return [self.hooks_file(context, scope) for scope in self.scopes]

    def settings_in(self, path: Path) -> dict[str, Any]:
        """The settings in a file. They are empty if the file is missing or broken."""
        with suppress(ValueError, RecursionError):
            return self.parse_settings(read_text(path) or "")
        return {}

    def parse_settings(self, text: str) -> dict[str, Any]:
        """The settings in a file's text. Raises `ValueError`."""
        return parse_json(text, comments=self.comments)

    def strongest_setting(self, context: Context, *keys: str) -> tuple[Any, Path | None]:
        """A nested setting's value, and the strongest file that sets it. Both may be None."""
        for path in reversed(self.settings_files(context)):
            table = table_in(self.settings_in(path), *keys[:-1])
            if keys[-1] in table:
                return table[keys[-1]], path
        return None, None

    def switch_obstacles(self, context: Context, *keys: str) -> Iterator[Obstacle]:
        """An obstacle if this nested setting, which switches hooks off, is true."""
        value, path = self.strongest_setting(context, *keys)
        if value:
            yield Obstacle(f'{path} sets "{keys[-1]}"', f'Remove "{keys[-1]}" from that file.')

    def table(self, path: Path) -> HookTable:
        """How the hooks are laid out in a settings file."""
        return HookTable()

    def notice(self, text: str) -> dict[str, Any]:
        """The reply that shows a line to the user when a session starts."""
        return {"systemMessage": text}

    def repair_message(self, setup: Setup) -> str:
        """What the before-tool hook says when Handrail gives no answer."""
        return repair_message(setup, self.hooks_file(setup.context, setup.scope))

    def command(self, setup: Setup, event: str) -> str:
        """The shell command of one event's hook."""
        kind = setup.events[event]
        if kind is EventKind.SESSION_START:
            return hook_command(setup, event, absent=json.dumps(self.notice(absent_message(setup))))
        if kind is EventKind.BEFORE_TOOL:
            return hook_command(setup, event, failed=self.repair_message(setup))
        return hook_command(setup, event)

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        """The entry for one event's hook in the settings file."""
        handler = {
            "type": "command",
            "command": self.command(setup, event),
            "timeout": setup.timeout,
        }
        if setup.events[event] is EventKind.BEFORE_TOOL:
            handler.update(self.failure_option)
        return handler

    def hooks_edit(self, setup: Setup) -> Edit:
        """The change that puts Handrail's hooks among the user's."""
        path = self.hooks_file(setup.context, setup.scope)
        set_ours = self.table(path).set_ours
        add = partial(set_ours, {event: self.handler(setup, event) for event in setup.events})
        return json_edit(path, add, partial(set_ours, {}), comments=self.comments)

    def edits(self, setup: Setup) -> Iterable[Edit]:
        return [self.hooks_edit(setup)]

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit | None:
        if not self.mcp_file_name:
            return None
        path = self.hooks_file(setup.context, setup.scope).with_name(self.mcp_file_name)
        server = {"command": argv[0], "args": list(argv[1:])}
        return entry_edit(path, "mcpServers", name, server, comments=self.comments)

    def hook_commands(self, setup: Setup) -> Mapping[str, str]:
        path = self.hooks_file(setup.context, setup.scope)
        return {hook.event: hook.command for hook in self.table(path).ours(self.settings_in(path))}

    def other_hooks(self, setup: Setup) -> Iterable[str]:
        return (
            hook.command
            for path in self.settings_files(setup.context)
            for hook in self.table(path).hooks(self.settings_in(path))
            if self.sees_calls(hook.event) and hook.command and not is_ours(hook.command)
        )

    def protected_files(self, context: Context) -> list[Path]:
        return self.settings_files(context)

    def switches(self, settings: dict[str, Any]) -> object:
        """The settings that switch hooks off or change how they run.

        An agent may not change the result. It must be equal for all files that have none.
        """
        return None

    def guarded_parts(self, path: Path, text: str) -> object:
        """The parts of a protected file that an agent must not change. Raises `ValueError`."""
        settings, table = self.parse_settings(text), self.table(path)
        ours = [(hook.event, hook.matcher, hook.handler) for hook in table.ours(settings)]
        version = settings.get("version") if ours and table.version else None
        return ours, version, self.switches(settings)

    def disarms(self, path: Path, before: str, after: str | None) -> bool:
        is_folder = not path.suffix  # A protected folder, such as the plugin's, is all Handrail's.
        if after is None or is_folder:
            return True
        try:
            return self.guarded_parts(path, before) != self.guarded_parts(path, after)
        except (ValueError, RecursionError):
            return before != after
