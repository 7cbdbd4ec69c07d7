"""The `Approvals` service: the stops that wait for a person, and whether stops are paused."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.approvals import StopStatus, WaitingStop
    from handrail_kit.records.audit_log import LogEntry

__all__ = ["Approvals"]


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
