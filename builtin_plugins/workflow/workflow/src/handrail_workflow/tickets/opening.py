"""Creates tickets and begins work on them."""

from __future__ import annotations

import re
import secrets
from pathlib import Path

from handrail import HandrailError
from handrail_workflow.content import Content, head
from handrail_workflow.layout import Layout, read, write_file
from handrail_workflow.tickets import phases, shelf
from handrail_workflow.tickets.frontmatter import Value
from handrail_workflow.tickets.ticket import TICKET_FILE, Ticket, now, one_line

TEMPLATES = Path(__file__).parent.parent / "templates"
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_FEATURE_FILES = {phases.SPEC: "spec", phases.SCENARIOS: "scenarios", phases.PLAN: "plan"}


def slug_of(text: str) -> str:
    slug = re.sub(r"[\W_]+", "-", text.lower()).strip("-")[:60].rstrip("-")
    if not slug:
        raise HandrailError("usage", f"'{text}' makes no slug.", "Use words, as in `fix-login`.")
    return slug


def scaffold(ticket: Ticket) -> None:
    """Give a feature the documents that it lacks."""
    for name, template in _FEATURE_FILES.items() if ticket.type == "feature" else ():
        if not (ticket.folder / name).exists():
            write_file(ticket.folder / name, read(TEMPLATES / f"{template}.md"))


def create(layout: Layout, name: str, title: str, fields: dict[str, Value | None]) -> Ticket:
    layout.require_enrolment()
    slug = slug_of(name)
    head(layout.repo)  # Fail before anything is written if git cannot be used.
    # Letters at both ends keep YAML readers from taking the id for a number.
    letters = _CROCKFORD[10:]
    new_id = "".join(map(secrets.choice, (letters, *[_CROCKFORD] * 4, letters)))
    folder = layout.tickets / f"{new_id}-{slug}"
    heading = one_line(title or slug.replace("-", " ").capitalize())
    blank = Ticket(folder, {folder / TICKET_FILE: f"---\n---\n\n# {heading}\n"})
    is_feature = fields["type"] == "feature"
    waits = is_feature or fields["type"] == "epic" or fields.get("blocked_on")
    known: dict[str, Value | None] = {"id": new_id, "slug": slug, "type": fields["type"]}
    known |= {"phase": "intake" if waits else "implement", "status": "in_progress"}
    known |= {key: value for key, value in fields.items() if value}
    known |= {"inspiration_contract": "v1" if is_feature else None, "created": now()}
    ticket = blank.changed(known, "Created")
    scaffold(ticket.save())
    return ticket


def begin(layout: Layout, ticket: Ticket) -> None:
    """Note where the work starts, if it has not yet, and make this the checkout's ticket."""
    if not ticket.record.exists:
        ticket.record.base, ticket.record.first_phase = head(layout.repo), ticket.phase
        ticket.record.already_changed = Content(layout).since(ticket.record.base).files
        ticket.record.save(ticket.folder)
    if ticket.type != "epic":
        shelf.make_current(layout, ticket.folder.name)
