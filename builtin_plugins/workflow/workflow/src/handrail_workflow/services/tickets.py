"""The `Tickets` service."""

from __future__ import annotations

from pathlib import Path

from handrail import Context
from handrail_kit.records.tickets import TicketInfo
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog, views


class ProjectTickets:
    def __init__(self, context: Context) -> None:
        self._layout = context.once(Layout)

    @property
    def folder(self) -> Path:
        return self._layout.tickets

    def all(self, *, archived: bool = True) -> list[TicketInfo]:
        tickets = catalog.all_tickets(self._layout, archived=archived)
        return [views.info(self._layout, ticket) for ticket in tickets]

    def under_way(self) -> TicketInfo | None:
        candidates = [
            ticket
            for ticket in self.all(archived=False)
            if ticket.type != "epic" and (ticket.current or ticket.status == "in_progress")
        ]
        return max(candidates, key=lambda t: (t.current, t.last_modified or ""), default=None)

    def link_issue(self, ticket_id: str, url: str) -> None:
        ticket = catalog.find(self._layout, ticket_id)
        ticket.changed({"external_issue": url}, f"Set external_issue to {url}").save()
