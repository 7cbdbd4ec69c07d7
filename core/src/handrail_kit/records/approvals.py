"""The records of the `Approvals` service."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

__all__ = ["StopStatus", "WaitingStop"]


@dataclass(frozen=True, kw_only=True)
class WaitingStop:
    """A stopped call that has not run since, and that a person can still approve."""

    id: str
    """The id of the newest attempt, for `handrail approve` and `handrail allow`."""
    time: datetime
    attempts: int
    host: str
    session: str
    cwd: Path
    call: str
    """The redacted command, or the tool and its paths."""
    rules: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class StopStatus:
    """What a person can still do about one logged stop."""

    state: Literal["open", "approved", "expired", "final"]
    """An `open` stop can be approved, an `expired` one no longer, and a `final` one never."""
    can_allow: bool
    """Whether `handrail allow` still knows the stop."""
