"""The gate after a tool call: it records what happened, and looks at what scripts really did."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from handrail import Context, Finding, HandrailError, Verdict
from handrail_workflow import knowledge
from handrail_workflow.content import Content
from handrail_workflow.discipline import cycle
from handrail_workflow.evidence import document, outputs
from handrail_workflow.gates import calls, tickets, touched
from handrail_workflow.gates.notes import Note
from handrail_workflow.gates.session import Session
from handrail_workflow.tickets import limits, opening, shelf
from handrail_workflow.tickets.ticket import Ticket

MOST_FAILURES = 4000


def check(context: Context) -> list[Finding] | None:
    if context.dry_run:
        return None
    own, session = calls.own(context), context.once(Session)
    tool, result = context.event.tool, context.event.result
    note = Note.take(context)
    if tool and tool.kind == "write" and result and result.failed:
        return None
    with session.edit():
        findings = [*_tampering(session, note)]
        _follow_ticket(session, note, own)
        _keep_consent(session, note)
        _seal(session, note, own)
        _observe_tests(session, own)
        findings += touched.account(session, note)
    if any(change.path.parent == knowledge.learnings(session.layout) for change in context.changes):
        knowledge.write_index(session.layout)
    return [replace(finding, verdict=Verdict.WARN) for finding in findings]


def _tampering(session: Session, note: Note) -> Iterator[Finding]:
    """A script can edit a ticket unseen, so compare it with what it was."""
    if not note.ticket or note.loosens:
        return
    folder, text = session.layout.tickets / note.ticket, note.ticket_text
    after = Ticket(folder)
    if after.text == text or not after.text:
        return
    for finding in tickets.transition(session.layout, Ticket(folder, {after.path: text}), after):
        if finding.rule == "workflow.loosen":
            session.state.setdefault("doubts", []).extend(finding.details)
            yield replace(finding, advice="Undo that, or closing the ticket is put to a person.")
        elif after.active:
            yield finding


def _follow_ticket(session: Session, note: Note, own: list[calls.Own]) -> None:
    layout, ticket = session.layout, session.ticket
    is_held = ticket and limits.is_scoped(ticket) and not note.loosens
    current = shelf.current(layout) if own and not is_held else None
    starts = any(call.starts("ticket start") for call in own)
    opens = any(call.starts("ticket new", "scope set") for call in own)
    if current and (starts or (opens and not session.is_anothers(current))):
        ticket = current
    for change in session.context.changes if not ticket else ():
        folder = shelf.folder_of(layout, change.path)
        edited = folder and shelf.under_way(layout, folder.name)
        if edited and edited.type != "epic" and not session.is_anothers(edited):
            opening.begin(layout, ticket := edited)
    if note.current and not shelf.current(layout):
        shelf.make_current(layout, note.current)
    is_new = ticket and ticket.folder.name != session.state.get("ticket")
    session.bind(ticket)
    if ticket and is_new:  # Opening a ticket afterwards does not disown the work so far.
        already = ticket.record.already_changed
        if own_work := already.keys() & session.state.get("touched", {}).keys():
            ticket.record.already_changed = {n: b for n, b in already.items() if n not in own_work}
            ticket.record.save(ticket.folder)


def _keep_consent(session: Session, note: Note) -> None:
    if note.checkpoint:
        session.state["past_checkpoint"] = True
    ticket = session.ticket
    if ticket and note.weakenings and not ticket.problem:
        waivers = ticket.waiving(note.weakenings, "allowed when it was put to a person")
        with suppress(HandrailError):
            session.ticket = ticket.changed(waivers).save()


def _seal(session: Session, note: Note, own: list[calls.Own]) -> None:
    """Vouch for evidence that nothing but `handrail verify` can have written in this call."""
    context, layout = session.context, session.layout
    verifies = [call for call in own if call.starts("verify")]
    if not verifies or calls.is_opaque(context) or any(call.run.env for call in verifies):
        return
    if any(change.path.name == document.EVIDENCE_FILE for change in context.changes):
        return
    evidence = document.load(layout, None)
    if evidence and note.saw_written(document.place(layout, None)):
        document.seal(context, evidence)


def _observe_tests(session: Session, own: list[calls.Own]) -> None:
    context, ticket, result = session.context, session.ticket, session.context.event.result
    if run := calls.test_run(context):
        command, reading = run
        if ticket and ticket.type in ("task", "feature"):
            cycle.observe(ticket, Content(session.layout), command, reading)
    elif result and any(call.starts("verify") for call in own):  # It keeps the record itself.
        reading = outputs.reading(result.text, None)
    else:
        return
    session.state["failures"] = context.redact("\n".join(reading.failures))[-MOST_FAILURES:]
