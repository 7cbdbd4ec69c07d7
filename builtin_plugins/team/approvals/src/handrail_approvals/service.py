"""The implementation of the `Approvals` service."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from handrail import Context, EventKind
from handrail_approvals import pauses, stops
from handrail_approvals.stops import Stop
from handrail_kit.records.approvals import StopStatus, WaitingStop
from handrail_kit.records.audit_log import LogEntry, LogQuery
from handrail_kit.services.audit_log import AuditLog

MOST_WAITING = 200


class StoredApprovals:
    def __init__(self, context: Context) -> None:
        self._context = context
        # The status line asks twice in one request, and each answer is a search of the log.
        self._has_run: dict[str, bool] = {}

    def waiting(
        self, projects: Collection[Path] = (), sessions: Collection[str] = ()
    ) -> list[WaitingStop]:
        found = []
        for attempts in _attempts_by_call(projects)[:MOST_WAITING]:
            settled_at = max(stop.settled_at for stop in attempts)
            since_settled = [stop for stop in attempts if stop.time > settled_at]
            unanswered = [
                each for each in since_settled if not sessions or each.session in sessions
            ]
            if not unanswered:
                continue
            newest = since_settled[0]
            if newest.id not in self._has_run:
                self._has_run[newest.id] = self._has_run_since(newest)
            if not self._has_run[newest.id]:
                found.append(_waiting_stop(unanswered))
        return found

    def status(self, stop: LogEntry) -> StopStatus:
        stored = stops.load(stop.id)
        if stored is None:
            # Only a stop that could be approved had its id in the reason.
            return StopStatus("expired" if stop.id in stop.reason else "final", can_allow=False)
        if stored.settled_at:
            return StopStatus("approved", bool(stored.target))
        return StopStatus("open" if stored.is_approvable else "expired", bool(stored.target))

    def paused_until(self) -> datetime | None:
        return pauses.paused_until(self._context)

    def _has_run_since(self, stop: Stop) -> bool:
        """Whether a person accepted the host's prompt, or the same call passed later."""
        audit_log = self._context.service(AuditLog)
        if audit_log is None:
            return False
        since = datetime.fromtimestamp(stop.time, UTC)
        # The text only narrows the search. The exact comparison follows.
        text = stop.text[:200] if stop.is_shell else stop.tool_call_id
        if not text:
            return False
        for entry in audit_log.entries(LogQuery(text=text, since=since)):
            if entry.id == stop.id:
                break
            is_same_call = entry.command == stop.text if stop.is_shell else entry.call == text
            ran = entry.event is EventKind.AFTER_TOOL or not entry.verdict.stops
            if is_same_call and ran and entry.cwd == stop.cwd:
                return True
        return False


def _attempts_by_call(projects: Collection[Path]) -> list[list[Stop]]:
    """The stops of each call, with the newest call and the newest attempt first."""
    groups: dict[str, list[Stop]] = {}
    for stop in sorted(stops.approvable(), key=lambda stop: -stop.time):
        if not projects or _is_in(stop, projects):
            changing = stop.effects["changing"] if stop.effects else None
            groups.setdefault(f"{stop.rules}{changing or stop.call}", []).append(stop)
    return list(groups.values())


def _is_in(stop: Stop, projects: Collection[Path]) -> bool:
    if stop.project:
        return Path(stop.project) in projects
    return any(Path(stop.cwd).is_relative_to(project) for project in projects)


def _waiting_stop(attempts: list[Stop]) -> WaitingStop:
    newest = attempts[0]
    return WaitingStop(
        id=newest.id,
        time=datetime.fromtimestamp(newest.time, UTC),
        attempts=len(attempts),
        host=newest.host,
        session=newest.session,
        cwd=Path(newest.cwd),
        call=newest.headline,
        rules=tuple(newest.rules),
        reason=newest.reason,
    )
