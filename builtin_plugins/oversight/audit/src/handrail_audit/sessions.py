"""Lists the sessions in the log."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from handrail import EventKind
from handrail_audit.search import Search
from handrail_kit.records.audit_log import LogEntry, LoggedSession, LogQuery


def sessions(query: LogQuery) -> list[LoggedSession]:
    newest: dict[str, LogEntry] = {}
    oldest: dict[str, LogEntry] = {}
    calls, stops = Counter[str](), Counter[str]()
    for entry in Search(query).newest_first():
        if not entry.session:
            continue
        newest.setdefault(entry.session, entry)
        oldest[entry.session] = entry
        if entry.event is EventKind.BEFORE_TOOL:
            calls[entry.session] += 1
            if entry.verdict.stops:
                stops[entry.session] += 1
    return [
        LoggedSession(
            id=session,
            host=entry.host,
            project=Path(entry.project),
            started=oldest[session].time,
            last_active=entry.time,
            calls=calls[session],
            stops=stops[session],
        )
        for session, entry in newest.items()
    ]
