"""`handrail receipt`."""

from __future__ import annotations

from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result
from handrail_kit.git import commit_id
from handrail_kit.json_data import table_in
from handrail_workflow.commands.shared import lines, ticket_argument
from handrail_workflow.content import Content
from handrail_workflow.evidence import document, receipts
from handrail_workflow.layout import Layout
from handrail_workflow.settings import OutsideEvidence, Provider
from handrail_workflow.tickets import catalog
from handrail_workflow.tickets.ticket import Ticket, now


def _ticket(invocation: Invocation, ticket_id: str | None) -> tuple[Layout, Ticket]:
    """Find the named ticket. Without an id, take the current one or the one verified last."""
    layout = invocation.context.once(Layout)
    latest = None if ticket_id or catalog.current(layout) else document.load(layout, None)
    return layout, catalog.find(layout, latest.ticket if latest else ticket_id).require_valid()


def _saved(layout: Layout, ticket: Ticket, receipt: dict[str, Any]) -> Result:
    receipts.save(ticket, receipt)
    path = layout.context.name(ticket.folder / receipts.RECEIPT_FILE)
    rows = [f"Wrote {path} ({receipt['status']})"]
    rows += [f"  Unproven: {message}" for message in receipt.get("unproven", ())]
    return Result({"path": path, "receipt": receipt}, lines(rows))


def _refilled(layout: Layout, ticket: Ticket) -> dict[str, Any]:
    """Fill the receipt again.

    A closed ticket keeps its receipt once later work has changed files.
    """
    evidence, path = document.load(layout, ticket), ticket.folder / receipts.RECEIPT_FILE
    if not (ticket.record.closed and evidence and not Content(layout).has_hash(evidence.tree)):
        return receipts.filled(layout, ticket)
    if (kept := receipts.load(path) if path.exists() else {}).get("status") != "complete":
        message = f"Files have changed since {ticket.id} was closed."
        raise HandrailError("moved_on", message, "Fill its receipt at the commit that closed it.")
    return kept


@click.group(invoke_without_command=True)
@click.pass_context
def receipt(ctx: click.Context) -> Result | None:
    """Write and validate a ticket's receipt. Without a subcommand, fill the receipt."""
    return None if ctx.invoked_subcommand else ctx.invoke(fill)


@receipt.command()
@ticket_argument
@click.pass_obj
def draft(invocation: Invocation, ticket_id: str | None) -> Result:
    """Write a receipt that holds only the scope and the plan."""
    layout, ticket = _ticket(invocation, ticket_id)
    return _saved(layout, ticket, receipts.draft(ticket) | receipts.authored(ticket))


@receipt.command()
@ticket_argument
@click.pass_obj
def fill(invocation: Invocation, ticket_id: str | None) -> Result:
    """Write the receipt from the ticket, its record, its evidence and the diff."""
    layout, ticket = _ticket(invocation, ticket_id)
    return _saved(layout, ticket, _refilled(layout, ticket) | receipts.authored(ticket))


@receipt.command()
@ticket_argument
@click.option("--provider", required=True, help="The tool or service that produced the evidence.")
@click.option("--commit", required=True, help="The commit that was examined.")
@click.option("--limits", help="What the evidence cannot show, unless the policy says so.")
@click.option("--result", help="What the provider found.")
@click.option("--provider-version", "version", help="The provider's version.")
@click.option("--command", help="The command that produced the evidence.")
@click.option("--path", "paths", multiple=True, help="A path that was examined.")
@click.option("--artifact", help="The report's URL or file. A file's hash is recorded.")
@click.option("--time", help="When the evidence was produced.")
@click.pass_obj
def attach(invocation: Invocation, /, ticket_id: str | None, **entry: Any) -> Result:
    """Attach outside evidence, such as a code scan. It does not replace `handrail verify`."""
    layout, ticket = _ticket(invocation, ticket_id)
    providers = layout.context.settings(OutsideEvidence).providers
    defaults = providers.get(entry["provider"], Provider())
    entry["limits"] = entry["limits"] or defaults.limits
    entry["artifact"] = entry["artifact"] or defaults.artifact or None
    if defaults.category:
        entry["category"] = defaults.category
    if not entry["limits"]:
        raise click.UsageError("Say with --limits what this evidence cannot show.")
    if not (commit := commit_id(layout.repo, entry["commit"])):
        raise HandrailError("usage", f"There is no commit '{entry['commit']}'.", "Fetch it first.")
    entry = {k: layout.context.redact(v) if isinstance(v, str) else v for k, v in entry.items()}
    artifact = entry["artifact"] and receipts.artifact_hash(layout, entry["artifact"])
    entry |= {"commit": commit, "attached": now(), "artifact_sha256": artifact}
    authored = receipts.authored(ticket)
    authored["outside_evidence"].append(entry)
    return _saved(layout, ticket, _refilled(layout, ticket) | authored)


@receipt.command()
@click.argument("target", metavar="[ID|FILE]", required=False)
@click.pass_obj
def validate(invocation: Invocation, target: str | None) -> Result:
    """Recompute the receipt from the record and the diff, and list every difference."""
    if target and (path := invocation.context.resolve(target)).is_file():
        about = table_in(receipts.load(path), "ticket")
        layout, ticket = _ticket(invocation, str(about.get("id", "?")))
    else:
        layout, ticket = _ticket(invocation, target)
        path = ticket.folder / receipts.RECEIPT_FILE
    failures, advisory = receipts.validate(layout, ticket, receipts.load(path))
    rows = [f"The receipt of {ticket.id} is {'not valid:' if failures else 'valid.'}"]
    rows += [*(f"  {failure}" for failure in failures), *(f"Advisory: {a}" for a in advisory)]
    data = {"ticket": ticket.id, "valid": not failures, "failures": failures, "advisory": advisory}
    return Result(data, lines(rows), bool(failures))
