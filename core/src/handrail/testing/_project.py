"""A scratch project that feeds events and command lines to Handrail."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import click
from click.testing import CliRunner

from handrail import (
    Context,
    Decision,
    Effect,
    Event,
    EventKind,
    ToolCall,
    ToolResult,
    Write,
    decide,
)
from handrail._loading import load_plugins
from handrail._workspace import POLICY_FILE
from handrail.cli import Invocation, run
from handrail.state import config_dir

_installed = cache(load_plugins)
_KEPT_VARIABLES = ("SYSTEMROOT", "PATHEXT", "TEMP", "TMPDIR")
_ALWAYS_KEPT = ("setup", "inspection")
"""These plugins judge nothing, and tests of any other plugin use their commands."""


def scratch_environment(home: Path) -> dict[str, str]:
    """Give `home` a git identity, and return an environment with nothing else of the user's."""
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    if sys.platform == "win32":  # Windows does not derive this folder from the home.
        kept["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(home / "AppData/Local")
    path = os.pathsep.join(dict.fromkeys([os.path.dirname(sys.executable), *os.get_exec_path()]))
    (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.invalid\n")
    return kept | {"HOME": str(home), "USERPROFILE": str(home), "PATH": path, "LANG": "C.UTF-8"}


@dataclass(frozen=True)
class CliRun:
    """The outcome of `Project.cli`."""

    exit_code: int
    """The exit status."""
    stdout: str
    """The standard output."""
    stderr: str
    """The standard error."""

    @property
    def data(self) -> Any:
        """The `data` of a `--json` run."""
        envelope = json.loads(self.stdout)
        assert envelope["ok"], envelope
        return envelope["data"]

    @property
    def error(self) -> dict[str, str]:
        """The `error` of a `--json` run."""
        return dict(json.loads(self.stdout)["error"])


class Project:
    """A scratch project for tests. Commands that are given to `shell` are judged and never run."""

    def __init__(self, root: Path) -> None:
        self.root = root
        """The project's folder."""
        self.plugins = _installed()
        """The loaded plugins."""
        self.session_id = "session-1"
        """The session that events belong to, unless they name their own."""

    @classmethod
    def create(cls, root: Path) -> Project:
        """Create a git repository with one commit in `root`."""
        project = cls(root)
        project.write("README.md", "# Project\n")
        project.git("init", "-q", "-b", "main", "--template=")
        project.commit()
        return project

    def use(self, *plugins: object, only: Iterable[str] | None = None) -> Project:
        """Add plugin modules or objects. `only` names the installed plugins to keep."""
        extra = {getattr(p, "__name__", type(p).__name__): p for p in plugins}
        self.plugins = load_plugins(extra, None if only is None else [*only, *_ALWAYS_KEPT])
        return self

    def write(self, name: str | Path, content: str | bytes = "text\n") -> Path:
        """Write a file, create its folders, and return its path."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def git(self, *args: str) -> str:
        """Run git in the project and return its output."""
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message: str = "Change") -> None:
        """Commit everything."""
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def user_policy(self, text: str) -> Path:
        """Write the user's `handrail.toml`."""
        return self.write(config_dir() / POLICY_FILE, text)

    def policy(self, text: str, *, trusted: bool = False) -> Path:
        """Write the project's `handrail.toml`."""
        path = self.write(POLICY_FILE, text)
        if trusted:
            self.trust(path)
        return path

    def trust(self, *names: str | Path) -> None:
        """Trust the named files as a person would with `handrail trust`."""
        from handrail.settings import Trust

        Trust(self.context()).grant({self.root / n: (self.root / n).read_bytes() for n in names})

    def context(self, event: Event | None = None, *, dry_run: bool = False) -> Context:
        """Return the context for an event, or for a command if no event is given."""
        event = event or Event(kind=EventKind.OTHER, cwd=self.root)
        event = replace(event, session_id=event.session_id or self.session_id)
        return Context(self.plugins, event, dict(os.environ), dry_run=dry_run)

    def event(self, kind: EventKind | str, **fields: Any) -> Decision:
        """Return the decision for any event, as in `event("stop", text="Done.")`."""
        return decide(self.context(Event(kind=EventKind(kind), **{"cwd": self.root, **fields})))

    def shell(self, command: str, cwd: str | Path = ".") -> Decision:
        """Return the decision for a shell command that is about to run."""
        return decide(self.context(Event.for_command(command, self.root / cwd)))

    def after_shell(self, command: str, output: str = "", exit_code: int | None = 0) -> Decision:
        """Return the decision for a shell command that has just run."""
        result = ToolResult(text=output, raw=output, exit_code=exit_code, failed=bool(exit_code))
        tool = Event.for_command(command, self.root).tool
        return self.event(EventKind.AFTER_TOOL, tool=tool, result=result)

    def effects(self, command: str, cwd: str | Path = ".") -> tuple[Effect, ...]:
        """Return what a shell command would do."""
        context = self.context(Event.for_command(command, self.root / cwd))
        effects = context.effects
        if context.faults:
            raise context.faults[0]
        return effects

    def tool(self, name: str, *effects: Effect, **fields: Any) -> Decision:
        """Return the decision for a tool call with these effects and other `ToolCall` fields."""
        return self.event(
            EventKind.BEFORE_TOOL, tool=ToolCall(name=name, effects=effects, **fields)
        )

    def propose(self, name: str | Path, content: str) -> Decision:
        """Return the decision for a tool that would write a whole file."""
        write = Write(path=(self.root / name).resolve(), spelled=str(name), text=content)
        return self.tool("Write", write, kind="write")

    def cli(self, *args: object, stdin: str | bytes = "", person: bool = False) -> CliRun:
        """Run `handrail` in this process. With `person`, `stdin` is typed at a terminal."""

        @click.command()
        def main() -> None:
            sys.exit(run([str(arg) for arg in args], self.plugins, dict(os.environ), self.root))

        interactive = property(lambda invocation: person and not invocation.no_input)
        with mock.patch.object(Invocation, "interactive", interactive):
            done = CliRunner().invoke(main, input=stdin, catch_exceptions=False)
        return CliRun(done.exit_code, done.stdout, done.stderr)
