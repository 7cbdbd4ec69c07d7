"""`handrail approve`."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, printable, table
from handrail_approvals import grants, stops
from handrail_kit.durations import duration_option

ONCE_SECONDS = 3600
LONGEST = timedelta(days=30)


@click.command()
@click.argument("id", required=False)
@click.option(
    "--for",
    "duration",
    metavar="TIME",
    callback=duration_option,
    help="Allow it for 30m, 2h, 1d...",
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
    """Allow the exact call that was stopped with ID, once or for a time."""
    if duration is not None and not timedelta() < duration <= LONGEST:
        raise click.BadParameter("give a time such as 30m or 2h, up to 30d.", param_hint="--for")
    if not (id or list_only):
        hint = "A stop ends with its id, and `handrail log --stops` lists them."
        raise HandrailError("usage", "Give the id of the stop to approve.", hint)
    if list_only == bool(id) or list_only + revoke + bool(duration) > 1:
        raise click.UsageError("Give ID, ID with --for or --revoke, or --list alone.")
    if not id:
        live = grants.in_force()
        rows = [(g["id"], _terms(g), g["cwd"], g["text"][:80]) for g in live]
        return Result({"approvals": live}, table(rows) or "No approval is in force.")
    if revoke:
        if not grants.revoke(id):
            hint = "`handrail approve --list` shows those in force."
            raise HandrailError("unknown_id", f"No approval has the id '{id}'.", hint)
        return Result({"revoked": id}, "Revoked.")
    invocation.require_person()
    stop = stops.find(id)
    click.echo(_presented(stop), err=True)
    if not invocation.confirm(f"Allow this call {'for that time' if duration else 'once'}?"):
        raise HandrailError("declined", "Nothing was approved.")
    grant = grants.give(
        stop, duration.total_seconds() if duration else ONCE_SECONDS, once=not duration
    )
    return Result(grant, f"Approved {_terms(grant)}. Tell the agent to make the same call again.")


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _terms(grant: grants.Grant) -> str:
    return f"{'once, ' if grant['once'] else ''}until {_clock(grant['expires'])}"


def _presented(stop: dict[str, Any]) -> str:
    lines = [f"At {_clock(stop['time'])}, in {stop['cwd']}, {stop['host'] or 'an agent'} tried:"]
    lines += [f"  | {line}" for line in stop["text"].split("\n")]
    lines += (stop["reason"] or f"Stopped by {', '.join(stop['rules'])}.").split("\n")
    return "\n".join(map(printable, lines))
