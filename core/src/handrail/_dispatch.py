"""The one path from an event to a decision: effects, gates, amendments, recorders.

The functions that return `Work` are generators. They yield each piece of plugin code as a `Step`,
which `handrail._deadlines` runs under a time limit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from handrail._context import WITHHELD, Context
from handrail._crashes import complete_traceback
from handrail._deadlines import Step, Work, hung_plugins, perform
from handrail._decisions import Decision, Finding, Verdict
from handrail._errors import HandrailError, PluginError
from handrail._events import EventKind
from handrail._extensions import Gate, Recorder
from handrail._plugins import Plugins, call

STEP_SECONDS = 5
EFFECTS_SECONDS = 10
RECORD_SECONDS = 2


def decide(context: Context) -> Decision:
    """Put a context's event to the gates, as in `decide(context.derive(event))`."""
    return perform(judge(context))


def amend(context: Context, findings: list[Finding]) -> list[Finding]:
    """Apply the policy's overrides to findings that were made outside `decide`, as in a scan."""
    faults: list[HandrailError] = []
    findings = perform(_amend(context, findings, "handrail_amend", faults))
    if faults:
        raise faults[0]
    return findings


def judge(context: Context) -> Work[Decision]:
    faults = context.faults
    faults += [p.error for p in context._plugins.broken() if p.judges and p.error]
    findings = yield from _run_gates(context)
    if findings:
        findings = yield from _amend(context, findings, "handrail_amend", faults)
    for error in list(faults):
        findings.append((yield from fault_finding(error, context)))
    stops = [finding for finding in findings if finding.verdict.stops]
    if stops and context.event.kind is EventKind.BEFORE_TOOL and not any(f.final for f in stops):
        findings = yield from _amend(context, findings, "handrail_approve", [])
    return (yield from conclude(context, findings))


def fault_finding(error: HandrailError, context: Context) -> Work[Finding]:
    """A failure denies a tool call. At other events it warns, as a stop could lock the user out."""
    if context._plugins.implementing("handrail_redact"):
        save = partial(complete_traceback, error, context.redact)
        yield from _attempt(Step("redactor", save, STEP_SECONDS), [])
    verdict = Verdict.DENY if context.event.kind is EventKind.BEFORE_TOOL else Verdict.WARN
    return Finding(f"handrail.{error.code}", verdict, error.message, error.hint, final=True)


def conclude(context: Context, findings: list[Finding]) -> Work[Decision]:
    """Sort, redact and record the findings."""
    if context.event.kind is EventKind.STOP and context.event.continued:
        findings = [replace(f, verdict=Verdict.WARN) if f.verdict.stops else f for f in findings]
    findings.sort(key=lambda finding: (-finding.verdict.rank, not finding.final, finding.rule))
    if findings and context._plugins.implementing("handrail_redact"):
        try:
            redact = partial(_rewrite_messages, findings, context.redact)
            findings = yield Step("redactor", redact, STEP_SECONDS)
        except HandrailError:
            findings = _rewrite_messages(findings, lambda _: WITHHELD)
    decision = Decision(tuple(findings), context.decision_id)
    if context.dry_run:
        return decision
    warnings = yield from _record(context, decision)
    return Decision((*findings, *warnings), decision.id) if warnings else decision


def _record(context: Context, decision: Decision) -> Work[list[Finding]]:
    """Pass the decision to every recorder, and return a warning for each record that is lost."""
    warnings = []
    for plugin, recorder in (yield from collect(context._plugins, "handrail_reporters", [])):
        if not isinstance(recorder, Recorder):
            continue
        failures: list[HandrailError] = []
        if plugin in hung_plugins:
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
    """Return the step's result. If the step fails, add the error to `faults` and return None."""
    try:
        return (yield step)
    except HandrailError as error:
        faults.append(error)
        return None


def collect(
    plugins: Plugins, hook: str, faults: list[HandrailError]
) -> Work[list[tuple[str, Any]]]:
    """Do what `Plugins.collect` does, but under deadlines, and add each failure to `faults`."""
    found: list[tuple[str, Any]] = []
    for implementation in plugins.implementing(hook):
        name = implementation.plugin_name
        results = plugins.cached_results.get((name, hook))
        if results is None:
            first_call = partial(plugins.result_of, implementation, hook)
            results = yield from _attempt(Step(name, first_call, STEP_SECONDS), faults)
        found += [(name, result) for result in results or ()]
    return found


def _run_gates(context: Context) -> Work[list[Finding]]:
    faults, tool, kind = context.faults, context.event.tool, context.event.kind
    gates = yield from collect(context._plugins, "handrail_gates", faults)
    policy = yield from _attempt(Step("settings", lambda: context.policy, STEP_SECONDS), faults)
    if policy is None:
        return []
    findings = []
    if kind in (EventKind.BEFORE_TOOL, EventKind.SESSION_START):
        findings += [
            Finding("handrail.policy", Verdict.WARN, error.message, error.hint, final=True)
            for error in policy.problems
        ]
    if tool:
        expand = Step(lambda: context._expanding_plugin, lambda: context.effects, EFFECTS_SECONDS)
        if (yield from _attempt(expand, faults)) is None:
            context.effects = tool.effects
    enrolled = policy.general.enrolled
    for plugin, gate in gates:
        if isinstance(gate, Gate) and kind in gate.events and (enrolled or not gate.enrolled_only):
            step = Step(plugin, partial(_run_gate, gate, context), gate.timeout)
            findings += (yield from _attempt(step, faults)) or ()
    return findings


def _run_gate(gate: Gate, context: Context) -> list[Finding]:
    return _checked_findings(gate.check(context) or ())


def _checked_findings(results: Iterable[object]) -> list[Finding]:
    findings = []
    for result in results:
        if not isinstance(result, Finding):
            raise TypeError(f"gave {type(result).__name__} where a Finding belongs")
        findings.append(result)
    return findings


def _amend(
    context: Context, findings: list[Finding], hook: str, faults: list[HandrailError]
) -> Work[list[Finding]]:
    def proposed_pairs(implementation: Any) -> list[list[Finding]]:
        pairs = call(implementation, findings=tuple(findings), context=context)
        return [_checked_findings((old, new)) for old, new in pairs]

    replacements: dict[int, list[Finding]] = {}
    for implementation in context._plugins.implementing(hook):
        run = partial(proposed_pairs, implementation)
        pairs = yield from _attempt(Step(implementation.plugin_name, run, STEP_SECONDS), faults)
        for old, new in pairs or ():
            replacements.setdefault(id(old), []).append(new)
    return [_choose(finding, replacements.get(id(finding), [])) for finding in findings]


def _choose(finding: Finding, replacements: list[Finding]) -> Finding:
    """Pick the mildest replacement if one softens the finding, and otherwise the strictest.

    Ties are broken by text, so that the order of the plugins never matters.
    """
    if not replacements:
        return finding
    ranked = sorted(replacements, key=lambda f: (f.verdict.rank, f.message, f.advice))
    mildest, strictest = ranked[0], ranked[-1]
    if mildest.verdict.rank < finding.verdict.rank and not finding.final:
        return mildest
    return strictest if strictest.verdict.rank >= finding.verdict.rank else finding


def _rewrite_messages(findings: list[Finding], rewrite: Callable[[str], str]) -> list[Finding]:
    return [
        replace(
            finding,
            message=rewrite(finding.message),
            advice=rewrite(finding.advice),
            details=tuple(rewrite("\n".join(finding.details)).splitlines()),
        )
        for finding in findings
    ]
