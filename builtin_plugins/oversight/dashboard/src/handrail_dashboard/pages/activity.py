"""The audit log, with filters."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from flask import Blueprint, request

from handrail import Verdict
from handrail_dashboard.rendering import current_context, render
from handrail_kit.records.audit_log import LogQuery
from handrail_kit.services.audit_log import AuditLog

ROWS_PER_PAGE = 100
_FILTERS = ("grep", "verdict", "host", "rule", "project")

blueprint = Blueprint("activity", __name__)


@blueprint.get("/activity")
def index() -> bytes:
    audit_log = current_context().require(AuditLog)
    given = {name: request.args[name] for name in _FILTERS if request.args.get(name)}
    show = request.args.get("show", "all")
    query = _query(given, show)
    older, signs = "", {}
    if show == "suspect":
        alarms = audit_log.likely_false_alarms(query)[:ROWS_PER_PAGE]
        entries = [alarm.entry for alarm in alarms]
        signs = {alarm.entry.id: alarm.signs for alarm in alarms}
    else:
        entries = list(islice(audit_log.entries(query), ROWS_PER_PAGE + 1))
        if len(entries) > ROWS_PER_PAGE:
            entries.pop()
            older = entries[-1].hash
    values = {"entries": entries, "signs": signs, "given": given, "show": show, "older": older}
    return render("activity.html", projects=audit_log.projects(), **values)


def _query(given: dict[str, str], show: str) -> LogQuery:
    verdicts = [verdict for verdict in Verdict if verdict == given.get("verdict")]
    if not verdicts and show == "stops":
        verdicts = [Verdict.ASK, Verdict.DENY]
    return LogQuery(
        verdicts=verdicts,
        host=given.get("host", ""),
        rule=given.get("rule", "").strip(),
        search=given.get("grep", ""),
        projects=[Path(given["project"])] if "project" in given else [],
        before_hash=request.args.get("before", ""),
        skip_repeats=True,
    )
