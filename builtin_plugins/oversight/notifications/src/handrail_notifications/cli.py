"""`handrail notify`."""

from __future__ import annotations

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, printable
from handrail_notifications.destinations import destinations
from handrail_notifications.sender import deliver, remember_failures, send_pending


@click.group()
def notify() -> None:
    """Test the notifications of losses, exposed secrets and stuck agents."""


@notify.command()
@click.pass_obj
def test(invocation: Invocation) -> Result:
    """Send a test message to each destination now."""
    invocation.require_network()
    targets = destinations(invocation.context)
    if not targets:
        raise HandrailError(
            "no_destination",
            "There is no desktop to notify, and no other destination is set.",
            "Add Apprise URLs to notifications.urls in your own handrail.toml.",
        )
    failed = deliver("Handrail: test", "Notifications reach you here.", targets)
    remember_failures(failed)
    sent = [target.name for target in targets if target.name not in failed]
    lines = [f"Sent to {name}." for name in sent] + [f"Could not reach {name}." for name in failed]
    text = "\n".join(map(printable, lines))
    return Result({"sent": sent, "failed": failed}, text, failed=bool(failed))


@notify.command(hidden=True)
@click.pass_obj
def send(invocation: Invocation) -> Result:
    """Send the waiting notifications as they become due. Hooks start this in the background."""
    invocation.require_network()
    return Result({"messages": send_pending(invocation.context)})
