"""A host that has plugins in place of command hooks."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from handrail import Context, EventKind
from handrail.hosts import VIA, Scope, Setup, client_folder
from handrail_kit.hosts._commands import hook_command, repair_message
from handrail_kit.hosts.roles import Footprint, Protectable


class ShimHost(Protectable, Footprint):
    """A host that is guarded through a shim: a small plugin that forwards its events to Handrail.

    A JavaScript shim is put after `shim_client.js`, and calls its function `ask`.
    """

    folder_name: ClassVar[str]
    """The host's folder in a project, such as `.opencode`."""
    shim_name: ClassVar[str]
    """The path at which the host finds the shim, relative to its folder."""
    shim_source: ClassVar[Path]
    """The shim's source file."""

    def absent_replies(self, setup: Setup) -> Mapping[str, Any]:
        """The replies, by event, that a project's shim uses where Handrail is not installed."""
        return {}

    def project_folders(self) -> Iterable[str]:
        return [self.folder_name]

    def shim_file(self, context: Context, scope: Scope) -> Path:
        """Where the shim is installed."""
        folder = self.folder(context) if scope == "user" else context.root / self.folder_name
        return folder / self.shim_name

    def hook_files(self, setup: Setup) -> dict[Path, str]:
        path, is_users = self.shim_file(setup.context, setup.scope), setup.scope == "user"
        facts = {
            "host": self.name,
            "events": setup.events,
            "timeout": setup.timeout,
            "client": str(client_folder()) if is_users else None,
            "env": {} if is_users else {VIA: setup.scope},
            "absent": self.absent_replies(setup),
            "failed": repair_message(setup, path),
        }
        client = Path(__file__).with_name("shim_client.js").read_text("utf-8")
        client = client.replace("SETUP = {}", f"SETUP = {json.dumps(facts, indent=2)}", 1)
        return {path: client + "\n" + self.shim_source.read_text("utf-8")}

    def hook_commands(self, setup: Setup) -> dict[str, str]:
        """The commands that do what the shim does when no engine answers."""
        if not self.shim_file(setup.context, setup.scope).is_file():
            return {}
        failures = {EventKind.BEFORE_TOOL: "Handrail cannot run."}
        return {
            event: hook_command(setup, event, failed=failures.get(kind, ""))
            for event, kind in setup.events.items()
        }

    def protected_files(self, context: Context) -> list[Path]:
        return [self.shim_file(context, scope) for scope in self.scopes]
