"""What a command is given, and what it gives back."""

from __future__ import annotations

import dataclasses
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import click

from handrail._caching import cached_property
from handrail._context import Context
from handrail._errors import HandrailError
from handrail._events import Event, EventKind
from handrail._extensions import Command
from handrail._plugins import Plugins
from handrail._registry import Registry
from handrail._reports import Check

_COLOURS = {"ok": "green", "info": "blue", "warn": "yellow", "fail": "red"}


@dataclass(frozen=True)
class Result:
    data: Any = None
    """For `--json` and `Context.call`: plain values, paths, dataclasses or pydantic models."""
    text: str = ""
    """For people. `click.style` is dropped where colour is not wanted."""
    failed: bool = False
    """A stop, a finding or a failed check: exit status 1."""


@dataclass
class Invocation:
    """One run of the CLI, with its global options."""

    plugins: Plugins
    env: Mapping[str, str]
    cwd: Path
    json: bool = False
    no_input: bool = False
    quiet: bool = False
    offline: bool = False
    verbose: bool = False
    command: str = ""
    """The words that name the command, such as `engine status`."""

    @cached_property
    def context(self) -> Context:
        return Context(self.plugins, Event(kind=EventKind.OTHER, cwd=self.cwd), self.env)

    @property
    def commands(self) -> list[Command]:
        """Every part of the command line."""
        # A new context, because the cached one must wait until `--cwd` has been parsed.
        event = Event(kind=EventKind.OTHER, cwd=self.cwd)
        return Registry(Context(self.plugins, event, self.env)).commands

    @property
    def interactive(self) -> bool:
        """Whether a person at a terminal can be asked."""
        return not self.no_input and sys.stdin.isatty() and sys.stderr.isatty()

    @property
    def shows_progress(self) -> bool:
        """Whether to draw progress, on standard error."""
        return not (self.json or self.quiet) and sys.stderr.isatty()

    def require_person(self) -> None:
        """Refuse unless a person is at a terminal. No option stands in for one."""
        if not self.interactive:
            raise HandrailError(
                "needs_person",
                f"`handrail {self.command}` is for a person at a terminal.",
                "Run it yourself, in a terminal of your own.",
            )

    def confirm(self, question: str, *, yes: bool = False, default: bool = False) -> bool:
        """True if `--yes` was given or a person agrees; False where nobody can be asked."""
        return yes or (self.interactive and click.confirm(question, default=default, err=True))

    def require_network(self) -> None:
        if self.offline:
            raise HandrailError(
                "offline", f"`handrail {self.command}` needs the network.", "Leave out --offline."
            )


def plain(value: Any) -> Any:
    """`value` as JSON values. Dataclass fields that are left out of `repr` are left out here."""
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def printable(text: object) -> str:
    """Someone else's text on one line, with no control character left for a terminal to obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], str(text))


def table(rows: Iterable[Sequence[object]]) -> str:
    """Rows in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def check_lines(checks: Iterable[Check]) -> str:
    lines = []
    for check in checks:
        status = click.style(f"{check.status:4}", fg=_COLOURS[check.status])
        lines.append(f"{status}  {check.name}: {printable(check.message)}")
        if check.next_step:
            lines.append(f"      Next: {printable(check.next_step)}")
    return "\n".join(lines)


def counted(number: int, noun: str) -> str:
    """As in `1 file` and `2 files`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
