"""Tells a person who is away about a loss, an exposed secret or an agent that is stuck."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Check, Command, Context, Decision, EventKind, Occasion, Recorder, hookimpl

if TYPE_CHECKING:
    from handrail.settings import Section


def _record(context: Context, decision: Decision) -> None:
    if decision.findings or context.event.kind in (EventKind.STOP, EventKind.SESSION_END):
        from handrail_notifications.triggers import queue_notifications

        queue_notifications(context, decision)


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("notifications", _record)]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_notifications.settings import Notifications

    return [Notifications]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    if occasion not in ("status", "doctor"):
        return None
    from handrail_notifications.health import checks

    return checks(occasion, context)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "notify",
            "handrail_notifications.cli:notify",
            "Test your notifications.",
            ("handrail notify test",),
            area="Installation",
        )
    ]
