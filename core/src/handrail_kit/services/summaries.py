"""The `Summaries` service: what agents did in a session or a period, and what needs a person."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.summaries import CallLoss, Summary

__all__ = ["Summaries"]


@provided_by("summary")
class Summaries(Protocol):
    """Summarises agents' work."""

    def summarise(self, *, session: str = "", since: datetime | None = None) -> Summary | None:
        """Summarise a session, a period in this project, or else this project's latest session.

        `session` may be the beginning of an id. Returns None if nothing was logged.
        """

    def losses(self) -> list[CallLoss]:
        """Every loss in this worktree, from any session, newest first."""
