"""The records of the `Checkpoints` service."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

__all__ = ["Checkpoint", "FileChange", "Loss", "Session"]


@dataclass(frozen=True)
class Checkpoint:
    """The state of a project just before a call."""

    id: str
    time: datetime
    command: str
    """The call that followed the checkpoint, with secrets masked."""
    session: str
    host: str
    lost: Mapping[str, str]
    """What that call destroyed and has not come back, by name, with how it was lost."""


@dataclass(frozen=True)
class FileChange:
    """How one file differs between two moments."""

    path: str
    """Relative to the project, with `/`. A file outside the project has its absolute path."""
    change: str
    """`added`, `deleted` or `modified`."""
    diff: str = ""
    """A unified diff with secrets masked, if one was asked for."""
    withheld: str = ""
    """Why there is no diff, such as `binary or large`."""
    session: str = ""
    """The session that last changed the file. Empty if a person did, or if it is unknown."""


@dataclass(frozen=True)
class Loss:
    """A person's work that one call deleted, emptied, reverted, overwrote or dropped from git."""

    checkpoint: str
    time: datetime
    session: str
    command: str
    lost: Mapping[str, str]
    """Each file's path, or a description such as `branch topic`, with how it was lost."""
    not_kept: Mapping[str, str]
    """Those of `lost` that cannot be restored, with the reason."""
    restored: bool
    """Whether everything in `lost` has come back."""
    undo_command: str
    """The shell command that restores `lost` and nothing else. Empty if nothing was kept."""
    missing: frozenset[str]
    """Those of `lost` that have not come back."""


@dataclass(frozen=True)
class Session:
    """An agent's session that made at least one call which could change files."""

    id: str
    host: str
    started: datetime
    last_active: datetime
