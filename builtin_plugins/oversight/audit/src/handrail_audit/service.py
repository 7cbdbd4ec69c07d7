"""The implementation of the `AuditLog` service."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from handrail import Context, Verdict
from handrail_audit import chain
from handrail_audit.false_alarms import likely_false_alarms
from handrail_audit.record import record_action
from handrail_audit.search import Search
from handrail_kit.records.audit_log import (
    DayActivity,
    LikelyFalseAlarm,
    LogEntry,
    LoggedSession,
    LogQuery,
    log_time,
    sessions_in,
)

LAST_FIRED_WITHIN = timedelta(days=30)
_PROJECT = re.compile(
    rb'"project":("[ !#-\[\]-~]*(?:\\(?:["\\bfnrt]|u[0-9a-f]{4})[ !#-\[\]-~]*)*")'
)
# Warnings and stops count at any event, but a pass counts only before a tool, so once for a call.
_COUNTED_BYTES = {
    Verdict.PASS: b'"verdict":"pass","event":"before_tool"',
    Verdict.WARN: b'"verdict":"warn"',
    Verdict.ASK: b'"verdict":"ask"',
    Verdict.DENY: b'"verdict":"deny"',
}


class Log:
    def __init__(self, context: Context) -> None:
        self._context = context

    def entries(self, query: LogQuery) -> Iterator[LogEntry]:
        return Search(query).newest_first()

    def last_fired(self, host: str) -> datetime | None:
        recent = LogQuery(host=host, since=datetime.now(UTC) - LAST_FIRED_WITHIN)
        return next((entry.time for entry in self.entries(recent)), None)

    def activity(self, since: datetime | None = None) -> list[DayActivity]:
        first_day = log_time(since)[:10] if since else ""
        days = []
        for path in chain.day_files():
            if path.stem < first_day:
                continue
            counts = dict.fromkeys(Verdict, 0)
            for block in chain.blocks_backwards(path):
                for verdict, needle in _COUNTED_BYTES.items():
                    counts[verdict] += block.count(needle)
            days.append(DayActivity(date.fromisoformat(path.stem), counts))
        return days

    def likely_false_alarms(self, query: LogQuery) -> list[LikelyFalseAlarm]:
        return likely_false_alarms(query)

    def projects(self) -> list[Path]:
        stored: set[bytes] = set()
        for path in chain.day_files():
            for block in chain.blocks_backwards(path):
                stored.update(_PROJECT.findall(block))
        return sorted(Path(json.loads(each)) for each in stored)

    def sessions(self, query: LogQuery) -> list[LoggedSession]:
        return sessions_in(self.entries(query))

    def record_action(self, command: str, description: str) -> None:
        record_action(self._context, command, description)
