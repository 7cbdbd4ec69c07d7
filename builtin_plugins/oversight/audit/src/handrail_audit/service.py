"""The implementation of the `AuditLog` service."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from handrail import Verdict
from handrail_audit import chain
from handrail_audit.false_alarms import likely_false_alarms
from handrail_audit.search import Search
from handrail_kit.services.audit_log import (
    DayActivity,
    LikelyFalseAlarm,
    LogEntry,
    LogQuery,
    log_time,
)

LAST_FIRED_WITHIN = timedelta(days=30)
# Warnings and stops count at any event, but a pass counts only before a tool, so once for a call.
_COUNTED_BYTES = {
    Verdict.PASS: b'"verdict":"pass","event":"before_tool"',
    Verdict.WARN: b'"verdict":"warn"',
    Verdict.ASK: b'"verdict":"ask"',
    Verdict.DENY: b'"verdict":"deny"',
}


class Log:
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
