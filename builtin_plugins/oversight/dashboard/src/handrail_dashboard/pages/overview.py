"""The first page, with the summary of the latest session, and the page of each session."""

from __future__ import annotations

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from flask import Blueprint, request

from handrail import Check, HandrailError, Registry, Verdict
from handrail_dashboard.rendering import Pager, current_context, render
from handrail_dashboard.timeline import activity_strip, timeline
from handrail_kit.locations import project_roots
from handrail_kit.records.audit_log import LogEntry, LogQuery
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.summaries import Summaries

CHART_DAYS = 30
SESSION_DAYS = 7
PERIODS = {"8h": timedelta(hours=8), "24h": timedelta(hours=24), "7d": timedelta(days=7)}
SESSIONS_PER_PAGE = 8
TIMELINE_ROWS_PER_PAGE = 200
MOST_STOPS_COUNTED = 5000

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def index() -> bytes:
    context = current_context()
    now = datetime.now(UTC)
    period = request.args.get("since", "")
    since = now - PERIODS[period] if period in PERIODS else None
    summaries, audit_log = context.service(Summaries), context.service(AuditLog)
    values: dict[str, Any] = {"period": period, "periods": PERIODS, "has_log": bool(audit_log)}
    values["protection"], values["other_checks"] = _split_checks(Registry(context).health("status"))
    if audit_log:
        week = LogQuery(projects=project_roots(context), since=now - timedelta(SESSION_DAYS))
        sessions = [session for session in audit_log.sessions(week) if session.calls]
        pager = Pager.requested("sessions", SESSIONS_PER_PAGE, len(sessions))
        values |= {"sessions": pager.of(sessions), "pager": pager, **_charts(audit_log, now)}
        values["summary"] = summaries.summarise(since=since) if summaries else None
    return render("overview.html", **values)


def _split_checks(checks: list[Check]) -> tuple[list[Check], list[Check]]:
    """The checks that say whether the user is protected, with failures first, and the others."""
    hosts = Registry(current_context()).hosts
    first = [check for check in checks if check.status in ("fail", "warn") or check.name in hosts]
    first.sort(key=lambda check: check.status != "fail")
    return first, [check for check in checks if check not in first]


def _charts(audit_log: AuditLog, now: datetime) -> dict[str, Any]:
    """Returns nothing if no call was logged, so that a new user sees no empty charts."""
    since = now - timedelta(CHART_DAYS - 1)
    counts = {each.day: each.counts for each in audit_log.activity(since)}
    if not any(any(day.values()) for day in counts.values()):
        return {}
    dates = [now.date() - timedelta(ago) for ago in reversed(range(CHART_DAYS))]
    days = [{"day": day, **counts.get(day, dict.fromkeys(Verdict, 0))} for day in dates]
    query = LogQuery(verdicts=(Verdict.ASK, Verdict.DENY), since=since)
    stops = list(islice(audit_log.entries(query), MOST_STOPS_COUNTED))
    rules = Counter(rule for stop in stops for rule in stop.rules)
    newest_of_call: dict[tuple[str, str], LogEntry] = {}
    for stop in stops:
        newest_of_call.setdefault((stop.project, stop.subject), stop)
    return {"days": days, "stops": list(newest_of_call.values())[:6], "rules": rules.most_common(6)}


@blueprint.get("/session")
def session() -> bytes:
    context = current_context()
    summary = context.require(Summaries).summarise(session=request.args.get("id", ""))
    if summary is None:
        raise HandrailError("unknown_session", "No agent has worked in this project yet.")
    (shown,) = summary.sessions
    entries = context.require(AuditLog).entries(LogQuery(session=shown.id, skip_repeats=True))
    rows = timeline([entry for entry in entries if entry.session == shown.id], summary)
    strip = activity_strip(rows)
    notable_only = request.args.get("show") == "notable"
    if notable_only:
        rows = [row for row in rows if row.tone != "pass"]
    pager = Pager.requested("page", TIMELINE_ROWS_PER_PAGE, len(rows))
    values = {"rows": pager.of(rows), "pager": pager, "strip": strip, "notable_only": notable_only}
    return render("session.html", summary=summary, shown=shown, **values)
