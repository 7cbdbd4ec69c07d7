"""What a command receives and returns, and helpers for its output."""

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
    """What a command returns. The frame prints either `data` or `text`."""

    data: Any = None
    """The output for `--json`: plain values, paths, dataclasses or pydantic models."""
    text: str = ""
    """The output for people. Colours from `click.style` are dropped where they are not wanted."""
    failed: bool = False
    """Whether the exit status is 1, which stands for a stop, a finding or a failed check."""


@dataclass
class Invocation:
    """One run of the `handrail` program, with the values of its global options."""

    plugins: Plugins
    """The loaded plugins. Pass them to `run`, and use `Registry` to look into them."""
    env: Mapping[str, str]
    """The environment variables."""
    cwd: Path
    """The working directory, or the folder that `--cwd` names."""
    json: bool = False
    """Whether `--json` was given."""
    no_input: bool = False
    """Whether `--no-input` was given."""
    quiet: bool = False
    """Whether `--quiet` was given."""
    offline: bool = False
    """Whether `--offline` was given."""
    verbose: bool = False
    """Whether `--verbose` was given."""
    command: str = ""
    """The words that name the command, such as `engine status`."""

    @cached_property
    def context(self) -> Context:
        """The context for this command."""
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
        """Raise an error unless a person is at a terminal. No option can stand in for one."""
        if not self.interactive:
            raise HandrailError(
                "needs_person",
                f"`handrail {self.command}` is for a person at a terminal.",
                "Run it yourself, in a terminal of your own.",
            )

    def confirm(self, question: str, *, yes: bool = False, default: bool = False) -> bool:
        """Return True if `yes` is set or a person agrees, and False if nobody can be asked."""
        return yes or (self.interactive and click.confirm(question, default=default, err=True))

    def require_network(self) -> None:
        """Raise an error if `--offline` was given."""
        if self.offline:
            raise HandrailError(
                "offline", f"`handrail {self.command}` needs the network.", "Leave out --offline."
            )


def plain(value: Any) -> Any:
    """Return `value` as JSON values. Dataclass fields that `repr` leaves out are left out too."""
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
    """Return untrusted text on one line, with the control characters escaped for a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], str(text))


def table(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as text in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def check_lines(checks: Iterable[Check]) -> str:
    """Return checks as text, each with its coloured status and its next step."""
    lines = []
    for check in checks:
        status = click.style(f"{check.status:4}", fg=_COLOURS[check.status])
        lines.append(f"{status}  {check.name}: {printable(check.message)}")
        if check.next_step:
            lines.append(f"      Next: {printable(check.next_step)}")
    return "\n".join(lines)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in `1 file` and `2 files`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
