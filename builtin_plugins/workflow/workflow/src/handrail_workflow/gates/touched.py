"""Tracks the files that a session has changed, including through scripts, and the change's size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from handrail import Finding, Run, Verdict
from handrail_workflow.content import Content, Texts, changed_lines, uncommitted
from handrail_workflow.gates import calls, edits
from handrail_workflow.gates.notes import CallNote
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import Role
from handrail_workflow.tickets import limits
from handrail_workflow.tickets.progress import size_advice
from handrail_workflow.tickets.record import Record

MAX_TOUCHED = 500


def account(session: Session, note: CallNote) -> Iterator[Finding]:
    """Add a finished call's changes to the session's totals, and report what they exceed."""
    lines = _predicted_lines(session)
    if texts := _written_by_scripts(session, note):
        lines |= {name: changed_lines(*pair) for name, pair in texts.items()}
        yield from _judge_afterwards(session, texts)
    if not lines:
        return
    _add_to_totals(session, lines)
    if (finding := outgrown(session)) and finding.fingerprint != session.state.get("noticed"):
        session.state["noticed"] = finding.fingerprint
        yield finding


def _predicted_lines(session: Session) -> dict[str, int]:
    """Estimate the changed lines of each file that the call's effects name."""
    lines = {}
    for change in session.context.changes:
        name = session.layout.name(change.path)
        if name and session.layout.role(name) is not Role.META and not name.startswith(".git/"):
            texts = [getattr(effect, "text", "") or "" for effect in change.effects]
            lines[name] = sum(text.count("\n") + 1 for text in texts)
    return lines


def _written_by_scripts(session: Session, note: CallNote) -> Texts:
    """Find the files that changed during a call whose writes could not be predicted."""
    layout, ticket = session.layout, session.ticket
    if not (note.began and calls.is_opaque(session.context)):
        return {}
    written = [
        name
        for name in uncommitted(layout.repo)
        if layout.role(name) not in (Role.META, Role.EXEMPT)
        and note.saw_written(layout.root / name)
    ]
    if not written:
        return {}
    diff = Content(layout).since("HEAD", ticket.record.already_changed if ticket else None)
    return diff.texts(name for name in written[:MAX_TOUCHED] if name in diff.files)


def _add_to_totals(session: Session, lines: dict[str, int]) -> None:
    touched = session.state.setdefault("touched", {})
    for name, count in lines.items():
        if name in touched or len(touched) < MAX_TOUCHED:
            touched[name] = touched.get(name, 0) + count
    if not (turn := session.state.get("turn", [])):
        may_have_committed = any(run.program == "git" for run in session.context.effects_of(Run))
        head = session.layout.repo.followed_status.head
        session.state["turn_base"] = None if may_have_committed else head
    session.state["turn"] = list(dict.fromkeys([*turn, *lines]))[-MAX_TOUCHED:]


def _judge_afterwards(session: Session, texts: Texts) -> Iterator[Finding]:
    layout, ticket = session.layout, session.ticket
    found = list(edits.against_ticket(layout, ticket, texts)) if ticket else []
    reported = session.state.setdefault("told", [])
    weakenings = [
        each
        for each in edits.weakenings(layout, texts)
        if each.subject not in reported and not (ticket and ticket.waived(each.subject))
    ]
    reported += [each.subject for each in weakenings]
    for finding in found + ([edits.weakening_finding(weakenings)] if weakenings else []):
        yield replace(finding, message=f"That command changed files. {finding.message}")


def outgrown(session: Session, *, again: bool = False) -> Finding | None:
    """Return a warning if the session's work is too large for its ticket, or for having none.

    The running totals overestimate, so they are checked against git before anything is reported.
    The same warning is repeated only with `again`.
    """
    layout, ticket, touched = session.layout, session.ticket, session.state.get("touched", {})
    rough = {name: count for name, count in touched.items() if layout.role(name) is Role.CODE}
    needed, _ = limits.outgrown(layout, ticket, rough)
    if not needed or (needed == session.state.get("noticed") and not again):
        return None
    start = ticket.record if ticket else Record()
    diff = Content(layout).since(start.base, start.already_changed)
    exact = {name: count for name, count in diff.code_lines.items() if name in rough}
    session.state["touched"] = {n: c for n, c in touched.items() if n not in rough} | exact
    needed, why = limits.outgrown(layout, ticket, exact)
    if not needed:
        return None
    problem = f"has outgrown the {ticket.type} {ticket.id}" if ticket else "has no ticket"
    message = f"This change {problem}: {why}."
    advice = size_advice(ticket, needed)
    return Finding("workflow.size", Verdict.WARN, message, advice, fingerprint=needed)
