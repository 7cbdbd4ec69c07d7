"""Works out from the log which tool calls really ran, and when."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from handrail import EventKind
from handrail_kit.records.audit_log import LogEntry

LONGEST_UNFINISHED = timedelta(minutes=10)
"""How long a call is taken to have run if the log does not show its end."""


@dataclass
class Call:
    entry: LogEntry
    ran: bool
    end: datetime


def calls_that_ran(oldest_first: list[LogEntry]) -> list[Call]:
    """A call ran if it passed, or if a person accepted its prompt and its result was logged."""
    calls: list[Call] = []
    unfinished: dict[tuple[str, str], Call] = {}
    for entry in oldest_first:
        key = (entry.session, entry.call or entry.subject)
        if entry.event is EventKind.BEFORE_TOOL:
            unfinished[key] = Call(entry, not entry.verdict.stops, entry.time + LONGEST_UNFINISHED)
            calls.append(unfinished[key])
        elif entry.event is EventKind.AFTER_TOOL and key in unfinished:
            call = unfinished.pop(key)
            call.ran, call.end = True, entry.time
        elif entry.event in (EventKind.STOP, EventKind.SESSION_END):
            for ended in [each for each in unfinished if each[0] == entry.session]:
                call = unfinished.pop(ended)
                call.end = min(call.end, entry.time)
    return [call for call in calls if call.ran]
