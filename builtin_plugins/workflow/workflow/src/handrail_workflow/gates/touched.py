"""Keeps account of the files that a session has changed, by scripts too, and of their size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from handrail import Finding, Run, Verdict
from handrail_workflow.content import Content, Texts, changed_lines, uncommitted
from handrail_workflow.gates import calls, edits
from handrail_workflow.gates.notes import Note
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import Role
from handrail_workflow.tickets import limits
from handrail_workflow.tickets.record import Record
from handrail_workflow.tickets.standing import to_grow

MOST_TOUCHED = 500


def account(session: Session, note: Note) -> Iterator[Finding]:
    context, layout, ticket = session.context, session.layout, session.ticket
    named = {name: change for change in context.changes if (name := layout.name(change.path))}
    lines = {
        name: sum((getattr(effect, "text", "") or "").count("\n") + 1 for effect in change.effects)
        for name, change in named.items()
        if layout.role(name) is not Role.META and not name.startswith(".git/")
    }
    dirty = uncommitted(layout.repo) if note.began and calls.is_opaque(context) else []
    counted = (name for name in dirty if layout.role(name) not in (Role.META, Role.EXEMPT))
    if unseen := [name for name in counted if note.saw_written(layout.root / name)][:MOST_TOUCHED]:
        diff = Content(layout).since("HEAD", ticket.record.already_changed if ticket else None)
        texts = diff.texts(name for name in unseen if name in diff.files)
        lines |= {name: changed_lines(*pair) for name, pair in texts.items()}
        yield from _in_hindsight(session, texts)
    if not lines:
        return
    touched = session.state.setdefault("touched", {})
    for name, count in lines.items():
        if name in touched or len(touched) < MOST_TOUCHED:
            touched[name] = touched.get(name, 0) + count
    if not (turn := session.state.get("turn", [])):
        may_have_committed = any(run.program == "git" for run in context.effects_of(Run))
        session.state["turn_base"] = (
            None if may_have_committed else layout.repo.followed_status.head
        )
    session.state["turn"] = list(dict.fromkeys([*turn, *lines]))[-MOST_TOUCHED:]
    if (finding := outgrown(session)) and finding.fingerprint != session.state.get("noticed"):
        session.state["noticed"] = finding.fingerprint
        yield finding


def _in_hindsight(session: Session, texts: Texts) -> Iterator[Finding]:
    layout, ticket = session.layout, session.ticket
    found = list(edits.against_ticket(layout, ticket, texts)) if ticket else []
    told = session.state.setdefault("told", [])
    weakenings = [
        each
        for each in edits.weakenings(layout, texts)
        if each.subject not in told and not (ticket and ticket.waived(each.subject))
    ]
    told += [each.subject for each in weakenings]
    for finding in found + ([edits.weakening_finding(weakenings)] if weakenings else []):
        yield replace(finding, message=f"That command changed files. {finding.message}")


def outgrown(session: Session, *, again: bool = False) -> Finding | None:
    """The running count is rough and only too high, so git is asked before anything is said."""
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
    told = f"has outgrown the {ticket.type} {ticket.id}" if ticket else "has no ticket"
    message = f"This change {told}: {why}."
    advice = to_grow(ticket, needed)
    return Finding("workflow.size", Verdict.WARN, message, advice, fingerprint=needed)
