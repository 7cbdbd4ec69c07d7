"""`handrail live`."""

from __future__ import annotations

from textwrap import indent

import click

from handrail import HandrailError, Registry
from handrail.cli import Invocation, Result, check_lines
from handrail.hosts import Scope
from handrail_live.proof import prove


@click.command()
@click.argument("host")
@click.option(
    "--scope",
    type=click.Choice(["user", "project", "plugin"]),
    default="user",
    help="Whose hooks to try. The project's are written into the scratch project.",
)
@click.pass_obj
def live(invocation: Invocation, host: str, scope: Scope) -> Result:
    """Have a scripted model ask HOST to discard work in a scratch project. It costs no tokens."""
    context = invocation.context
    if host not in Registry(context).hosts:
        known = f"Installed hostspecs: {', '.join(sorted(Registry(context).hosts)) or 'none'}."
        raise HandrailError("unknown_host", f"There is no host '{host}'.", known)
    check = prove(context, Registry(context).hosts[host], scope)
    denial = indent((check.data or {}).get("denial", ""), "  ")
    return Result(check, f"{check_lines([check])}\n{denial}", check.status == "fail")
