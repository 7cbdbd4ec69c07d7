"""Checks that a ticket's receipt has evidence from each provider that the project requires."""

from __future__ import annotations

import json

from handrail_workflow.content import Content
from handrail_workflow.layout import read
from handrail_workflow.settings import OutsideEvidence
from handrail_workflow.tickets.ticket import Ticket

RECEIPT_FILE = "receipt.json"


def missing(ticket: Ticket, content: Content) -> list[str]:
    """Return the required providers that have no evidence attached for the present content."""
    providers = content.layout.context.settings(OutsideEvidence).providers
    required = [name for name, provider in providers.items() if provider.required]
    try:
        entries = json.loads(read(ticket.folder / RECEIPT_FILE))["outside_evidence"]
        attached = {
            entry["provider"]
            for entry in entries
            if entry["provider"] in required and content.matches_commit(entry["commit"])
        }
    except (ValueError, KeyError, TypeError):
        return required
    return [name for name in required if name not in attached]
