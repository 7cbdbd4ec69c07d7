"""`handrail summary`."""

from __future__ import annotations

from datetime import datetime

import click

from handrail.cli import Invocation, Result
from handrail_kit.durations import moment_option
from handrail_kit.services.summaries import Summaries
from handrail_summary.screen import render


@click.command()
@click.option("--session", metavar="ID", default="", help="A session's id, or its beginning.")
@click.option(
    "--since",
    metavar="WHEN",
    callback=moment_option,
    help="Cover all of this project's sessions since an age such as 8h, or since a date.",
)
@click.pass_obj
def summary(invocation: Invocation, session: str, since: datetime | None) -> Result:
    """Show what an agent did, what it lost, and what waits for you.

    By default, the summary covers this project's latest session.
    """
    context = invocation.context
    found = context.require(Summaries).summarise(session=session, since=since)
    if found is None:
        period = "in that time" if since else "yet"
        message = f"No agent has worked in this project {period}."
        return Result(None, f"{message} `handrail status` shows whether its hooks are installed.")
    return Result(found, render(found, context))
