"""Converts tickets to plain values, for `--json` and for the `Tickets` service."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from handrail import Context
from handrail_kit.records.tickets import TicketInfo
from handrail_workflow.gates.session import sessions_by_ticket
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog
from handrail_workflow.tickets.closing import done_by_hand
from handrail_workflow.tickets.ticket import Ticket

_SCOPE_LISTS = (
    *("scope", "out_of_scope", "done_when", "files_in", "files_out"),
    *("verify_commands", "patch_order"),
)
_SCOPE_VALUES = ("rollback", "blast_radius", "checkpoint_files")


def _current_folder(context: Context) -> Path | None:
    ticket = catalog.current(context.once(Layout))
    return ticket.folder if ticket else None


def info(layout: Layout, ticket: Ticket) -> TicketInfo:
    return TicketInfo(
        id=ticket.id,
        slug=ticket.slug,
        title=ticket.title,
        type=ticket.type,
        phase=ticket.phase,
        status=ticket.status,
        goal=ticket.goal,
        parent=ticket.value("parent") or None,
        epic=ticket.value("epic") or None,
        external_issue=ticket.value("external_issue") or None,
        created=ticket.value("created") or None,
        last_modified=ticket.value("last_modified") or None,
        blocked_on=tuple(ticket.values("blocked_on")),
        depends_on=tuple(ticket.values("depends_on")),
        external_prs=tuple(ticket.values("external_prs")),
        path=layout.name(ticket.folder) or ticket.folder.as_posix(),
        unproven=done_by_hand(layout, ticket),
        archived=ticket.folder.parent != layout.tickets,
        base=ticket.record.base if ticket.record.exists else None,
        sessions=layout.context.once(sessions_by_ticket).get(ticket.folder.name, {}),
        current=ticket.folder == layout.context.once(_current_folder),
        problem=ticket.error.message if ticket.problem else None,
        body=ticket.body,
    )


def scope_of(ticket: Ticket) -> dict[str, Any]:
    return {
        "goal": ticket.goal or None,
        **{key: ticket.values(key) for key in _SCOPE_LISTS},
        **{key: ticket.value(key) or None for key in _SCOPE_VALUES},
    }


def scope_lines(ticket: Ticket) -> list[str]:
    given = {key: ticket.value(key) or value for key, value in scope_of(ticket).items() if value}
    return [f"{key.replace('_', ' ').capitalize()}: {value}" for key, value in given.items()]
