"""Starts an export in the background from time to time, so that the hook never waits for one."""

from __future__ import annotations

import time
from typing import Annotated

from pydantic import Field

from handrail import Check, Context, Decision
from handrail.settings import Section, Tighter
from handrail.state import Store
from handrail_kit.background import start_in_background


class Otel(Section):
    """The export of the audit log. Only the user's own policy can set it."""

    section = "otel"
    endpoint: Annotated[str, Tighter.USER_ONLY] = Field(
        default="",
        pattern="^(https?://.+)?$",
        description="The collector's OTLP/HTTP address for logs, which usually ends in /v1/logs.",
    )
    interval_seconds: Annotated[int, Tighter.USER_ONLY] = Field(
        default=30, ge=1, le=3600, description="The number of seconds between exports."
    )


def progress() -> Store:
    """Holds `sent`, the hash of the last exported entry, and `error`, the last failure."""
    return Store("otel/progress")


def export_soon(context: Context, _: Decision) -> None:
    settings, schedule = context.settings(Otel), Store("otel/schedule")

    def pending(due: float) -> bool:
        return 0 < due - time.time() <= settings.interval_seconds

    if not settings.endpoint or pending(schedule.read().get("due", 0)):
        return
    with schedule.edit() as state:
        if pending(state.get("due", 0)):
            return
        state["due"] = time.time() + settings.interval_seconds
    start_in_background(context, "otel", "export", f"--delay={settings.interval_seconds}")


def health(context: Context) -> list[Check]:
    if not context.settings(Otel).endpoint:
        return [Check("otel", "info", "Nothing is exported: otel.endpoint is not set.")]
    if error := progress().read().get("error"):
        return [Check("otel", "warn", error, "Try `handrail otel export`.")]
    return [Check("otel", "ok", "The audit log is exported.")]
