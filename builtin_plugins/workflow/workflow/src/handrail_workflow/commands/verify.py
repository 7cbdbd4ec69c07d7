"""`handrail verify`."""

from __future__ import annotations

import click

from handrail.cli import Invocation, Result, plain, printable, table
from handrail_workflow.commands.shared import lines, ticket_argument
from handrail_workflow.content import Content
from handrail_workflow.evidence import discovery, document, verifying
from handrail_workflow.layout import Layout
from handrail_workflow.services.verifier import check_result
from handrail_workflow.tickets import catalog, limits
from handrail_workflow.tickets.progress import Progress, size_advice
from handrail_workflow.tickets.ticket import Ticket


def _next_step(layout: Layout, ticket: Ticket | None) -> str:
    if ticket:
        return Progress(layout, Ticket(ticket.folder)).next_step
    needed, why = limits.outgrown(layout, None, Content(layout).since("HEAD").code_lines)
    return needed and f"This change has no ticket, and {why}. {size_advice(None, needed)}"


def _listing(layout: Layout, ticket: Ticket | None) -> Result:
    steps = discovery.plan(Content(layout), ticket.values("verify_commands") if ticket else ())
    rows = [(step.kind, step.folder, step.command or "(built in)", step.obstacle) for step in steps]
    return Result({"steps": steps}, table(rows) or verifying.NO_TESTS)


@click.command()
@ticket_argument
@click.option("--no-write", is_flag=True, help="Write no evidence into the project, as in CI.")
@click.option("--list", "only_list", is_flag=True, help="Show the commands and run none.")
@click.pass_obj
def verify(
    invocation: Invocation, ticket_id: str | None, no_write: bool, only_list: bool
) -> Result:
    """Run the tests, scenarios, lint, types, build, dependency drift and audit.

    Writes `verify.md` for the ticket under way, or for ID. Exits with 1 if a check fails or no
    test runs.
    """
    layout = invocation.context.once(Layout)
    write = invocation.context.enrolled and not no_write
    ticket = catalog.default(layout) if write and not ticket_id else None
    if ticket_id:
        ticket = catalog.find(layout, ticket_id)
    if ticket and ticket.require_valid().status == "done" and not ticket.active:
        write = False  # The evidence that it was closed on stays.
    if only_list:
        return _listing(layout, ticket)

    def announce(step: discovery.Step) -> None:
        if invocation.shows_progress and step.command:
            click.echo(f"Running {printable(step.command)}", err=True)

    evidence = verifying.verify(
        layout, ticket, write=write, offline=invocation.offline, announce=announce
    )
    tails = [check_result(layout, check).output for check in evidence.checks]
    path = layout.context.name(document.path_of(layout, ticket)) if write else None
    next_step = _next_step(layout, ticket) if write else ""
    report = [line for tail in tails for line in tail.expandtabs().splitlines()]
    report += map(str, evidence.checks)
    report.append(("Passed." if evidence.passed else "Failed.") + (f" See {path}" if path else ""))
    data = plain(evidence) | {"path": path, "next_step": next_step}
    for check, tail in zip(data["checks"], tails, strict=True):
        check["output"] = tail
    return Result(data, lines([*report, next_step and f"Next: {next_step}"]), not evidence.passed)
