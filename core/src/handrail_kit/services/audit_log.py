"""The `AuditLog` service: the decisions that Handrail has made, on every host."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.audit_log import (
        DayActivity,
        LikelyFalseAlarm,
        LogEntry,
        LoggedSession,
        LogQuery,
    )

__all__ = ["AuditLog"]


@provided_by("audit")
class AuditLog(Protocol):
    """Reads the audit log, and adds what people do to it."""

    def entries(self, query: LogQuery) -> Iterator[LogEntry]:
        """The matching entries, newest first. They are read as the iterator advances."""

    def last_fired(self, host: str) -> datetime | None:
        """When the host last called its hook, if that was within 30 days."""

    def activity(self, since: datetime | None = None) -> list[DayActivity]:
        """The counts of all projects for each day that has entries, oldest first."""

    def likely_false_alarms(self, query: LogQuery) -> list[LikelyFalseAlarm]:
        """The matching stops that look like false alarms, with the likeliest first."""

    def projects(self) -> list[Path]:
        """The root of every project that has entries, in alphabetical order."""

    def sessions(self, query: LogQuery) -> list[LoggedSession]:
        """The sessions that have matching entries, with the most recently active first."""

    def record_action(self, command: str, description: str) -> None:
        """Log a person's command that changes what is stopped. Raises if it cannot be logged."""
