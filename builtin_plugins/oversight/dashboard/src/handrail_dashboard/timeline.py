"""Puts a session's calls, losses, commits and pushes in the order in which they happened."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from handrail_kit.records.audit_log import LogEntry
from handrail_kit.records.summaries import CallLoss, GitAction, Summary

STRIP_SLOTS = 120
# From the least to the most important. These are also the names of the colours in style.css.
_TONES = ("pass", "ok", "warn", "ask", "deny", "fail")


@dataclass(frozen=True)
class Row:
    """Exactly one of `entry`, `loss` and `git` is set."""

    time: datetime
    tone: str
    entry: LogEntry | None = None
    loss: CallLoss | None = None
    git: GitAction | None = None


def timeline(newest_first: list[LogEntry], summary: Summary) -> list[Row]:
    rows = [Row(entry.time, _tone(entry), entry=entry) for entry in reversed(newest_first)]
    # A loss has the time of its checkpoint, and git counts whole seconds. Both belong after the
    # entry of the call that caused them.
    delay = timedelta(seconds=1)
    rows += [Row(loss.time + delay, "fail", loss=loss) for loss in reversed(summary.losses)]
    rows += [Row(action.time + delay, "ok", git=action) for action in reversed(summary.git)]
    return sorted(rows, key=lambda row: row.time)


def _tone(entry: LogEntry) -> str:
    return "ok" if entry.approved_rules else str(entry.verdict)


def activity_strip(rows: list[Row]) -> dict[int, str]:
    """For each slot of the session's duration in which something happened, its main tone."""
    strip: dict[int, str] = {}
    duration = (rows[-1].time - rows[0].time) if rows else timedelta()
    for row in rows:
        slot = int((row.time - rows[0].time) / duration * (STRIP_SLOTS - 1)) if duration else 0
        strip[slot] = max(strip.get(slot, row.tone), row.tone, key=_TONES.index)
    return strip
