"""Syncs tickets to GitHub Issues or Linear. Changes in the tracker are not read back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Command, hookimpl
from handrail_kit.services.tickets import Tickets

if TYPE_CHECKING:
    from handrail.settings import Section

requires = (Tickets,)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "tracker sync",
            "handrail_tracker.sync:sync",
            "Preview, or with --yes make, the changes that bring the tracker up to date.",
            ("handrail tracker sync", "handrail tracker sync --yes"),
            area="Workflow",
        )
    ]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_tracker.settings import TrackerSettings

    return [TrackerSettings]
