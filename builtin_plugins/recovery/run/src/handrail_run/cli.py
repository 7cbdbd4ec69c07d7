"""`handrail run`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import click

from handrail import Registry
from handrail.cli import Invocation, plain, printable
from handrail_kit.services.checkpoints import Checkpoints
from handrail_run.availability import check_system

if TYPE_CHECKING:
    from handrail_kit.records.checkpoints import Loss

MAX_FILES_SHOWN = 10


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.pass_obj
def run(invocation: Invocation, command: tuple[str, ...]) -> int:
    """Run COMMAND, and keep each file that it or its programs delete, empty or replace.

    This covers the whole machine, and `handrail undo` brings the files back. It needs Linux.
    The exit status is that of COMMAND.
    """
    check_system()
    from handrail_run.foreground import Foreground, exit_like_command

    context = invocation.context
    # Loading the service would delay the command's start, so that waits until there is a need.
    if any(plugin == "run" for plugin, _ in Registry(context).unmet_requirements):
        context.require(Checkpoints)
    outcome = Foreground(context, command).wait()
    losses: list[Loss] = []
    if outcome.may_have_losses:
        from handrail_run.places import with_all_plugins

        losses += with_all_plugins(context).require(Checkpoints).settle()
    if invocation.json:
        data = {"exit_code": outcome.exit_code, "losses": losses, "notices": outcome.notices}
        click.echo(json.dumps({"ok": True, "command": invocation.command, "data": plain(data)}))
    else:
        for line in _summary(losses, outcome.notices):
            click.echo(printable(line), err=True)
    return exit_like_command(outcome)


def _summary(losses: list[Loss], notices: list[str]) -> Iterator[str]:
    for loss in losses:
        yield f"Handrail: `{loss.command}` destroyed these files:"
        for name, how in islice(loss.lost.items(), MAX_FILES_SHOWN):
            yield f"  {name} ({how})"
        if len(loss.lost) > MAX_FILES_SHOWN:
            yield f"  and {len(loss.lost) - MAX_FILES_SHOWN:,} more"
        if loss.undo_command:
            yield f"To bring them back: {loss.undo_command}"
    for notice in notices:
        yield f"Handrail: {notice}"
