"""Judges edits to a ticket's own files by the state that they would produce."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from handrail import Change, Delete, Finding, Verdict, Write
from handrail_workflow.evidence.document import EVIDENCE_FILE
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import ACCEPTED_FILE, Layout, normalize_newlines, read
from handrail_workflow.tickets import catalog, limits, phases
from handrail_workflow.tickets.record import RECORD_FILE
from handrail_workflow.tickets.ticket import PHASES, TICKET_FILE, Ticket


def as_proposed(folder: Path, changes: list[Change]) -> Ticket:
    return Ticket(
        folder, {c.path: normalize_newlines(c.after) for c in changes if c.after is not None}
    )


def transition(layout: Layout, before: Ticket, after: Ticket) -> Iterator[Finding]:
    name = layout.context.name(after.path)
    if after.problem:
        if not (before.text and before.problem):
            message = f"This would leave {name} unreadable: {after.problem}."
            yield Finding("workflow.ticket", Verdict.DENY, message, "Keep its front matter valid.")
        return
    # A ticket with a merge conflict holds both versions, so `done` on either side counts.
    was_done = re.search(r"(?im)^status\W{1,9}done", before.text) if before.problem else None
    claims_done = (after.status == "done" and before.status != "done") or (
        after.phase == "done" and before.phase != "done"
    )
    if claims_done and not was_done:
        yield Finding(
            "workflow.done",
            Verdict.DENY,
            f"Ticket {after.id} cannot be marked done by hand: done rests on recorded evidence.",
            f"Run `handrail verify {after.id}`, then `handrail ticket close {after.id}`.",
        )
    if before.text and before.problem:
        return
    earlier = before.phase if before.type == after.type and before.text else "intake"
    moves_on = PHASES.index(after.phase) > PHASES.index(earlier) and not claims_done
    if moves_on and after.active and (gaps := phases.gaps(layout, after, after.phase)):
        message = f"Ticket {after.id} is not ready for the phase {after.phase}."
        yield Finding("workflow.phase", Verdict.DENY, message, "Supply these first.", tuple(gaps))
    yield from _loosening(before, after)


def _loosening(before: Ticket, after: Ticket) -> Iterator[Finding]:
    loosenings = limits.loosenings(before, after)
    if limits.lifts_gates(before, after):
        loosenings.append(f"lifts its gates by setting it to {after.status}")
    if loosenings:
        yield ask_person(f"This loosens ticket {after.id}.", loosenings)


def ask_person(message: str, details: list[str]) -> Finding:
    advice = "That is for a person to decide. Say why it is needed."
    return Finding("workflow.loosen", Verdict.ASK, message, advice, tuple(details))


def _moved_from(change: Change, changes: list[Change]) -> Path | None:
    """Return the file's old path, if the change only moves it to a renamed ticket folder."""
    first = change.effects[0]
    source = first.source if isinstance(first, Write) else None
    is_move = any(other.deleted and other.path == source for other in changes)
    return source if is_move and source and source.name == change.path.name else None


def check(session: Session) -> Iterator[Finding]:
    layout, changes = session.layout, session.context.changes
    for change in changes:
        folder, last = catalog.folder_of(layout, change.path), change.effects[-1]
        if isinstance(last, Delete):
            yield from _removal(session, change.path)
        elif change.path.name in (EVIDENCE_FILE, RECORD_FILE, ACCEPTED_FILE):
            if change.path.parent in (folder, layout.local) and not _moved_from(change, changes):
                yield from _forgery(layout, change)
        elif folder and change.path == folder / TICKET_FILE:
            before = Ticket((_moved_from(change, changes) or change.path).parent)
            if change.after is not None:
                yield from transition(layout, before, as_proposed(folder, changes))
            elif not before.problem and not any(getattr(e, "edit", None) for e in change.effects):
                name = layout.context.name(change.path)
                message = f"What this would write into {name} is unknown."
                advice = "Use the edit tool, or `handrail ticket set` and `handrail ticket log`."
                yield Finding("workflow.ticket", Verdict.DENY, message, advice)


def _forgery(layout: Layout, change: Change) -> Iterator[Finding]:
    """Deny an edit to an evidence file, unless the edit resolves a merge conflict."""
    if "\n<<<<<<< " not in "\n" + read(change.path):
        yield Finding(
            "workflow.evidence",
            Verdict.DENY,
            f"{layout.context.name(change.path)} is evidence, which only Handrail writes.",
            "Run `handrail verify`. Notes go in the work log: `handrail ticket log ID TEXT`.",
        )


def _removal(session: Session, path: Path) -> Iterator[Finding]:
    """Ask a person before the active ticket is deleted, because that would lift its gates."""
    ticket = session.ticket
    kept = (ticket.path, ticket.folder / RECORD_FILE) if ticket else ()
    if ticket and any(file.is_relative_to(path) and os.path.exists(file) for file in kept):
        yield ask_person(f"This removes the open ticket {ticket.id}, or its record.", [])
