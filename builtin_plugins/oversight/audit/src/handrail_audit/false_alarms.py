"""Finds the stops that were probably false alarms."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from itertools import islice

from handrail import EventKind, Verdict
from handrail_audit.filters import field_equals
from handrail_audit.search import Search
from handrail_kit.records.audit_log import LikelyFalseAlarm, LogEntry, LogQuery, approved_rule_id

MOST_STOPS = 5000


def likely_false_alarms(query: LogQuery) -> list[LikelyFalseAlarm]:
    only_stops = field_equals("verdict", Verdict.ASK, Verdict.DENY)
    stops = list(islice(Search(query, only_stops).newest_first(), MOST_STOPS))
    if not stops:
        return []
    since = min(stop.time for stop in stops)
    approvals = Search(LogQuery(rule=approved_rule_id("*"), since=since)).newest_first()
    approved_calls = {_call_key(entry) for entry in approvals}
    accepted_prompts = _asks_that_ran(stops, since)

    stops_by_call: dict[tuple[str, str], list[LogEntry]] = {}
    for stop in stops:
        stops_by_call.setdefault(_call_key(stop), []).append(stop)
    found = []
    for call, group in stops_by_call.items():
        signs = _signs(group, call in approved_calls, accepted_prompts)
        if signs:
            found.append(LikelyFalseAlarm(group[0], len(group), signs))
    return sorted(found, key=lambda alarm: (-len(alarm.signs), -alarm.stops))


def _call_key(entry: LogEntry) -> tuple[str, str]:
    return entry.project, entry.subject


def _asks_that_ran(stops: list[LogEntry], since: datetime) -> set[tuple[str, str]]:
    """The session and call id of each ask that a person accepted at the host's prompt."""
    asked = [stop.call for stop in stops if stop.verdict is Verdict.ASK and stop.call]
    if not asked:
        return set()
    query = LogQuery(events=[EventKind.AFTER_TOOL], since=since)
    finished = Search(query, field_equals("call", *asked)).newest_first()
    return {(entry.session, entry.call) for entry in finished}


def _signs(
    stops: list[LogEntry], approved: bool, accepted_prompts: set[tuple[str, str]]
) -> tuple[str, ...]:
    attempts = max(Counter(stop.session for stop in stops).values())
    signs = {
        "a person approved it": approved,
        "it ran after a prompt": any((s.session, s.call) in accepted_prompts for s in stops),
        f"the agent tried it {attempts} times": attempts > 1,
        "Handrail failed closed": any(rule.startswith("handrail.") for rule in stops[0].rules),
    }
    return tuple(sign for sign, present in signs.items() if present)
