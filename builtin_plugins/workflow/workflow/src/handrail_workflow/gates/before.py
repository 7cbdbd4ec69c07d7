"""The gate before a tool call."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from handrail import Context, Finding, HandrailError, Verdict
from handrail_workflow.content import Texts
from handrail_workflow.evidence import document
from handrail_workflow.gates import calls, edits, tickets, touched
from handrail_workflow.gates.notes import CallNote
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog, limits
from handrail_workflow.tickets.ticket import Ticket


def check(context: Context) -> list[Finding]:
    own, session = calls.handrail_calls(context), context.once(Session)
    layout, ticket = session.layout, session.ticket
    changed = edits.proposed(layout, context.changes)
    findings = [
        *tickets.check(session),
        *_commands(session, own),
        *touched.lacks_ticket(session, changed),
    ]
    if ticket and changed:
        # One patch may bring the plan, the next phase and the first code together.
        is_edited = any(c.path.parent == ticket.folder and not c.deleted for c in context.changes)
        proposed = tickets.as_proposed(ticket.folder, context.changes) if is_edited else ticket
        findings += edits.against_ticket(layout, proposed, changed)
    note = CallNote(loosens=any(finding.rule == "workflow.loosen" for finding in findings))
    if weakenings := edits.weakenings(layout, changed):
        findings.append(edits.weakening_finding(weakenings))
        note.weakenings = [each.subject for each in weakenings]
    if checkpoint := _checkpoint(session, changed):
        findings.append(checkpoint)
        note.checkpoint = True
    if context.dry_run or any(finding.verdict is Verdict.DENY for finding in findings):
        return findings
    _prepare(session, own, note)
    return findings


def _prepare(session: Session, own: list[calls.HandrailCall], note: CallNote) -> None:
    """Store what the call itself and the hook after it need to know."""
    ticket = session.ticket
    if own or calls.is_opaque(session.context):
        note.began = time.time_ns()
        if ticket:
            note.ticket, note.ticket_text = ticket.folder.name, ticket.text
    if any(call.starts("ticket", "scope", "verify", "receipt") for call in own):
        note.current = _point_at(session.layout, ticket)
    touched.note_commit(session)
    if any(call.starts("verify") for call in own):
        touched.show_work_base(session)
    note.save(session.context)


def _point_at(layout: Layout, ticket: Ticket | None) -> str:
    """Make the session's ticket the checkout's current one, and return the previous folder name.

    A `handrail` command does not know which session runs it, so this is how it finds the right
    ticket.
    """
    was, meant = (each.folder.name if each else "" for each in (catalog.current(layout), ticket))
    if was != meant:
        with suppress(OSError, HandrailError):
            catalog.make_current(layout, meant)
    return was


def _checkpoint(session: Session, changed: Texts) -> Finding | None:
    layout = session.layout
    limit = limits.checkpoint(layout, session.ticket) if changed else None
    if not limit or session.state.get("past_checkpoint"):
        return None
    new = [name for name in changed if limits.in_blast_radius(layout, name)]
    earlier = [n for n in session.state.get("touched", {}) if limits.in_blast_radius(layout, n)]
    if not new or len(names := sorted({*earlier, *new})) <= limit:
        return None
    message = f"The work would reach {len(names)} files, past the checkpoint of {limit}."
    advice = "Tell the person your plan. They are asked once."
    return Finding("workflow.checkpoint", Verdict.ASK, message, advice, tuple(names))


def _commands(session: Session, own: list[calls.HandrailCall]) -> Iterator[Finding]:
    """Ask a person before a `handrail` command loosens a ticket or accepts changed tests."""
    ticket, closing = session.ticket, False
    for call in own:
        line = " ".join(("handrail", *call.words))[:300]
        if call.starts("verify") and call.may_have("--accept-tests"):
            latest = document.load(session.layout, None)
            details = latest.lost_tests if latest else []
            yield tickets.ask_person("This accepts changes to existing tests.", [*details, line])
        elif call.starts("ticket close", "ticket advance"):
            closing = closing or call.starts("ticket close")
            if ticket and (unapproved := session.state.get("doubts")):
                message = f"Ticket {ticket.id} was loosened by a script, without anyone's consent."
                yield tickets.ask_person(message, unapproved)
        elif message := _loosening(session, call, closing):
            yield tickets.ask_person(message, [line])


def _loosening(session: Session, call: calls.HandrailCall, closing: bool) -> str:
    """Say how a command loosens a ticket. The commands refuse all other loosenings themselves."""
    ticket = session.ticket
    is_forced = call.starts("ticket set", "scope set") and call.may_have("--force")
    if is_forced or call.starts("ticket waive"):
        return "This loosens a ticket."
    if call.starts("scope add", "scope clear"):
        target = ticket or catalog.default(session.layout)
        widens = call.may_have("--ticket") or (target and limits.is_scoped(target))
        return "This widens the declared scope." if widens else ""
    if not ticket or closing:
        return ""
    if ticket.type in limits.GATED_TYPES and _sets_aside(session.layout, call, ticket):
        return f"This lifts the gates of ticket {ticket.id} without finishing it."
    if limits.is_scoped(ticket) and _leaves(call, ticket):
        return f"This leaves ticket {ticket.id} and its scope behind."
    return ""


def _sets_aside(layout: Layout, call: calls.HandrailCall, ticket: Ticket) -> bool:
    """Return whether the command cancels `ticket` or moves it to the backlog."""
    if not call.starts("ticket set"):
        return False
    words = [part for word in call.words[2:] for part in word.split("=")]
    statuses = [value for option, value in pairwise(words) if option == "--status"]
    if all(status in ("in_progress", "blocked") for status in statuses):
        return False
    operands = [word for previous, word in pairwise(["", *words]) if not previous.startswith("--")]
    named = [
        found for word in operands if word[:1] != "-" for found in catalog.lookup(layout, word)
    ]
    return not named or any(found.folder == ticket.folder for found in named)


def _leaves(call: calls.HandrailCall, ticket: Ticket) -> bool:
    if call.starts("ticket new"):
        return not call.has("--backlog")
    own_names = {ticket.id.lower(), ticket.slug, ticket.folder.name.lower()}
    return call.starts("ticket start") and not own_names & {word.lower() for word in call.words}
