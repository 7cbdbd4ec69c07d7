"""`handrail approve`."""

from __future__ import annotations

from datetime import timedelta
from pathlib import Path

import click

from handrail import Context, Event, EventKind, HandrailError
from handrail.cli import Invocation, Result, printable, table
from handrail_approvals import grants, stops
from handrail_approvals.commands.shared import describe, local_time, log_action, mark_settled
from handrail_kit.durations import duration_option
from handrail_kit.records.approvals import WaitingStop
from handrail_kit.services.approvals import Approvals

ONCE_WITHIN = timedelta(hours=1)
LONGEST = timedelta(days=30)
MOST_LISTED = 20
_CALL_WIDTH = 60


@click.command()
@click.argument("id", required=False)
@click.option(
    "--for", "duration", metavar="TIME", callback=duration_option, help="Allow it for 30m, 2h, 1d."
)
@click.option("--list", "list_only", is_flag=True, help="Show the approvals in force.")
@click.option("--revoke", is_flag=True, help="Take back the approval ID.")
@click.pass_obj
def approve(
    invocation: Invocation,
    id: str | None,
    duration: timedelta | None,
    list_only: bool,
    revoke: bool,
) -> Result:
    """Let the call that was stopped with ID through, once or for a time.

    Without ID, list the stops that are waiting and pick one.
    """
    if duration is not None and not timedelta() < duration <= LONGEST:
        raise click.BadParameter("give a time such as 30m or 2h, up to 30d.", param_hint="--for")
    if sum(map(bool, (list_only, revoke, duration))) > 1 or (list_only and id):
        raise click.UsageError(
            "Give only one of --for, --revoke and --list, and no ID with --list."
        )
    if list_only:
        return _list_grants()
    if revoke:
        return _revoke(id, invocation.context)
    if id:
        return _approve(id, duration, invocation)
    waiting = invocation.context.require(Approvals).waiting()
    if not waiting:
        return Result({"waiting": []}, "No stop is waiting for approval.")
    listing = _listing(waiting)
    if not invocation.interactive:
        return Result({"waiting": waiting}, f"{listing}\nApprove one with `handrail approve ID`.")
    click.echo(listing, err=True)
    choices = click.IntRange(0, min(len(waiting), MOST_LISTED))
    number = click.prompt("Which one? (0 for none)", type=choices, default=1, err=True)
    if number == 0:
        raise HandrailError("declined", "Nothing was approved.")
    return _approve(waiting[number - 1].id, duration, invocation)


def _listing(waiting: list[WaitingStop]) -> str:
    rows = [
        (
            f"{number:>2}.",
            stop.id,
            f"{stop.time.astimezone():%a %H:%M}",
            stop.cwd.name,
            stop.call[:_CALL_WIDTH],
            f"[{', '.join(stop.rules)}]",
            f"tried {stop.attempts} times" if stop.attempts > 1 else "",
        )
        for number, stop in enumerate(waiting[:MOST_LISTED], 1)
    ]
    lines = ["These calls were stopped and have not run:", table(rows)]
    if (more := len(waiting) - MOST_LISTED) > 0:
        lines.append(f"And {more} older ones, which `handrail log --stops` lists.")
    return "\n".join(lines)


def _approve(stop_id: str, duration: timedelta | None, invocation: Invocation) -> Result:
    invocation.require_person()
    stop = stops.load(stop_id)
    if stop is None or not stop.is_approvable:
        raise HandrailError(
            "unknown_id",
            f"No stop of the last day that can be approved has the id '{stop_id}'.",
            "`handrail approve` lists the waiting stops. A final stop cannot be approved.",
        )
    click.echo(describe(stop), err=True)
    if not invocation.confirm(f"Allow this call {'for that time' if duration else 'once'}?"):
        raise HandrailError("declined", "Nothing was approved.")
    grant = grants.give(stop, (duration or ONCE_WITHIN).total_seconds(), once=not duration)
    mark_settled(stop)
    in_project = invocation.context.derive(Event(kind=EventKind.OTHER, cwd=Path(stop.cwd)))
    try:
        log_action(in_project, f"handrail approve {stop.id}", f"{_terms(grant)}: {stop.text}")
    except HandrailError as error:  # A broken log must not keep a person from letting work go on.
        click.echo(printable(error.message), err=True)
    return Result(grant, f"Approved {_terms(grant)}. Tell the agent to make the same call again.")


def _list_grants() -> Result:
    in_force = grants.in_force()
    rows = [(each["id"], _terms(each), each["cwd"], each["text"][:80]) for each in in_force]
    return Result({"approvals": in_force}, table(rows) or "No approval is in force.")


def _revoke(stop_id: str | None, context: Context) -> Result:
    if not stop_id:
        raise click.UsageError("Give the ID of the approval to take back.")
    if not grants.revoke(stop_id):
        hint = "`handrail approve --list` shows those in force."
        raise HandrailError("unknown_id", f"No approval has the id '{stop_id}'.", hint)
    log_action(context, f"handrail approve --revoke {stop_id}", "The approval was taken back.")
    return Result({"revoked": stop_id}, "Revoked.")


def _terms(grant: grants.Grant) -> str:
    until = f"until {local_time(grant['expires'])}"
    return f"once, {until}" if grant["once"] else until
