"""`handrail hook` and `handrail engine`."""

import click

from handrail.cli import Result
from handrail.engine import ask_engine, run_hook


@click.command()
@click.argument("host")
@click.argument("event", default="")
@click.argument("kind", default="before_tool")
def hook(host: str, event: str, kind: str) -> int:
    """Answer one of HOST's hook calls, with its payload on standard input.

    EVENT and KIND say what the hook was registered for, in case the payload cannot be read.
    """
    return run_hook(host, event, kind)


@click.group()
def engine() -> None:
    """Show or stop the resident engine, which starts and exits by itself."""


@engine.command()
def status() -> Result:
    """Show whether the engine is running."""
    facts = ask_engine("status")
    if not facts:
        return Result({"running": False}, "Not running. The next hook call starts it.")
    told = "Running as process {pid} for {seconds_up} s: {requests} requests".format(**facts)
    return Result({"running": True, **facts}, f"{told}, at most {facts['peak_bytes'] // 10**6} MB.")


@engine.command()
def stop() -> Result:
    """Stop the engine once it has answered the open requests."""
    stopped = ask_engine("stop") is not None
    return Result({"stopped": stopped}, "Stopped." if stopped else "It was not running.")
