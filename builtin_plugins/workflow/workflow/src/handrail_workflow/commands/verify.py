"""`handrail verify`."""

from __future__ import annotations

from typing import Any

import click

from handrail.cli import Invocation, Result, plain, printable, table
from handrail_workflow.commands.shared import lines, ticket_argument
from handrail_workflow.content import Content
from handrail_workflow.evidence import document, verifying
from handrail_workflow.evidence.document import Evidence
from handrail_workflow.evidence.package import Step
from handrail_workflow.layout import Layout
from handrail_workflow.services.verifier import check_result
from handrail_workflow.tickets import catalog, limits
from handrail_workflow.tickets.progress import CHANGED_TESTS_ADVICE, Progress, size_advice
from handrail_workflow.tickets.ticket import Ticket, one_line


@click.command()
@ticket_argument
@click.option("--no-write", is_flag=True, help="Write no evidence into the project, as in CI.")
@click.option("--list", "only_list", is_flag=True, help="Show the commands and run none.")
@click.option("--base", metavar="REF", help="Judge the branch against REF. Implies --no-write.")
@click.option(
    "--accept-tests",
    metavar="REASON",
    default="",
    help="Accept the changes to existing tests. An agent needs a person's approval for this.",
)
@click.pass_obj
def verify(invocation: Invocation, /, ticket_id: str | None, **options: Any) -> Result:
    """Run the tests, scenarios, lint, types, build, dependency drift and audit.

    Writes `verify.md` for the current ticket, or for ID. Exits with 1 if a check fails, if no test
    runs, or if a test that passed before the work began was changed, skipped or removed.
    """
    layout = invocation.context.once(Layout)
    write = invocation.context.enrolled and not (options["no_write"] or options["base"])
    ticket = catalog.default(layout) if write and not ticket_id else None
    if ticket_id:
        ticket = catalog.find(layout, ticket_id)
    if ticket and ticket.require_valid().status == "done" and not ticket.active:
        write = False  # A closed ticket keeps the evidence on which it was closed.

    def announce(what: str) -> None:
        if invocation.shows_progress and what:
            click.echo(f"Running {printable(what)}", err=True)

    run = verifying.VerifyRun(
        layout,
        ticket,
        write=write,
        offline=invocation.offline,
        base=options["base"],
        accept_tests=one_line(options["accept_tests"]),
        announce=announce,
    )
    if options["only_list"]:
        return _listing(run.steps)
    return _result(layout, ticket, run.run(), written=write)


def _listing(steps: list[Step]) -> Result:
    rows = [(s.kind, s.folder, s.command or "(built in)", s.source, s.obstacle) for s in steps]
    return Result({"steps": steps}, table(rows) or verifying.NO_TESTS)


def _result(layout: Layout, ticket: Ticket | None, evidence: Evidence, *, written: bool) -> Result:
    checks = [check_result(layout, check) for check in evidence.checks]
    path = layout.context.name(document.path_of(layout, ticket)) if written else None
    next_step = _next_step(layout, ticket, evidence) if written else ""
    report = [line for check in checks for line in check.output.expandtabs().splitlines()]
    report += map(str, evidence.checks)
    report.append(("Passed." if evidence.passed else "Failed.") + (f" See {path}" if path else ""))
    data = plain(evidence) | {"checks": checks, "path": path, "next_step": next_step}
    return Result(data, lines([*report, next_step and f"Next: {next_step}"]), not evidence.passed)


def _next_step(layout: Layout, ticket: Ticket | None, evidence: Evidence) -> str:
    if evidence.lost_tests:
        return CHANGED_TESTS_ADVICE
    if ticket:
        return Progress(layout, Ticket(ticket.folder)).next_step
    needed, why = limits.outgrown(layout, None, Content(layout).since("HEAD").code_lines)
    return needed and f"This change has no ticket, and {why}. {size_advice(None, needed)}"
