"""`handrail pause`."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable
from handrail.settings import General
from handrail_approvals import pauses
from handrail_approvals.commands.shared import local_time, log_action
from handrail_kit.durations import duration_option

LONGEST = timedelta(hours=24)


@click.command()
@click.argument("duration", metavar="[TIME]", required=False, callback=duration_option)
@click.option("--all", "everywhere", is_flag=True, help="Pause in every project, not only here.")
@click.option("--end", is_flag=True, help="End every pause now.")
@click.pass_obj
def pause(
    invocation: Invocation, duration: timedelta | None, everywhere: bool, end: bool
) -> Result:
    """Turn this project's stops into warnings for a TIME such as 30m, up to 24h.

    Checkpoints and the log stay on, and final stops such as self-protection still hold.
    """
    context = invocation.context
    if end and duration is None:
        if not pauses.end_all():
            return Result({"paused_until": None}, "Stops were not paused.")
        log_action(context, "handrail pause --end", "Every pause was ended.")
        return Result({"paused_until": None}, "The pause has ended. Stops are in force again.")
    if end or duration is None or not timedelta() < duration <= LONGEST:
        raise click.UsageError("Give a time such as 30m or 2h, up to 24h, or give --end alone.")
    invocation.require_person()
    unlocked = _unlocked_rules(context)
    until = datetime.now(UTC) + duration
    place = "every project" if everywhere else str(context.root)
    message = f"Stops in {place} only warn until {local_time(until.timestamp())}."
    if unlocked:
        message += f" The machine-wide policy allows this only for {', '.join(unlocked)}."
    command = f"handrail pause {_spelled(duration)}{' --all' if everywhere else ''}"
    log_action(context, command, message)  # First, so that there is never an unlogged pause.
    pauses.start(context, until, everywhere)
    rest = "Checkpoints stay on, and final stops still hold. `handrail pause --end` ends it early."
    return Result(
        {"paused_until": until, "everywhere": everywhere}, f"{printable(message)}\n{rest}"
    )


def _unlocked_rules(context: Context) -> list[str]:
    """What a machine-wide policy leaves open to a pause. Raises if it leaves nothing."""
    if not context.policy.is_locked():
        return []
    given = context.policy.given(General)
    unlocked = [glob for layer, top in given if layer.managed for glob in top.unlocked]
    if not unlocked:
        hint = "`handrail approve` can still let a single call through."
        raise HandrailError("locked", "The machine-wide policy does not allow a pause.", hint)
    return unlocked


def _spelled(duration: timedelta) -> str:
    minutes, seconds = divmod(int(duration.total_seconds()), 60)
    return f"{minutes}m{seconds}s" if seconds else f"{minutes}m"
