"""Closes tickets, and rechecks the evidence of tickets that are marked done."""

from __future__ import annotations

from handrail import Context
from handrail.git import GitError
from handrail_workflow.content import GIT_SECONDS
from handrail_workflow.evidence import document, verifying
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog
from handrail_workflow.tickets.progress import Progress
from handrail_workflow.tickets.ticket import Ticket, now


def close(layout: Layout, ticket: Ticket, *, offline: bool = False) -> Progress:
    """Close the ticket if nothing keeps it open. The result lists any obstacles."""
    progress = Progress(layout, ticket)
    evidence = document.load(layout, ticket) if ticket.type != "epic" else None
    if not progress.obstacles and evidence and not document.is_sealed(layout.context, evidence):
        # The state folder has no record that `verify` wrote this file, as happens in a sandbox or
        # in another clone. The checks are therefore run again.
        evidence = verifying.VerifyRun(layout, ticket, write=True, offline=offline).run()
        progress = Progress(layout, ticket)
    if progress.obstacles:
        return progress
    ticket.record.closed = {
        "at": now(),
        "evidence": evidence and evidence.checksum,
        "files": list(progress.diff.files) if evidence else [],
        "turned_green": progress.turned_green,
    }
    note = f"Closed on content {evidence.tree[:12]}" if evidence else "Closed with its children"
    ticket.changed({"status": "done", "phase": "done"}, note).save()
    ticket.record.save(ticket.folder)
    return progress


def close_parents(layout: Layout, ticket: Ticket) -> tuple[list[Ticket], list[Ticket]]:
    """Close the epics that this ticket completes.

    Returns the closed epics, and the ticket's siblings that are still open.
    """
    closed: list[Ticket] = []
    while name := ticket.value("parent") or ticket.value("epic"):
        parent = next((t for t in catalog.lookup(layout, name) if t.active and not t.problem), None)
        if not parent:
            break
        if parent.type != "epic" or close(layout, parent).obstacles:
            siblings = catalog.children(layout, parent)
            return closed, [t for t in siblings if not t.finished]
        closed.append(ticket := parent)
    return closed, []


def _done_at_enrolment(context: Context) -> set[str]:
    """Return the folder names of the tickets that were done when the project was enrolled."""
    layout = context.once(Layout)
    repo, folder = layout.repo, layout.name(layout.tickets)
    try:
        commits = repo.text(
            "log", "--format=%H", "-Senrolled", "--", "handrail.toml", timeout=GIT_SECONDS
        )
        commit = commits.rpartition("\n")[2] or "HEAD"
        done = r"^status: *.?[dD]one"
        query = ("grep", "-z", "-l", "-E", done, commit, "--", f"{folder}/*ticket.md")
        names = repo.text(*query, timeout=GIT_SECONDS).split("\0")[:-1]
    except GitError:  # Nothing matched, or nothing is committed.
        return set()
    return {name.split("/")[-2] for name in names}


def predates(layout: Layout, ticket: Ticket) -> bool:
    """Return whether the ticket was done before enrolment, in which case it needs no evidence."""
    return not ticket.record.exists and ticket.folder.name in layout.context.once(
        _done_at_enrolment
    )


def done_by_hand(layout: Layout, ticket: Ticket) -> bool:
    return ticket.status == "done" and not ticket.record.closed and not predates(layout, ticket)


def unproven(layout: Layout, tickets: list[Ticket]) -> dict[str, str]:
    """Map the id of each ticket that is marked done without valid evidence to the reason."""
    done = (t for t in tickets if t.status == "done" and not predates(layout, t))
    return {ticket.id: problem for ticket in done if (problem := _closing_problem(layout, ticket))}


def _closing_problem(layout: Layout, ticket: Ticket) -> str:
    closed = ticket.record.closed
    if not closed:
        return "its status was set to done by hand"
    if ticket.type == "epic":
        return ""
    evidence = document.load(layout, ticket)
    if evidence and evidence.checksum != closed["evidence"]:
        return "its evidence is not the one that it was closed on"
    return document.problem(layout, ticket, None)
