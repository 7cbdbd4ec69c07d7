"""`handrail mcp`."""

from __future__ import annotations

import click

from handrail.cli import Invocation
from handrail_mcp import workers


@click.group(invoke_without_command=True)
@click.pass_context
def mcp(ctx: click.Context) -> None:
    """Serve this project over standard input and output. No tool changes anything."""
    if not ctx.invoked_subcommand:
        from handrail_mcp.server import serve  # The SDK is slow to import.

        serve(ctx.obj)


@mcp.command(hidden=True)
@click.pass_obj
def work(invocation: Invocation) -> None:
    """Run as one of the server's worker processes."""
    workers.work(invocation)
