"""The `Tickets` service: the project's tickets."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.tickets import TicketInfo

__all__ = ["Tickets"]


@provided_by("workflow")
class Tickets(Protocol):
    """Reads the tickets' files. It asks no other service, so any plugin can depend on it."""

    @property
    def folder(self) -> Path:
        """The folder that holds the tickets. It may not exist yet."""

    def all(self, *, archived: bool = True) -> list[TicketInfo]:
        """Return every ticket, including finished ones."""

    def under_way(self) -> TicketInfo | None:
        """Return the checkout's current ticket, or else the open ticket that changed last."""

    def link_issue(self, ticket_id: str, url: str) -> None:
        """Write the URL of a tracker's issue into a ticket."""
