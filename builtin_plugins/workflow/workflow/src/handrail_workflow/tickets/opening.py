"""Creates tickets and begins work on them."""

from __future__ import annotations

import re
import secrets
from pathlib import Path

from handrail import HandrailError
from handrail_kit.git import commit_id
from handrail_workflow.content import Content
from handrail_workflow.layout import Layout, read, write_file
from handrail_workflow.tickets import catalog, phases
from handrail_workflow.tickets.frontmatter import Value
from handrail_workflow.tickets.ticket import TICKET_FILE, Ticket, now, one_line

TEMPLATES = Path(__file__).parent.parent / "templates"
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_FEATURE_FILES = {phases.SPEC: "spec", phases.SCENARIOS: "scenarios", phases.PLAN: "plan"}


def slug_of(text: str) -> str:
    slug = re.sub(r"[\W_]+", "-", text.lower()).strip("-")[:60].rstrip("-")
    if not slug:
        raise HandrailError(
            "usage", f"'{text}' cannot be turned into a slug.", "Use words, as in `fix-login`."
        )
    return slug


def scaffold(ticket: Ticket) -> None:
    """Create a feature's missing documents from the templates."""
    if ticket.type != "feature":
        return
    for name, template in _FEATURE_FILES.items():
        if not (ticket.folder / name).exists():
            write_file(ticket.folder / name, read(TEMPLATES / f"{template}.md"))


def create(layout: Layout, name: str, title: str, fields: dict[str, Value | None]) -> Ticket:
    layout.require_enrolment()
    slug = slug_of(name)
    commit_id(layout.repo)  # Fail before anything is written if git cannot be used.
    # Letters at both ends keep YAML readers from taking the id for a number.
    letters = _CROCKFORD[10:]
    middle = "".join(secrets.choice(_CROCKFORD) for _ in range(4))
    new_id = secrets.choice(letters) + middle + secrets.choice(letters)
    folder = layout.tickets / f"{new_id}-{slug}"
    heading = one_line(title or slug.replace("-", " ").capitalize())
    blank = Ticket(folder, {folder / TICKET_FILE: f"---\n---\n\n# {heading}\n"})
    is_feature = fields["type"] == "feature"
    waits = is_feature or fields["type"] == "epic" or fields.get("blocked_on")
    front_matter: dict[str, Value | None] = {"id": new_id, "slug": slug, "type": fields["type"]}
    front_matter |= {"phase": "intake" if waits else "implement", "status": "in_progress"}
    front_matter |= {key: value for key, value in fields.items() if value}
    front_matter |= {"inspiration_contract": "v1" if is_feature else None, "created": now()}
    ticket = blank.changed(front_matter, "Created")
    scaffold(ticket.save())
    return ticket


def begin(layout: Layout, ticket: Ticket) -> None:
    """Record the commit at which the work starts, and make this the checkout's current ticket."""
    if not ticket.record.exists:
        ticket.record.base, ticket.record.first_phase = commit_id(layout.repo), ticket.phase
        ticket.record.already_changed = Content(layout).since(ticket.record.base).files
        ticket.record.save(ticket.folder)
    if ticket.type != "epic":
        catalog.make_current(layout, ticket.folder.name)
