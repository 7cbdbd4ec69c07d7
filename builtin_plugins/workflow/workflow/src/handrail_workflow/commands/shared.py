"""What the commands have in common."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, printable
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import limits, shelf, views
from handrail_workflow.tickets.frontmatter import Value
from handrail_workflow.tickets.standing import Standing
from handrail_workflow.tickets.ticket import Ticket

ticket_argument = click.argument("ticket_id", metavar="[ID]", required=False)
force_option = click.option(
    "--force", is_flag=True, help="Allow a loosening. An agent's use of it is put to a person."
)


def opened(invocation: Invocation, ticket_id: str | None) -> tuple[Layout, Ticket]:
    layout = invocation.context.once(Layout)
    return layout, shelf.find(layout, ticket_id).sound()


def lines(rows: Iterable[str]) -> str:
    return "\n".join(printable(row) for row in rows if row)


def amend(ticket: Ticket, fields: Mapping[str, Value | None], note: str, *, force: bool) -> Ticket:
    changed = ticket.changed(fields, note)
    if not force and (loosenings := limits.loosenings(ticket, changed)):
        raise HandrailError(
            "needs_person",
            f"That loosens ticket {ticket.id}: it {'; '.join(loosenings)}.",
            "Add --force, which is put to a person when an agent uses it.",
        )
    return changed.save()


def told(standing: Standing, rows: list[str], *, failed: bool = False, **more: Any) -> Result:
    """The ticket as it now is, and its next step."""
    next_step, data = standing.next_step, views.summary(standing.layout, standing.ticket)
    text = lines([*rows, next_step and f"Next: {next_step}"])
    return Result(data | {"next_step": next_step, **more}, text, failed)
