"""The workflow's line in `handrail status`, which must be quick and so imports little."""

from handrail import Check, Context
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import shelf


def current_ticket(context: Context) -> list[Check]:
    if not (ticket := shelf.current(context.once(Layout))):
        return []
    if ticket.problem:
        return [Check("tickets", "fail", ticket.fault.message, ticket.fault.hint)]
    data = {key: getattr(ticket, key) for key in ("id", "title", "type", "phase")}
    return [Check("ticket", "info", str(ticket), data=data | {"step": ticket.record.last_outcome})]
