"""The records of the `Tickets` service."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

__all__ = ["TicketInfo"]


@dataclass(frozen=True)
class TicketInfo:
    """One ticket. `handrail ticket list --json` prints the same fields, except `body`."""

    id: str
    slug: str
    title: str
    type: str
    """The kind of work, such as `patch`, `task`, `feature` or `epic`."""
    phase: str
    status: str
    """`in_progress`, `blocked`, `backlog`, `done`, `cancelled`, `superseded` or `wontfix`."""
    goal: str
    parent: str | None
    """The id of the epic or feature that this ticket is part of."""
    epic: str | None
    """The name of its epic, in tickets that another tool wrote."""
    external_issue: str | None
    """The URL of its issue in a tracker."""
    created: str | None
    last_modified: str | None
    blocked_on: tuple[str, ...]
    depends_on: tuple[str, ...]
    external_prs: tuple[str, ...]
    path: str
    """The ticket's folder: relative to the project's root, or absolute if it lies outside."""
    unproven: bool
    """Whether the status was set to `done` by hand."""
    archived: bool
    base: str | None
    """The commit at which the work began."""
    sessions: Mapping[str, str]
    """The id of each agent session that worked on the ticket, with the time when it began."""
    current: bool
    """Whether this is the ticket that was last opened or started in this checkout."""
    problem: str | None
    """Why `ticket.md` cannot be read. The other fields then hold defaults."""
    body: str = field(repr=False)
    """The text of `ticket.md` after its front matter."""
