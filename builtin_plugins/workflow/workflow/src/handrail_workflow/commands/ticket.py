"""`handrail ticket`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, table
from handrail_workflow.commands.shared import (
    amend,
    force_option,
    lines,
    open_ticket,
    ticket_argument,
    ticket_result,
)
from handrail_workflow.evidence import document
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog, closing, opening, phases, views
from handrail_workflow.tickets.frontmatter import Value
from handrail_workflow.tickets.progress import Progress
from handrail_workflow.tickets.ticket import PHASES, STATUSES, TYPES, Ticket, one_line

WAIVABLE = ("red-green", "size", "weakening", "review", "audit", "blockers", *PHASES[:4])
_parent = click.option(
    "--parent", metavar="ID", help="The epic or feature that this ticket is part of."
)
_blocked_on = click.option(
    "--blocked-on", metavar="ID", multiple=True, help="A ticket that must be done first."
)
_issue = click.option("--external-issue", metavar="URL", help="The ticket's issue in a tracker.")


@click.group()
def ticket() -> None:
    """Open, advance and close tickets. Without an ID, a command uses the current ticket."""


def _fields(layout: Layout, options: dict[str, Any]) -> dict[str, Value | None]:
    """Convert the given options to front matter fields, with related tickets named by id."""
    fields = {key: value for key, value in options.items() if value not in (None, ())}
    if fields.get("parent"):
        fields["parent"] = catalog.find(layout, fields["parent"]).id
    if "blocked_on" in fields:
        fields["blocked_on"] = [catalog.find(layout, n).id for n in fields["blocked_on"] if n]
    return fields


def _move(found: Ticket, place: Path) -> Ticket:
    if (target := place / found.folder.name).exists():
        raise HandrailError("exists", f"{target} exists already.", "Keep one of the two folders.")
    place.mkdir(exist_ok=True)
    return Ticket(found.folder.rename(target))


@ticket.command()
@click.argument("slug")
@click.option("--type", type=click.Choice(TYPES), default="task", show_default=True)
@click.option("--title", default="", help="The ticket's heading. Defaults to the slug.")
@click.option("--goal", default="", help="The purpose of the work, in one sentence.")
@click.option("--backlog", is_flag=True, help="File the ticket for later without starting it.")
@_parent
@_blocked_on
@_issue
@click.pass_obj
def new(invocation: Invocation, /, slug: str, title: str, backlog: bool, **options: Any) -> Result:
    """Open a ticket and begin work on it."""
    layout = invocation.context.once(Layout)
    options |= {"goal": one_line(options["goal"]), "status": "backlog" if backlog else None}
    made = opening.create(layout, slug, title, _fields(layout, options))
    if not backlog:
        opening.begin(layout, made)
    place = layout.context.name(made.folder)
    return ticket_result(Progress(layout, made), [f"Opened {made.type} {made.id} in {place}/"])


@ticket.command("list")
@click.option("--all", "everything", is_flag=True, help="Also finished and archived tickets.")
@click.pass_obj
def list_(invocation: Invocation, everything: bool) -> Result:
    """List the open tickets."""
    layout = invocation.context.once(Layout)
    found = catalog.all_tickets(layout, archived=everything)
    unproven = {t.folder for t in found if closing.done_by_hand(layout, t)}
    if not everything:
        found = [t for t in found if not t.finished or t.folder in unproven]
    rows = [
        (t.id, t.type, t.phase, "done, unproven" if t.folder in unproven else t.status, t.title)
        for t in found
        if not t.problem
    ]
    problems = lines(t.error.message for t in found if t.problem)
    text = "\n".join(filter(None, (table(rows), problems))) or "No open tickets."
    return Result({"tickets": [views.info(layout, ticket) for ticket in found]}, text)


@ticket.command()
@ticket_argument
@click.pass_obj
def show(invocation: Invocation, ticket_id: str | None) -> Result:
    """Show a ticket, what keeps it open, and the next step."""
    layout, found = open_ticket(invocation, ticket_id)
    progress = Progress(layout, found)
    obstacles = progress.obstacles if found.active else []
    rows = [str(found), *views.scope_lines(found)]
    rows += [f"Open: {obstacle.message}" for obstacle in obstacles]
    return ticket_result(
        progress,
        rows,
        scope=views.scope_of(found),
        children=[child.id for child in catalog.children(layout, found)],
        obstacles=obstacles,
        evidence=document.load(layout, found),
        last_test_run=found.record.last_outcome,
        waivers=found.reasons("waivers"),
        work_log=found.work_log,
        body=found.body,
    )


@ticket.command()
@click.argument("ticket_id", metavar="ID")
@click.pass_obj
def start(invocation: Invocation, ticket_id: str) -> Result:
    """Work on an existing ticket, reopening it if need be."""
    layout, found = open_ticket(invocation, ticket_id)
    layout.require_enrolment()
    if found.folder.parent != layout.tickets:
        found = _move(found, layout.tickets)
    if found.status != "in_progress":
        phase = "implement" if found.phase == "done" else found.phase
        found = found.changed({"status": "in_progress", "phase": phase}, "Started").save()
    if found.record.closed:
        found.record.closed = {}
        found.record.save(found.folder)
    opening.begin(layout, found)
    return ticket_result(Progress(layout, found), [str(found)])


@ticket.command()
@ticket_argument
@click.option("--to", type=click.Choice(PHASES), help="The phase to enter. Defaults to the next.")
@click.pass_obj
def advance(invocation: Invocation, ticket_id: str | None, to: str | None) -> Result:
    """Move a ticket to its next phase, if it has what that phase needs."""
    layout, found = open_ticket(invocation, ticket_id)
    phase = to or phases.following(found)
    if phase == "done":
        return _close(invocation, layout, found)
    gaps = phases.gaps(layout, found, phase) if found.active else ["it is not open"]
    if gaps:
        rows = [f"{found.id} cannot enter {phase}:", *(f"  {gap}" for gap in gaps)]
        return ticket_result(Progress(layout, found), rows, failed=True, missing=gaps)
    if not catalog.current(layout):
        opening.begin(layout, found)
    found = found.changed({"phase": phase}, f"Phase: {found.phase} to {phase}").save()
    return ticket_result(Progress(layout, found), [str(found)], missing=[])


@ticket.command()
@ticket_argument
@click.pass_obj
def close(invocation: Invocation, ticket_id: str | None) -> Result:
    """Close a ticket, on passing evidence for the present content."""
    return _close(invocation, *open_ticket(invocation, ticket_id))


def _close(invocation: Invocation, layout: Layout, found: Ticket) -> Result:
    if found.status == "done" and not closing.unproven(layout, [found]):
        rows = [f"{found.id} is already closed."]
        return ticket_result(Progress(layout, found), rows, closed=[], obstacles=[])
    progress = closing.close(layout, found, offline=invocation.offline)
    if obstacles := progress.obstacles:
        rows = [f"{found.id} stays open:", *(f"  {obstacle.message}" for obstacle in obstacles)]
        return ticket_result(progress, rows, failed=True, closed=[], obstacles=obstacles)
    parents, siblings = closing.close_parents(layout, found)
    rows = [f"Closed {each.id}: {each.title}" for each in (found, *parents)]
    rows += [f"Next: `handrail ticket start {each.id}` ({each.title})" for each in siblings[:1]]
    closed = [each.id for each in (found, *parents)]
    return ticket_result(Progress(layout, Ticket(found.folder)), rows, closed=closed, obstacles=[])


@ticket.command("set")
@ticket_argument
@click.option("--type", type=click.Choice(TYPES))
@click.option("--status", type=click.Choice([status for status in STATUSES if status != "done"]))
@_parent
@_blocked_on
@_issue
@force_option
@click.pass_obj
def set_(invocation: Invocation, /, ticket_id: str | None, force: bool, **options: Any) -> Result:
    """Change a ticket's type, status or relations. An empty value removes a relation."""
    layout, found = open_ticket(invocation, ticket_id)
    if not (fields := _fields(layout, options)):
        raise HandrailError("usage", "Nothing to set.", "See `handrail ticket set --help`.")
    if found.id in (fields.get("parent"), *(fields.get("blocked_on") or ())):
        message = f"{found.id} cannot be its own parent or blocker."
        raise HandrailError("usage", message, "Name another ticket.")
    note = "Set " + ", ".join(f"{key} to {value or 'nothing'}" for key, value in fields.items())
    if fields.get("type") == "feature" and found.type != "feature":
        fields |= {"phase": "intake", "inspiration_contract": "v1"}
    found = amend(found, fields, note, force=force)
    opening.scaffold(found)
    if "phase" in fields and found.record.exists:
        found.record.first_phase = found.phase
        found.record.save(found.folder)
    return ticket_result(Progress(layout, found), [str(found)])


@ticket.command()
@click.argument("ticket_id", metavar="ID")
@click.argument("gate", type=click.Choice(WAIVABLE), metavar="GATE")
@click.argument("reason", nargs=-1, required=True)
@click.pass_obj
def waive(invocation: Invocation, ticket_id: str, gate: str, reason: tuple[str, ...]) -> Result:
    """Lift one gate for a ticket. An agent needs a person's approval for this.

    GATE is red-green, size, weakening, review, audit, blockers, or a phase before implement.
    Passing evidence cannot be waived.
    """
    layout, found = open_ticket(invocation, ticket_id)
    if not (why := one_line(" ".join(reason))):
        raise HandrailError("usage", "The reason is empty.", "Say why the gate does not fit.")
    fields = found.waiving([gate], why)
    if gate == "weakening":
        fields = found.waiving([each.subject for each in Progress(layout, found).weakenings], why)
    elif gate == "blockers":
        fields = {"blocked_on_override": why}
    elif gate in PHASES:
        fields = {"phase_skips": [*found.values("phase_skips"), f"{gate}: {why}"]}
    found = amend(found, fields, f"Waived {gate}: {why}", force=True)
    return ticket_result(Progress(layout, found), [f"Waived {gate} for {found.id}."])


@ticket.command()
@click.argument("tests", nargs=-1, required=True)
@click.option("--ticket", "ticket_id", metavar="ID", help="Defaults to the current ticket.")
@click.pass_obj
def declare(invocation: Invocation, tests: tuple[str, ...], ticket_id: str | None) -> Result:
    """Declare existing tests whose expectations this work will change.

    Name each test as the runner does, such as `tests/test_shop.py::test_total`. Then edit the test
    and see it fail before you change any code. No person needs to accept such a change.
    """
    layout, found = open_ticket(invocation, ticket_id)
    if found.type == "refactor":
        message = "A refactoring cannot change what the tests expect."
        raise HandrailError("usage", message, "Run `handrail ticket set --type task`.")
    declared = list(dict.fromkeys([*found.values("changed_tests"), *map(one_line, tests)]))
    found = found.changed({"changed_tests": declared}, f"Will change: {', '.join(tests)}").save()
    rows = ["Declared. Now edit the tests, and see them fail before you change any code."]
    return ticket_result(Progress(layout, found), rows, changed_tests=declared)


@ticket.command()
@click.argument("ticket_id", metavar="[ID]")
@click.argument("text", nargs=-1, metavar="TEXT")
@click.pass_obj
def log(invocation: Invocation, ticket_id: str, text: tuple[str, ...]) -> Result:
    """Add a line to a ticket's work log."""
    if not text and " " not in ticket_id.strip():
        raise click.UsageError("Give the text to log, in quotes.")
    _, found = open_ticket(invocation, ticket_id if text else None)
    found = found.changed({}, invocation.context.redact(" ".join(text) or ticket_id)).save()
    return Result({"id": found.id, "work_log": found.work_log}, f"Logged in {found.id}.")


@ticket.command()
@ticket_argument
@click.pass_obj
def archive(invocation: Invocation, ticket_id: str | None) -> Result:
    """Move a finished ticket, or all of them, to `completed/`."""
    layout = invocation.context.once(Layout)
    found = [catalog.find(layout, ticket_id)] if ticket_id else catalog.all_tickets(layout)
    finished = [t for t in found if t.finished]
    if ticket_id and not finished:
        raise HandrailError("open_ticket", f"{found[0].id} is open.", "Close or cancel it first.")
    moving = [each for each in finished if each.folder.parent == layout.tickets]
    for each in moving:
        _move(each, layout.tickets / catalog.ARCHIVE)
    return Result({"archived": [each.id for each in moving]}, f"Archived: {len(moving)}.")
