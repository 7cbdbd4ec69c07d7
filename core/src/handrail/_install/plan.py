"""Works out what an install or an uninstall would change. Nothing here writes."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from handrail import Context, EventKind, Gate, HandrailError
from handrail._engine import python, socket_folder
from handrail._install.transaction import FileChange, current_text
from handrail._plugins import plugin_record
from handrail.hosts import Edit, Host, Scope, Setup
from handrail.hosts._edits import client_argv, client_folder
from handrail.state import Store, digest

T = TypeVar("T")


def manifest() -> Store:
    """`setups`: what was installed where. `files`: each file's text without us, and our digest."""
    return Store("installed")


def setup_key(setup: Setup) -> str:
    return f"{setup.host}:{setup.context.root if setup.scope == 'project' else 'user'}"


def make_setup(context: Context, host: Host, scope: Scope, *, trust_hooks: bool = False) -> Setup:
    gates = [gate for gate in context.offers("handrail_gates") if isinstance(gate, Gate)]
    wanted = {EventKind.BEFORE_TOOL, *(kind for gate in gates for kind in gate.events)}
    if scope == "project":
        wanted.add(EventKind.SESSION_START)  # Tells a teammate who lacks Handrail.
    events = {name: kind for name, kind in host.events.items() if kind in wanted}
    return Setup(context, host.name, scope, events, trust_hooks)


def installed_setups(context: Context) -> Iterator[tuple[Host, Setup]]:
    """The user's and this project's: recorded here, or found in a host's files."""
    recorded = manifest().read().get("setups", {})
    scopes: tuple[Scope, ...] = ("user",) if context.root == context.home else ("user", "project")
    for host in context.hosts.values():
        for scope in scopes:
            setup = make_setup(context, host, scope)
            record = recorded.get(setup_key(setup))
            if record or host.hook_commands(setup):
                trusted = bool(record and record["trust_hooks"])
                yield host, make_setup(context, host, scope, trust_hooks=trusted)


class Plan:
    def __init__(self) -> None:
        self.manifest: dict[str, Any] = {
            "setups": {},
            "files": {},
            "folders": [],
        } | manifest().read()
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str | None] = {}
        self.modes: dict[Path, int | None] = {}

    @property
    def host_changes(self) -> list[FileChange]:
        changes = (FileChange(p, self.before[p], self.after[p], self.modes[p]) for p in self.after)
        return [change for change in changes if change.before != change.after]

    def install(self, host: Host, setup: Setup) -> None:
        for edit in host.edits(setup):
            original = self._without_us(edit)
            written = self.after[edit.path] = _edited(
                edit.add, edit.path, self.after[edit.path] or ""
            )
            if written == (original or ""):
                self.after[edit.path] = original
                self.manifest["files"].pop(str(edit.path), None)
                continue
            self.manifest["files"][str(edit.path)] = {
                "original": original,
                "digest": digest(written),
            }
            made = {str(folder) for folder in edit.path.parents if not folder.exists()}
            self.manifest["folders"] = sorted(made.union(self.manifest["folders"]))
        self.manifest["setups"][setup_key(setup)] = {"trust_hooks": setup.trust_hooks}

    def uninstall(self, host: Host, setup: Setup) -> None:
        for edit in host.edits(setup):
            self.after[edit.path] = self._without_us(edit)
            self.manifest["files"].pop(str(edit.path), None)
        self.manifest["setups"].pop(setup_key(setup), None)

    def _without_us(self, edit: Edit) -> str | None:
        """The very text from before we came, if nobody has changed the file since."""
        path = edit.path
        if path not in self.after:
            self.before[path] = self.after[path] = _edited(current_text, path, path)
            self.modes[path] = edit.mode
        if (text := self.after[path]) is None:
            return None
        record = self.manifest["files"].get(str(path))
        if record and record["digest"] == digest(text):
            original: str | None = record["original"]
            return original
        return _edited(edit.remove, path, text)

    def changes(self, context: Context) -> list[FileChange]:
        """Our own files come first, so that no hook ever lacks its client."""
        hooked = bool(self.manifest["setups"])
        found = context.plugins.found.values()
        hooks = {plugin.name: sorted(plugin.hooks) for plugin in found} if hooked else {}
        ours = {
            **(client_files() if hooked else {}),
            plugin_record().path: plugin_record().text(hooks),
            manifest().path: manifest().text(self.manifest),
        }
        own = (
            FileChange(p, _own_text(p), t, 0o600 if p.suffix else 0o700) for p, t in ours.items()
        )
        return [change for change in own if change.before != change.after] + self.host_changes


def client_files() -> dict[Path, str]:
    """A script is compiled at every run, so the one that hosts start only imports the client."""
    folder = client_folder()
    ending = "sys.exit" if os.name == "nt" else "__import__('posix')._exit"
    script = (
        f"import sys\nsys.path.insert(0, {str(folder)!a})\nfrom hook_client import main\n"
        f"{ending}(main({python()!a}, {socket_folder()!a}, *sys.argv[1:4]))\n"
    )
    return {
        **{
            folder / "hook_client" / name: (files("handrail._client") / name).read_text("utf-8")
            for name in ("__init__.py", "start.py")
        },
        folder / "client.py": script,
        folder / "hook": f'#!/bin/sh\nexec {shlex.join(client_argv())} "$@"\n',
    }


def _own_text(path: Path) -> str | None:
    with suppress(ValueError):
        return current_text(path)
    return ""


def _edited(change: Callable[[Any], T], path: Path, argument: object) -> T:
    try:
        return change(argument)
    except (ValueError, RecursionError, OSError) as error:
        raise HandrailError(
            "unreadable_settings",
            f"{path} cannot be read: {error}. Nothing was changed.",
            "Mend that file and run the command again.",
        ) from error
