"""`handrail scope`."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result
from handrail_kit.globs import name_matches
from handrail_workflow.commands.shared import amend, force_option, lines, open_ticket
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog, opening, views
from handrail_workflow.tickets.progress import Progress
from handrail_workflow.tickets.ticket import Ticket, one_line

_ticket = click.option(
    "--ticket", "ticket_id", metavar="ID", help="The ticket. Defaults to the current one."
)
_many = partial(click.option, multiple=True)


def _pattern(layout: Layout, given: str) -> str:
    """Convert a path typed in any folder to a pattern relative to the project's root."""
    if not (given := given.strip().replace("\\", "/")).strip("!"):
        raise HandrailError("usage", "A path is empty.", "Name a file, a folder or a pattern.")
    if given.startswith(("*", "!")):
        return given
    path = layout.context.cwd / given
    if (name := layout.name(layout.context.resolve(given))) is None:
        if os.path.realpath(path) == str(layout.root):
            return "*"
        raise HandrailError("usage", f"{given} is outside the project.", "Name a path inside it.")
    if "/" not in name:  # A bare name would match in every folder.
        name = f"/{name}"
    return f"{name}/" if given.endswith("/") or path.is_dir() else name


def _scope_result(layout: Layout, ticket: Ticket) -> Result:
    outside = Progress(layout, ticket).outside_scope
    rows = views.scope_lines(ticket) or ["No scope is declared. `handrail scope set` declares one."]
    rows += [f"Changed outside the scope: {name}" for name in outside]
    data = {"ticket": ticket.id, **views.scope_of(ticket), "changed_outside": outside}
    return Result(data | {"exempt": layout.settings.exempt}, lines([str(ticket), *rows]))


@click.group(invoke_without_command=True)
@click.pass_context
def scope(ctx: click.Context) -> Result | None:
    """Declare which files the work may change, and its plan. Without a subcommand, show them."""
    return None if ctx.invoked_subcommand else _scope_result(*open_ticket(ctx.obj, None))


@scope.command()
@_ticket
@click.pass_obj
def show(invocation: Invocation, ticket_id: str | None) -> Result:
    """Show the scope, and any change outside it."""
    return _scope_result(*open_ticket(invocation, ticket_id))


@scope.command("set")
@click.option("--goal", help="What the work is for, in one sentence.")
@_many("--covers", "scope", metavar="TEXT", help="Something that the work includes.")
@_many("--non-goal", "out_of_scope", metavar="TEXT", help="Something that the work leaves out.")
@_many("--done-when", "done_when", metavar="TEXT", help="An observable result that marks the end.")
@_many(
    "--in",
    "files_in",
    metavar="PATH",
    help="A path or pattern that may change. All others may not.",
)
@_many("--out", "files_out", metavar="PATH", help="A path or pattern that must not change.")
@_many("--verify", "verify_commands", metavar="COMMAND", help="One more check for `verify`.")
@_many("--order", "patch_order", metavar="STEP", help="The steps, in their order.")
@click.option(
    "--rollback", metavar="COMMAND", help="How to undo the work. Handrail never runs this."
)
@click.option("--blast-radius", type=click.Choice(("contained", "moderate", "high"), False))
@click.option(
    "--checkpoint",
    "checkpoint_files",
    type=click.IntRange(1),
    metavar="FILES",
    help="Ask a person once the work goes past this many files.",
)
@_ticket
@force_option
@click.pass_obj
def set_(invocation: Invocation, /, ticket_id: str | None, force: bool, **given: Any) -> Result:
    """Set parts of the scope and the plan. With no ticket under way, --goal opens a task."""
    layout = invocation.context.once(Layout)
    for key in ("files_in", "files_out"):
        given[key] = tuple(_pattern(layout, path) for path in given[key])
    fields = {
        key: list(map(str.strip, value)) if isinstance(value, tuple) else one_line(str(value))
        for key, value in given.items()
        if value
    }
    if not fields:
        raise HandrailError("usage", "Nothing to set.", "See `handrail scope set --help`.")
    if given["goal"] and not ticket_id and not catalog.current(layout):
        opening.begin(layout, opening.create(layout, given["goal"], "", {"type": "task"}))
    _, ticket = open_ticket(invocation, ticket_id)
    return _scope_result(
        layout, amend(ticket, fields, f"Scope set: {', '.join(fields)}", force=force)
    )


@scope.command()
@click.argument("paths", nargs=-1, required=True)
@_ticket
@click.pass_obj
def add(invocation: Invocation, paths: tuple[str, ...], ticket_id: str | None) -> Result:
    """Widen the scope. An agent needs a person's approval for this."""
    layout, ticket = open_ticket(invocation, ticket_id)
    new = [_pattern(layout, path) for path in paths]
    allowed, barred = ticket.values("files_in"), ticket.values("files_out")
    still_barred = [entry for entry in barred if entry not in new]
    still_barred += [f"!{entry}" for entry in new if name_matches(entry.lstrip("/"), still_barred)]
    fields = {"files_out": still_barred}
    if allowed or not barred:
        fields["files_in"] = list(dict.fromkeys([*allowed, *new]))
    return _scope_result(
        layout, amend(ticket, fields, f"Scope widened: {', '.join(new)}", force=True)
    )


@scope.command()
@_ticket
@click.pass_obj
def clear(invocation: Invocation, ticket_id: str | None) -> Result:
    """Remove the limits on which files may change. An agent needs a person's approval for this."""
    layout, ticket = open_ticket(invocation, ticket_id)
    fields = {"files_in": None, "files_out": None}
    return _scope_result(layout, amend(ticket, fields, "Scope cleared", force=True))
