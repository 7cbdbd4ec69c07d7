"""The gate after a tool call. It records what happened, and checks what scripts wrote."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from handrail import Context, Finding, HandrailError, Verdict
from handrail_workflow import knowledge
from handrail_workflow.content import Content
from handrail_workflow.discipline import cycle
from handrail_workflow.evidence import document
from handrail_workflow.gates import calls, tickets, touched
from handrail_workflow.gates.notes import CallNote
from handrail_workflow.gates.session import Session
from handrail_workflow.tickets import catalog, limits, opening
from handrail_workflow.tickets.ticket import Ticket


def check(context: Context) -> list[Finding] | None:
    if context.dry_run:
        return None
    own, session = calls.handrail_calls(context), context.once(Session)
    tool, result = context.event.tool, context.event.result
    note = CallNote.take(context)
    if tool and tool.kind == "write" and result and result.failed:
        return None
    with session.edit():
        findings = [*_tampering(session, note)]
        _follow_ticket(session, note, own)
        _keep_consent(session, note)
        _seal(session, note, own)
        _observe_tests(session)
        findings += touched.account(session, note)
    if any(call.starts("verify") for call in own):
        touched.hide_work_base(session)
    if any(change.path.parent == knowledge.learnings(session.layout) for change in context.changes):
        knowledge.write_index(session.layout)
    return [replace(finding, verdict=Verdict.WARN) for finding in findings]


def _tampering(session: Session, note: CallNote) -> Iterator[Finding]:
    """Compare the ticket with its text before the call, because a script can edit it unseen."""
    if not note.ticket or note.loosens:
        return
    folder, text = session.layout.tickets / note.ticket, note.ticket_text
    after = Ticket(folder)
    if after.text == text or not after.text:
        return
    for finding in tickets.transition(session.layout, Ticket(folder, {after.path: text}), after):
        if finding.rule == "workflow.loosen":
            session.state.setdefault("doubts", []).extend(finding.details)
            yield replace(
                finding, advice="Undo that, or closing the ticket will need a person's approval."
            )
        elif after.active:
            yield finding


def _follow_ticket(session: Session, note: CallNote, own: list[calls.HandrailCall]) -> None:
    """Bind the session to the ticket that the call opened, started or edited."""
    layout = session.layout
    ticket = _started_ticket(session, note, own) or session.ticket or _edited_ticket(session)
    if note.current and not catalog.current(layout):
        catalog.make_current(layout, note.current)
    previous = session.state.get("ticket")
    session.bind(ticket)
    if ticket and ticket.folder.name != previous:
        _adopt_earlier_work(session, ticket)


def _started_ticket(
    session: Session, note: CallNote, own: list[calls.HandrailCall]
) -> Ticket | None:
    # A session leaves a scoped ticket only with a person's approval.
    is_held = session.ticket and limits.is_scoped(session.ticket) and not note.loosens
    if not own or is_held or not (current := catalog.current(session.layout)):
        return None
    starts = any(call.starts("ticket start") for call in own)
    opens = any(call.starts("ticket new", "scope set") for call in own)
    return current if starts or (opens and not session.is_claimed_elsewhere(current)) else None


def _edited_ticket(session: Session) -> Ticket | None:
    """Begin work on the ticket whose files the call edited, unless another session has it."""
    layout, ticket = session.layout, None
    for change in session.context.changes:
        folder = catalog.folder_of(layout, change.path)
        edited = folder and catalog.under_way(layout, folder.name)
        if edited and edited.type != "epic" and not session.is_claimed_elsewhere(edited):
            opening.begin(layout, edited)
            ticket = edited
    return ticket


def _adopt_earlier_work(session: Session, ticket: Ticket) -> None:
    """Count the files that the session changed before it opened the ticket as the ticket's."""
    if (base := touched.work_base(session)) and not ticket.record.runs:
        ticket.record.base = base
        ticket.record.save(ticket.folder)
    session.state.pop("work_base", None)
    already = ticket.record.already_changed
    if own_work := already.keys() & session.state.get("touched", {}).keys():
        ticket.record.already_changed = {n: b for n, b in already.items() if n not in own_work}
        ticket.record.save(ticket.folder)


def _keep_consent(session: Session, note: CallNote) -> None:
    """Remember what a person approved. This hook runs only if the call was let through."""
    if note.checkpoint:
        session.state["past_checkpoint"] = True
    ticket = session.ticket
    if ticket and note.weakenings and not ticket.problem:
        waivers = ticket.waiving(note.weakenings, "approved by a person")
        with suppress(HandrailError):
            session.ticket = ticket.changed(waivers).save()


def _seal(session: Session, note: CallNote, own: list[calls.HandrailCall]) -> None:
    """Seal the evidence if only `handrail verify` can have written it during this call."""
    context, layout = session.context, session.layout
    verifies = [call for call in own if call.starts("verify")]
    if not verifies or calls.is_opaque(context) or any(call.run.env for call in verifies):
        return
    if any(change.path.name == document.EVIDENCE_FILE for change in context.changes):
        return
    evidence = document.load(layout, None)
    if evidence and note.saw_written(document.path_of(layout, None)):
        document.seal(context, evidence)


def _observe_tests(session: Session) -> None:
    """Record a test run that the agent started itself. `verify` records its own runs."""
    ticket = session.ticket
    # A patch needs no failing test, unless it has declared that it will change one.
    is_followed = ticket and (ticket.type in limits.GATED_TYPES or ticket.values("changed_tests"))
    if ticket and is_followed and (run := calls.test_run(session.context)):
        cycle.observe(ticket, Content(session.layout), *run)
