"""The notifications' line in `status` and `doctor`."""

from __future__ import annotations

from handrail import Check, Context, Occasion
from handrail_notifications.destinations import destinations
from handrail_notifications.outbox import read_outbox

_TEST = "Try `handrail notify test`."


def checks(occasion: Occasion, context: Context) -> list[Check]:
    names = [destination.name for destination in destinations(context)]
    if names and (error := read_outbox().error):
        return [Check("notifications", "warn", error, _TEST)]
    if occasion != "doctor":
        return []
    if not names:
        step = "Add Apprise URLs to notifications.urls in your own handrail.toml."
        return [Check("notifications", "info", "There is no destination for them.", step)]
    return [Check("notifications", "info", f"They go to {', '.join(names)}.", _TEST)]
