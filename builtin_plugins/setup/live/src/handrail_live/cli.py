"""`handrail live`."""

from __future__ import annotations

from textwrap import indent

import click

from handrail.cli import Invocation, Result, check_lines
from handrail.hosts import Scope
from handrail_kit.hosts.facts import host_named
from handrail_live.proof import LiveProver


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
    proof = LiveProver(context).prove(host_named(context, host), scope)
    text = f"{check_lines([proof.check])}\n{indent(proof.denial, '  ')}"
    return Result(proof.check, text, proof.check.status == "fail")
