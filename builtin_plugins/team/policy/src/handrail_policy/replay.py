"""Judges logged calls again under a proposed policy. Nothing is run or stored."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from handrail import (
    Context,
    Delete,
    Effect,
    Event,
    EventKind,
    Read,
    ToolCall,
    Verdict,
    Write,
    decide,
)
from handrail_kit.locations import project_roots
from handrail_kit.records.audit_log import LogEntry, LogQuery
from handrail_kit.records.policy_report import ChangedCall, Replay
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.policy_report import REPLAYED_EVENT
from handrail_policy.proposal import Proposal

MOST_CALLS = 200_000
# These settings only change the verdicts of findings that a call has anyway.
_AMENDING_KEYS = {"policy.overrides", "policy.trial_until"}
Progress = Callable[[int, int], None]


def replay(
    proposal: Proposal, since: datetime, context: Context, progress: Progress | None = None
) -> Replay | None:
    """Return None if no audit log is installed.

    A call is judged under both policies against today's files, so only the policy can make the
    difference. A policy that is already in place is compared with the logged verdicts instead.
    """
    audit_log = context.service(AuditLog)
    if audit_log is None:
        return None
    projects = [] if proposal.for_user else project_roots(context)
    query = LogQuery(events=[EventKind.BEFORE_TOOL], since=since, projects=projects)
    groups: dict[Hashable, list[LogEntry]] = {}
    for entry in islice(audit_log.entries(query), MOST_CALLS):
        groups.setdefault(_identity(entry, proposal), []).append(entry)

    changed: list[ChangedCall] = []
    skipped = 0
    changed_keys = {change.key for change in proposal.changes(context)}
    for done, entries in enumerate(groups.values()):
        if progress:
            progress(done, len(groups))
        if (event := _event(entries[0])) is None:
            skipped += len(entries)
        elif proposal.is_in_place or _may_be_affected(entries, event, changed_keys, context):
            changed += filter(None, [_compare(entries, event, proposal, context)])
    changed.sort(key=lambda call: -call.count)
    return Replay(
        calls=sum(map(len, groups.values())),
        skipped=skipped,
        stopped=[call for call in changed if call.after.stops],
        freed=[call for call in changed if not call.after.stops],
    )


def _identity(entry: LogEntry, proposal: Proposal) -> Hashable:
    """Entries with the same identity give the same result, so only one of them is replayed."""
    logged = _logged_verdict(entry) if proposal.is_in_place else None
    paths = (entry.writes, entry.deletes, entry.reads)
    return logged, entry.cwd, entry.tool, entry.kind, entry.command, entry.truncated, paths


def _may_be_affected(
    entries: list[LogEntry], event: Event, changed_keys: set[str], context: Context
) -> bool:
    """Rule out calls that the commonest proposals cannot affect, without asking the gates."""
    if changed_keys - _AMENDING_KEYS - {"policy.protected_paths"}:
        return True
    if changed_keys & _AMENDING_KEYS and any(entry.rules or entry.also for entry in entries):
        return True
    if "policy.protected_paths" not in changed_keys:
        return False
    return any(isinstance(effect, Write | Delete) for effect in context.derive(event).effects)


def _compare(
    entries: list[LogEntry], event: Event, proposal: Proposal, context: Context
) -> ChangedCall | None:
    entry = entries[0]
    after = decide(proposal.context(context, event))
    if proposal.is_in_place:
        before = _logged_verdict(entry)
        had_finding = not {*entry.rules, *entry.also}.isdisjoint(after.rules)
        if after.verdict.stops and not before.stops and not had_finding:
            # The files may have changed since, and then the call stops without this policy too.
            before = decide(replace(proposal, content=b"").context(context, event)).verdict
    elif not after.verdict.stops and not any(_logged_verdict(each).stops for each in entries):
        return None  # It ran then and would run now, so a second judgement would tell nothing.
    else:
        before = decide(context.derive(event)).verdict
    if before.stops == after.verdict.stops:
        return None
    return ChangedCall(entry.id, entry.subject, len(entries), before, after.verdict, after.rules)


def _logged_verdict(entry: LogEntry) -> Verdict:
    """A call that a person approved was logged as a pass, but the policy had stopped it."""
    return Verdict.ASK if entry.approved_rules else entry.verdict


def _event(entry: LogEntry) -> Event | None:
    """Rebuild the event, or return None if the log does not hold enough of it."""
    if entry.truncated or not entry.tool or not os.path.isdir(entry.cwd):
        return None
    if entry.kind == "shell" and not entry.command:
        return None
    if entry.kind == "shell":
        return Event.for_command(entry.command, entry.cwd, name=REPLAYED_EVENT)
    effects: list[Effect] = [
        effect(path=Path(path), spelled=path)
        for effect, paths in ((Read, entry.reads), (Write, entry.writes), (Delete, entry.deletes))
        for path in paths
    ]
    kind: Any = entry.kind
    tool = ToolCall(name=entry.tool, kind=kind, effects=tuple(effects))
    return Event(kind=EventKind.BEFORE_TOOL, name=REPLAYED_EVENT, cwd=Path(entry.cwd), tool=tool)
