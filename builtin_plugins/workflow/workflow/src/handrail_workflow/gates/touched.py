"""Tracks the files that a session has changed, including through scripts, and the change's size."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from handrail import Finding, HandrailError, Run, Verdict
from handrail_kit import git
from handrail_kit.following import followed_status
from handrail_workflow.content import Content, Texts, changed_lines, uncommitted, uncommitted_texts
from handrail_workflow.gates import calls, edits
from handrail_workflow.gates.notes import CallNote
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import WORK_BASE_FILE, Role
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
        if note.saw_written(layout.root / name)
        and layout.role(name) not in (Role.META, Role.EXEMPT)
    ]
    if not written:
        return {}
    already = ticket.record.already_changed if ticket else {}
    return uncommitted_texts(layout, written[:MAX_TOUCHED], already)


def _add_to_totals(session: Session, lines: dict[str, int]) -> None:
    touched = session.state.setdefault("touched", {})
    for name, count in lines.items():
        if name in touched or len(touched) < MAX_TOUCHED:
            touched[name] = touched.get(name, 0) + count
    if not (turn := session.state.get("turn", [])):
        may_have_committed = any(run.program == "git" for run in session.context.effects_of(Run))
        head = followed_status(session.layout.repo).head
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
    start = ticket.record if ticket else Record(base=work_base(session) or "HEAD")
    diff = Content(layout, rough).since(start.base, start.already_changed)
    exact = {name: count for name, count in diff.code_lines.items() if name in rough}
    session.state["touched"] = {n: c for n, c in touched.items() if n not in rough} | exact
    needed, why = limits.outgrown(layout, ticket, exact)
    if not needed:
        return None
    problem = f"has outgrown the {ticket.type} {ticket.id}" if ticket else "has no ticket"
    message = f"This change {problem}: {why}."
    advice = size_advice(ticket, needed)
    return Finding("workflow.size", Verdict.WARN, message, advice, fingerprint=needed)


def note_commit(session: Session) -> None:
    """Before the first commit of work without a ticket, remember the commit at which it began.

    Until the turn ends, its size and its tests are judged from there, so that committing file by
    file hides nothing.
    """
    context = session.context
    if session.ticket or session.state.get("work_base"):
        return
    runs = context.effects_of(Run)
    commits = any(run.program == "git" and run.operands[:1] == ("commit",) for run in runs)
    if commits and (session.state.get("touched") or context.changes):
        with session.edit() as state:
            state["work_base"] = followed_status(session.layout.repo).head


def work_base(session: Session) -> str | None:
    """Return the commit that `note_commit` remembered, if HEAD still descends from it."""
    base: str | None = session.state.get("work_base")
    return base if base and git.is_ancestor(session.layout.repo, base, "HEAD") else None


def show_work_base(session: Session) -> None:
    """Tell `handrail verify`, which cannot read the session's state, where the work began."""
    hide_work_base(session)
    if base := work_base(session):
        with suppress(OSError, HandrailError):
            session.layout.write_local(WORK_BASE_FILE, f"{base}\n")


def hide_work_base(session: Session) -> None:
    path = session.layout.local / WORK_BASE_FILE
    if path.parent.resolve() == path.parent:  # A link in the repository must not redirect this.
        with suppress(OSError):
            path.unlink()


def lacks_ticket(session: Session, proposed: Texts) -> Iterator[Finding]:
    """With `require_ticket`, deny an edit that makes work without a ticket larger than a patch."""
    layout, touched = session.layout, session.state.get("touched", {})
    if session.ticket or not layout.settings.require_ticket:
        return
    code = edits.gated(layout, [name for name in proposed if layout.role(name) is Role.CODE])
    if not code:
        return
    diff = Content(layout, {*touched, *code}).since(work_base(session) or "HEAD")
    lines = {name: count for name, count in diff.code_lines.items() if name in touched}
    for name, (at_base, on_disk) in diff.texts(code).items():
        # Uncommitted lines that someone else wrote are not this session's.
        lines[name] = changed_lines(at_base if name in touched else on_disk, proposed[name][1])
    needed, why = limits.outgrown(layout, None, {n: count for n, count in lines.items() if count})
    if needed:
        message = f"This project requires a ticket for work of this size: {why}."
        yield Finding("workflow.untracked", Verdict.DENY, message, size_advice(None, needed))
