"""Tells the user when a stop would not have happened if the project's policy were trusted."""

from __future__ import annotations

from dataclasses import replace

from handrail import Context, EventKind, Finding, decide
from handrail_kit.services.policy_report import REPLAYED_EVENT
from handrail_policy.loosenings import as_if_trusted, waiting_for_trust

_HINT = "This project's policy allows it, once a person has run `handrail trust` in a terminal."


def with_trust_hint(stop: Finding, context: Context) -> Finding:
    if stop.rule not in context.once(_rules_lifted_by_trust):
        return stop
    return replace(stop, advice=f"{stop.advice} {_HINT}".lstrip())


def _rules_lifted_by_trust(context: Context) -> set[str]:
    event = context.event
    if event.kind is not EventKind.BEFORE_TOOL or event.name == REPLAYED_EVENT:
        return set()
    if not waiting_for_trust(context):
        return set()
    # Both sides are judged again, because a rule that stops only once has already stopped.
    replayed = replace(event, name=REPLAYED_EVENT)
    trusting = context.derive(replayed)
    trusting.policy = as_if_trusted(context.policy)
    return _stopping_rules(context.derive(replayed)) - _stopping_rules(trusting)


def _stopping_rules(context: Context) -> set[str]:
    return {finding.rule for finding in decide(context).findings if finding.verdict.stops}
