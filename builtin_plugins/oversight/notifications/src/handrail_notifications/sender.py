"""The background process that sends the notices in the outbox, and exits when it is empty."""

from __future__ import annotations

import time
from datetime import UTC, datetime

from handrail import Context, EventKind
from handrail.cli import printable
from handrail_kit.records.audit_log import LogQuery
from handrail_kit.services.audit_log import AuditLog
from handrail_notifications.destinations import Destination, destinations
from handrail_notifications.outbox import Notice, Outbox, edit_outbox
from handrail_notifications.settings import Notifications

POLL_SECONDS = 0.5
LEASE_SECONDS = 60
RETRY_DELAYS = (2, 10)
MOST_NOTICES_IN_MESSAGE = 5


def send_pending(context: Context) -> int:
    """Return the number of messages that were sent."""
    interval = context.settings(Notifications).min_interval_seconds
    messages = 0
    while True:
        time.sleep(POLL_SECONDS)  # The first pause lets the hook reply before anything is sent.
        with edit_outbox() as outbox:
            now = time.time()
            if not outbox.pending:
                outbox.sender_alive_until = 0
                return messages
            if outbox.sender_alive_until < now + LEASE_SECONDS / 2:
                outbox.sender_alive_until = now + LEASE_SECONDS
            too_soon = 0 <= now - outbox.last_message < interval
            notices = [] if too_soon else _take_due(outbox, now, context)
        if notices:
            failed = deliver(*_message(notices), destinations(context), RETRY_DELAYS)
            remember_failures(failed)
            messages += 1


def _take_due(outbox: Outbox, now: float, context: Context) -> list[Notice]:
    due = [outbox.pending.pop(key) for key, each in list(outbox.pending.items()) if each.due <= now]
    notices = [n for n in due if not (n.unless_agent_moves_on and _has_moved_on(n, context))]
    if notices:
        outbox.sent |= {notice.key: now for notice in notices}
        outbox.last_message = now
    return notices


def _has_moved_on(notice: Notice, context: Context) -> bool:
    """Whether a tool has run, or a person has answered, in the session since the stop."""
    audit_log = context.service(AuditLog)
    if audit_log is None:
        return False
    query = LogQuery(
        session=notice.session,
        events=(EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL, EventKind.PROMPT),
        since=datetime.fromtimestamp(notice.time, UTC),
    )
    return any(not entry.verdict.stops for entry in audit_log.entries(query))


def _message(notices: list[Notice]) -> tuple[str, str]:
    if len(notices) == 1:
        title, body = notices[0].title, notices[0].body
    else:
        title = f"{len(notices)} things need your attention"
        parts = [f"{each.title}\n{each.body}" for each in notices[:MOST_NOTICES_IN_MESSAGE]]
        if (more := len(notices) - MOST_NOTICES_IN_MESSAGE) > 0:
            parts.append(f"And {more} more, which `handrail summary` shows.")
        body = "\n\n".join(parts)
    return f"Handrail: {printable(title)}", "\n".join(map(printable, body.split("\n")))


def deliver(
    title: str, body: str, targets: list[Destination], retry_delays: tuple[int, ...] = ()
) -> list[str]:
    """Send a message to each destination, and return the names of those that did not take it."""
    failed = [target for target in targets if not target.send(title, body)]
    for delay in retry_delays:
        if failed:
            time.sleep(delay)
            failed = [target for target in failed if not target.send(title, body)]
    return [target.name for target in failed]


def remember_failures(failed: list[str]) -> None:
    with edit_outbox() as outbox:
        outbox.error = f"The last message did not reach {', '.join(failed)}." if failed else ""
