"""The `Approvals` service: the stops that wait for a person, and whether stops are paused."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from handrail import provided_by
from handrail_kit.services.audit_log import LogEntry

__all__ = ["Approvals", "StopStatus", "WaitingStop"]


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


@provided_by("approvals")
class Approvals(Protocol):
    """Reads what waits for a person. Only the commands can approve, allow or pause."""

    def waiting(
        self, projects: Collection[Path] = (), sessions: Collection[str] = ()
    ) -> list[WaitingStop]:
        """The waiting stops, newest first, optionally of some project roots or some sessions."""

    def status(self, stop: LogEntry) -> StopStatus:
        """What a person can still do about a logged ask or denial."""

    def paused_until(self) -> datetime | None:
        """The end of the pause that applies to the context's project, if there is one."""
