"""Softens the stops that a person has waived, and remembers the others for approval."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from handrail import Context, Decision, Finding, Registry, ToolCall, Verdict
from handrail_approvals import grants, pauses, stops
from handrail_approvals.allowances import allowing_file
from handrail_approvals.same_effects import JUDGED_ALONE
from handrail_kit.records.audit_log import approved_rule_id
from handrail_kit.services.policy_report import REPLAYED_EVENT

Amendments = list[tuple[Finding, Finding]]
LONGEST_CALL_NAMED = 80


def waive_or_remember(findings: Sequence[Finding], context: Context) -> Amendments:
    tool = context.event.tool
    if tool is None or context.event.name == JUDGED_ALONE:
        return []
    allowed: Amendments = []
    remaining = []
    for finding in findings:
        if not finding.verdict.stops:
            continue
        if file := allowing_file(finding, tool, context):
            context.looked_at.append(f"the exception to {finding.rule} in {context.name(file)}")
            allowed.append((finding, Finding(finding.rule, Verdict.PASS, finding.message)))
        else:
            remaining.append(finding)
    if not remaining or context.event.name == REPLAYED_EVENT:
        return allowed
    paused = _paused([f for f in remaining if not context.policy.is_locked(f.rule)], context)
    if len(paused) == len(remaining):
        return allowed + paused
    return allowed + (_approved(remaining, tool, context) or _remembered(remaining, tool, context))


def _paused(findings: list[Finding], context: Context) -> Amendments:
    until = pauses.paused_until(context)
    if until is None or not findings:
        return []
    footer = f"A person has paused stops until {until.astimezone():%H:%M}, so this only warns."
    context.looked_at.append("the pause, which turns stops into warnings")
    return [(each, replace(each, verdict=Verdict.WARN, footer=footer)) for each in findings]


def _approved(findings: list[Finding], tool: ToolCall, context: Context) -> Amendments:
    rules = {finding.rule for finding in findings}
    grant = grants.claim(stops.call_digest(tool, context), rules, context)
    if grant is None:
        return []
    context.looked_at.append(f"the approval {grant['id']}, which allows this call")
    return [
        (each, Finding(approved_rule_id(each.rule), Verdict.PASS, each.message))
        for each in findings
    ]


def _remembered(findings: list[Finding], tool: ToolCall, context: Context) -> Amendments:
    if context.dry_run:
        return []
    decision = Decision(tuple(findings))
    stop = stops.new_stop(tool, decision, context)
    stops.save(stop)
    return [(findings[0], replace(findings[0], footer=_footer(stop, decision, context)))]


def _footer(stop: stops.Stop, decision: Decision, context: Context) -> str:
    how = f"by running `handrail approve {stop.id}` in their own terminal."
    host = Registry(context).hosts.get(context.event.host)
    if decision.verdict is not Verdict.ASK or not (host and host.capabilities.asks):
        return f"A person can allow this one call {how}"
    # A host that can prompt still denies an ask when it runs unattended, as `claude -p` does.
    call = " ".join(stop.headline.split())
    if len(call) > LONGEST_CALL_NAMED:
        call = f"{call[:LONGEST_CALL_NAMED]}..."
    return f"If there is no prompt, a person can allow `{call}` {how}"
