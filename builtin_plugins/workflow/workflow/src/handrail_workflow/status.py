"""The workflow's line in `handrail status`. It imports little, because `status` must be quick."""

from handrail import Check, Context
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog


def current_ticket(context: Context) -> list[Check]:
    if not (ticket := catalog.current(context.once(Layout))):
        return []
    if ticket.problem:
        return [Check("tickets", "fail", ticket.error.message, ticket.error.hint)]
    data = {key: getattr(ticket, key) for key in ("id", "title", "type", "phase")}
    return [Check("ticket", "info", str(ticket), data=data | {"step": ticket.record.last_outcome})]
