"""Options and helpers that the workflow's commands share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, plain, printable
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog, limits, views
from handrail_workflow.tickets.frontmatter import Value
from handrail_workflow.tickets.progress import Progress
from handrail_workflow.tickets.ticket import Ticket

ticket_argument = click.argument("ticket_id", metavar="[ID]", required=False)
force_option = click.option(
    "--force", is_flag=True, help="Allow a loosening. An agent needs a person's approval for this."
)


def open_ticket(invocation: Invocation, ticket_id: str | None) -> tuple[Layout, Ticket]:
    layout = invocation.context.once(Layout)
    return layout, catalog.find(layout, ticket_id).require_valid()


def lines(rows: Iterable[str]) -> str:
    return "\n".join(printable(row) for row in rows if row)


def amend(ticket: Ticket, fields: Mapping[str, Value | None], note: str, *, force: bool) -> Ticket:
    """Change and save a ticket. A change that loosens the ticket is refused without `force`."""
    changed = ticket.changed(fields, note)
    if not force and (loosenings := limits.loosenings(ticket, changed)):
        raise HandrailError(
            "needs_person",
            f"That loosens ticket {ticket.id}: it {'; '.join(loosenings)}.",
            "Add --force, for which an agent needs a person's approval.",
        )
    return changed.save()


def ticket_result(
    progress: Progress, rows: list[str], *, failed: bool = False, **more: Any
) -> Result:
    """Build a command's result from its text rows, the ticket's data and its next step."""
    next_step, data = progress.next_step, plain(views.info(progress.layout, progress.ticket))
    text = lines([*rows, next_step and f"Next: {next_step}"])
    return Result(data | {"next_step": next_step, **more}, text, failed)
