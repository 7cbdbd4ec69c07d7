"""`handrail approve`."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, printable, table
from handrail_approvals import grants, stops

ONCE_SECONDS = 3600
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_LONGEST_DAYS = 30


def _duration(_: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    parts = re.fullmatch(r"(\d{1,9})([smhd])", text)
    seconds = int(parts[1]) * _SECONDS[parts[2]] if parts else 0
    if not 0 < seconds <= _LONGEST_DAYS * _SECONDS["d"]:
        problem = f"give a time such as 30m or 2h, up to {_LONGEST_DAYS}d."
        raise click.BadParameter(problem, param=option)
    return seconds


@click.command()
@click.argument("id", required=False)
@click.option(
    "--for", "duration", metavar="TIME", callback=_duration, help="Allow it for 30m, 2h, 1d..."
)
@click.option("--list", "list_only", is_flag=True, help="Show the approvals in force.")
@click.option("--revoke", is_flag=True, help="Take back the approval ID.")
@click.pass_obj
def approve(
    invocation: Invocation, id: str | None, duration: int | None, list_only: bool, revoke: bool
) -> Result:
    """Allow the exact call that was stopped with ID, once or for a time."""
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
    grant = grants.give(stop, duration or ONCE_SECONDS, once=not duration)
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
