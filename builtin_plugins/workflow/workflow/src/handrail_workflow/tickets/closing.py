"""Closes tickets, and checks again those that say they are closed."""

from __future__ import annotations

from handrail import Context
from handrail.git import GitError
from handrail_workflow.content import lines_of
from handrail_workflow.evidence import document, verifying
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import shelf
from handrail_workflow.tickets.standing import Standing
from handrail_workflow.tickets.ticket import Ticket, now


def close(layout: Layout, ticket: Ticket, *, offline: bool = False) -> Standing:
    """Close the ticket, unless the standing that comes back has obstacles."""
    standing = Standing(layout, ticket)
    evidence = document.load(layout, ticket) if ticket.type != "epic" else None
    if not standing.obstacles and evidence and not document.is_sealed(layout.context, evidence):
        # Nobody vouches for the file, as in a sandbox or another clone. So look for ourselves.
        evidence = verifying.verify(layout, ticket, write=True, offline=offline)
        standing = Standing(layout, ticket)
    if standing.obstacles:
        return standing
    ticket.record.closed = {
        "at": now(),
        "evidence": evidence and evidence.checksum,
        "files": list(standing.diff.files) if evidence else [],
        "turned_green": standing.turned_green,
    }
    note = f"Closed on content {evidence.tree[:12]}" if evidence else "Closed with its children"
    ticket.changed({"status": "done", "phase": "done"}, note).save()
    ticket.record.save(ticket.folder)
    return standing


def close_parents(layout: Layout, ticket: Ticket) -> tuple[list[Ticket], list[Ticket]]:
    """Close the epics that this ticket completes. Gives them, and the siblings still to do."""
    closed: list[Ticket] = []
    while name := ticket.value("parent") or ticket.value("epic"):
        parent = next((t for t in shelf.lookup(layout, name) if t.active and not t.problem), None)
        if not parent:
            break
        if parent.type != "epic" or close(layout, parent).obstacles:
            siblings = shelf.children(layout, parent)
            return closed, [t for t in siblings if not t.finished]
        closed.append(ticket := parent)
    return closed, []


def _done_at_enrolment(context: Context) -> set[str]:
    """The names of their folders."""
    layout = context.once(Layout)
    repo, folder = layout.repo, layout.name(layout.tickets)
    try:
        commits = repo.text("log", "--format=%H", "-Senrolled", "--", "handrail.toml", timeout=60)
        commit = commits.rpartition("\n")[2] or "HEAD"
        done = r"^status: *.?[dD]one"
        names = lines_of(repo, "grep", "-z", "-l", "-E", done, commit, "--", f"{folder}/*ticket.md")
    except GitError:  # Nothing matched, or nothing is committed.
        return set()
    return {name.split("/")[-2] for name in names}


def predates(layout: Layout, ticket: Ticket) -> bool:
    """Whether it was done before Handrail came, and so needs no evidence."""
    return not ticket.record.exists and ticket.folder.name in layout.context.once(
        _done_at_enrolment
    )


def done_by_hand(layout: Layout, ticket: Ticket) -> bool:
    return ticket.status == "done" and not ticket.record.closed and not predates(layout, ticket)


def unproven(layout: Layout, tickets: list[Ticket]) -> dict[str, str]:
    """Of the tickets that say `done` without the evidence for it: the id, and what is wrong."""
    done = (t for t in tickets if t.status == "done" and not predates(layout, t))
    return {ticket.id: fault for ticket in done if (fault := _fault(layout, ticket))}


def _fault(layout: Layout, ticket: Ticket) -> str:
    closed = ticket.record.closed
    if not closed:
        return "its status was set to done by hand"
    if ticket.type == "epic":
        return ""
    evidence = document.load(layout, ticket)
    if evidence and evidence.checksum != closed["evidence"]:
        return "its evidence is not the one that it was closed on"
    return document.fault(layout, ticket, None)
