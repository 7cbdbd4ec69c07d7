"""One event, one way through: effects, gates, amendments, decision, recorders."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from handrail._context import Context
from handrail._decisions import Decision, Finding, Verdict
from handrail._errors import HandrailError, PluginError
from handrail._events import EventKind
from handrail._offers import Gate, Recorder
from handrail._plugins import Plugins, call
from handrail._watch import Step, Work, stuck

STEP_SECONDS = 5
EFFECTS_SECONDS = 10
RECORD_SECONDS = 2


def fault_finding(error: HandrailError, kind: EventKind) -> Finding:
    """Before a tool, failure closes. Anywhere else a stop could loop or lock the user out."""
    verdict = Verdict.DENY if kind is EventKind.BEFORE_TOOL else Verdict.WARN
    return Finding(f"handrail.{error.code}", verdict, error.message, error.hint, final=True)


def judge(context: Context) -> Work[Decision]:
    context.faults += [p.error for p in context.plugins.broken() if p.judges and p.error]
    findings = yield from _ask_gates(context)
    if findings:
        findings = yield from amend(context, findings, "handrail_amend", context.faults)
    findings += [fault_finding(error, context.event.kind) for error in context.faults]
    stops = [finding for finding in findings if finding.verdict.stops]
    if stops and context.event.kind is EventKind.BEFORE_TOOL and not any(f.final for f in stops):
        findings = yield from amend(context, findings, "handrail_approve", [])
    return (yield from conclude(context, findings))


def conclude(context: Context, findings: list[Finding]) -> Work[Decision]:
    """Order, redact and record the findings."""
    if context.event.kind is EventKind.STOP and context.event.continued:
        findings = [replace(f, verdict=Verdict.WARN) if f.verdict.stops else f for f in findings]
    findings.sort(key=lambda finding: (-finding.verdict.rank, not finding.final, finding.rule))
    if findings and context.can_redact:
        try:
            redact = partial(_rewritten, findings, context.redact)
            findings = yield Step("redactor", redact, STEP_SECONDS)
        except HandrailError:
            findings = _rewritten(findings, lambda _: "[withheld: the redactor failed]")
    decision = Decision(tuple(findings), context.decision_id)
    if context.dry_run:
        return decision
    warnings = yield from _record(context, decision)
    return Decision((*findings, *warnings), decision.id) if warnings else decision


def _record(context: Context, decision: Decision) -> Work[list[Finding]]:
    """Pass the decision to every recorder, and return a warning for each record that is lost."""
    warnings = []
    for plugin, recorder in (yield from offers(context.plugins, "handrail_reporters", [])):
        if not isinstance(recorder, Recorder):
            continue
        failures: list[HandrailError] = []
        if plugin in stuck:
            failures.append(PluginError(plugin, "is still busy with an earlier call"))
        else:
            record = partial(recorder.record, context, decision)
            yield from _attempt(Step(plugin, record, RECORD_SECONDS), failures)
        if failures and recorder.failure_warning:
            message = f"{recorder.failure_warning} {failures[0].message}"
            advice = "In a terminal, run `handrail doctor`."
            warnings.append(
                Finding("handrail.not_recorded", Verdict.WARN, message, advice, final=True)
            )
    return warnings


def _attempt(step: Step, faults: list[HandrailError]) -> Work[Any]:
    try:
        return (yield step)
    except HandrailError as error:
        faults.append(error)
        return None


def offers(plugins: Plugins, hook: str, faults: list[HandrailError]) -> Work[list[tuple[str, Any]]]:
    found: list[tuple[str, Any]] = []
    for implementation in plugins.implementing(hook):
        name = implementation.plugin_name
        if (offered := plugins.offered.get((name, hook))) is None:
            ask = partial(plugins.offered_by, implementation, hook)
            offered = yield from _attempt(Step(name, ask, STEP_SECONDS), faults)
        found += [(name, offer) for offer in offered or ()]
    return found


def _ask_gates(context: Context) -> Work[list[Finding]]:
    faults, tool = context.faults, context.event.tool
    gates = yield from offers(context.plugins, "handrail_gates", faults)
    policy = yield from _attempt(Step("settings", lambda: context.policy, STEP_SECONDS), faults)
    if policy is None:
        return []
    findings = [
        Finding("handrail.policy", Verdict.WARN, error.message, error.hint, final=True)
        for error in policy.problems
        if context.event.kind in (EventKind.BEFORE_TOOL, EventKind.SESSION_START)
    ]
    if tool:
        expand = Step(lambda: context.asking, lambda: context.effects, EFFECTS_SECONDS)
        if (yield from _attempt(expand, faults)) is None:
            context.effects = tool.effects
    kind, enrolled = context.event.kind, policy.general.enrolled
    for plugin, gate in gates:
        if isinstance(gate, Gate) and kind in gate.events and (enrolled or not gate.enrolled_only):
            step = Step(plugin, partial(_check, gate, context), gate.timeout)
            findings += (yield from _attempt(step, faults)) or ()
    return findings


def _check(gate: Gate, context: Context) -> list[Finding]:
    return _only_findings(gate.check(context) or ())


def _only_findings(answers: Iterable[object]) -> list[Finding]:
    findings = []
    for answer in answers:
        if not isinstance(answer, Finding):
            raise TypeError(f"gave {type(answer).__name__} where a Finding belongs")
        findings.append(answer)
    return findings


def amend(
    context: Context, findings: list[Finding], hook: str, faults: list[HandrailError]
) -> Work[list[Finding]]:
    def ask(implementation: Any) -> list[list[Finding]]:
        pairs = call(implementation, findings=tuple(findings), context=context)
        return [_only_findings((old, new)) for old, new in pairs]

    proposed: dict[int, list[Finding]] = {}
    for implementation in context.plugins.implementing(hook):
        step = Step(implementation.plugin_name, partial(ask, implementation), STEP_SECONDS)
        for old, new in (yield from _attempt(step, faults)) or ():
            proposed.setdefault(id(old), []).append(new)
    return [_settle(finding, proposed.get(id(finding), [])) for finding in findings]


def _settle(finding: Finding, replacements: list[Finding]) -> Finding:
    """The mildest softening, else the strictest replacement. Ties go by text, not by order."""
    ranked = sorted(replacements, key=lambda f: (f.verdict.rank, f.message, f.advice))
    if not ranked:
        return finding
    if ranked[0].verdict.rank < finding.verdict.rank and not finding.final:
        return ranked[0]
    return ranked[-1] if ranked[-1].verdict.rank >= finding.verdict.rank else finding


def _rewritten(findings: list[Finding], rewrite: Callable[[str], str]) -> list[Finding]:
    return [
        replace(
            finding,
            message=rewrite(finding.message),
            advice=rewrite(finding.advice),
            details=tuple(rewrite("\n".join(finding.details)).splitlines()),
        )
        for finding in findings
    ]
