"""The lines in `status`, `doctor` and `explain` about waiting stops, approvals and pauses."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import shorten

from handrail import Check, Context, Occasion
from handrail.cli import counted
from handrail_approvals import grants
from handrail_kit.locations import project_roots
from handrail_kit.services.approvals import Approvals

MOST_STOPS_EXPLAINED = 5


def checks(occasion: Occasion, context: Context) -> Iterator[Check]:
    approvals = context.require(Approvals)
    if until := approvals.paused_until():
        message = f"Stops only warn, until {until.astimezone():%Y-%m-%d %H:%M}."
        yield Check("pause", "warn", message, "`handrail pause --end` ends the pause.", until)
    waiting = approvals.waiting(project_roots(context))
    if occasion == "explain":
        for stop in waiting[:MOST_STOPS_EXPLAINED]:
            call = shorten(stop.call, 100, placeholder="...")
            times = f" {stop.attempts} times" if stop.attempts > 1 else ""
            message = f"`{call}` was stopped{times} and has not run."
            step = f"If you want it to run, use `handrail approve {stop.id}` in a terminal."
            yield Check("waiting", "warn", message, step, stop)
    if waiting and (occasion != "explain" or len(waiting) > MOST_STOPS_EXPLAINED):
        message = f"{counted(len(waiting), 'stopped call')} in this project can be approved."
        step = "`handrail approve` lists them."
        yield Check("waiting", "info", message, step, [stop.id for stop in waiting])
    if occasion != "explain" and (ids := [grant["id"] for grant in grants.in_force()]):
        step = "`handrail approve --list` shows them."
        yield Check("approvals", "info", f"In force: {', '.join(ids)}.", step, ids)
