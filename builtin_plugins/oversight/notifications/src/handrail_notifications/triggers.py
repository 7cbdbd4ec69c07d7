"""The hook's part: it turns a decision into notices, and leaves the sending to another process."""

from __future__ import annotations

import time

from handrail import Context, Decision, EventKind, Finding, Registry, Verdict
from handrail.state import digest
from handrail_kit.background import start_in_background
from handrail_kit.rule_ids import FILES_LOST, SECRET_EXPOSED
from handrail_notifications.destinations import has_destination
from handrail_notifications.outbox import Notice, Outbox, edit_outbox, read_outbox
from handrail_notifications.settings import Notifications

STUCK_AFTER_ATTEMPTS = 3
SENDER_START_SECONDS = 30
LONGEST_CALL = 200
LONGEST_REASON = 600


def queue_notifications(context: Context, decision: Decision) -> None:
    event = context.event
    is_stop = event.kind is EventKind.BEFORE_TOOL and decision.verdict.stops
    ends_turn = event.kind in (EventKind.STOP, EventKind.SESSION_END)
    incidents = _incidents(context, decision)
    if not (is_stop or ends_turn or incidents) or not has_destination(context):
        return
    if not (is_stop or incidents or read_outbox().pending):
        return
    now = time.time()
    with edit_outbox() as outbox:
        outbox.forget_old(now)
        for notice in incidents:
            outbox.add(notice)
        if is_stop:
            _add_stop(outbox, context, decision)
        if ends_turn:  # The agent will not move on by itself now, so there is no need to wait.
            for notice in outbox.pending.values():
                if notice.session == event.session_id:
                    notice.due = min(notice.due, now)
        needs_sender = bool(outbox.pending) and outbox.sender_alive_until < now
        if needs_sender:
            outbox.sender_alive_until = now + SENDER_START_SECONDS
    if needs_sender:
        start_in_background(context, "notify", "send")


def _incidents(context: Context, decision: Decision) -> list[Notice]:
    notices = []
    for finding in decision.findings:
        if finding.rule == FILES_LOST and finding.verdict is not Verdict.PASS:
            notices.append(_notice(context, "Files were lost", _loss_text(finding)))
        elif finding.rule == SECRET_EXPOSED:
            body = f"The output of `{_call(context)}` showed a credential to the model."
            notices.append(_notice(context, "A secret was exposed", f"{body} Revoke it."))
    return notices


def _loss_text(finding: Finding) -> str:
    return f"{finding.describe()[:LONGEST_REASON]}\n`handrail summary` shows how to undo it."


def _add_stop(outbox: Outbox, context: Context, decision: Decision) -> None:
    """An agent is stuck if it repeats a stopped call, or does nothing else after the stop."""
    call = _call(context)
    stop = decision.findings[0]
    lines = [f"`{call}` was stopped: {stop.message[:LONGEST_REASON]} [{stop.rule}]"]
    if not any(each.final and each.verdict.stops for each in decision.findings):
        lines.append(f"To let it through, run `handrail approve {decision.id}`.")
    notice = _notice(context, "An agent is stuck", "\n".join(lines), about=call)
    attempts = [*outbox.stops.get(notice.key, ()), notice.time][-STUCK_AFTER_ATTEMPTS:]
    outbox.stops[notice.key] = attempts
    if len(attempts) < STUCK_AFTER_ATTEMPTS:
        notice.due += context.settings(Notifications).stuck_after_seconds
        notice.unless_agent_moves_on = True
    outbox.add(notice)


def _notice(context: Context, title: str, body: str, about: str = "") -> Notice:
    now, session = time.time(), context.event.session_id
    return Notice(
        key=digest(f"{session}\0{context.root}\0{title}\0{about or body}"),
        title=f"{title} in {context.redact(context.root.name)}",
        body=body,
        session=session,
        time=now,
        due=now,
    )


def _call(context: Context) -> str:
    tool = context.event.tool
    if tool is None:
        return "a tool"
    if not Registry(context).can_redact:
        return tool.name
    paths = (context.name(change.path) for change in context.changes)
    text = context.redact(tool.command or " ".join([tool.name, *paths]))
    return text if len(text) <= LONGEST_CALL else f"{text[:LONGEST_CALL]}..."
