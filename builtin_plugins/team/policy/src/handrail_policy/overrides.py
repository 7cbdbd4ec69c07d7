"""Applies per-rule overrides and trial mode to the findings of every gate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase

from handrail import Context, EventKind, Finding, Verdict
from handrail.settings import Layer
from handrail_kit.services.rules import Rules
from handrail_kit.waivers import may_soften
from handrail_policy.rule_ids import needs_no_trust
from handrail_policy.settings import Override, PolicySettings

# A stop at any other event would lock the user out of their own session.
_RAISABLE_EVENTS = (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL, EventKind.STOP, EventKind.OTHER)


def amend(findings: Sequence[Finding], context: Context) -> Iterator[tuple[Finding, Finding]]:
    if not context.policy.layers:
        return
    for finding in findings:
        if finding.final:
            continue
        amended = _apply_trial(_apply_overrides(finding, context), context)
        if amended.verdict is Verdict.DENY and _is_denied_machine_wide(finding, context):
            amended = replace(amended, final=True)
        elif amended.verdict.stops:
            from handrail_policy.trust_hint import with_trust_hint

            amended = with_trust_hint(amended, context)
        if amended is not finding:
            yield finding, amended


def _apply_overrides(finding: Finding, context: Context) -> Finding:
    """Apply each file's override in turn. Raising a verdict is free, and lowering needs trust."""
    current, strictness = finding, Override.of(finding.verdict)
    for layer, section in context.policy.given(PolicySettings):
        key = _most_specific_key(section.overrides, finding)
        if key is None:
            continue
        override = section.overrides[key]
        if override.rank > strictness.rank:
            applies = context.event.kind in _RAISABLE_EVENTS
        else:
            applies = _may_lower(layer, {key: override}, finding, context)
        note = f"the override {key} = {override} in {context.name(layer.path)}"
        context.looked_at.append(note if applies else f"{note}, which is not in force")
        if not applies:
            continue
        strictness = override
        if override is Override.OFF:
            current = replace(finding, verdict=Verdict.PASS, guidance="", mask=None)
        else:
            message = finding.message or "The policy does not allow this."
            current = replace(finding, verdict=override.verdict, message=message)
    # Without the service, nothing remembers the first try, so the denial stands.
    rules = context.service(Rules) if strictness is Override.BLOCK_ONCE else None
    return rules.block_once(current) if rules else current


def _may_lower(
    layer: Layer, entry: dict[str, Override], finding: Finding, context: Context
) -> bool:
    if may_soften(layer, finding, context, key="policy.overrides", entry=entry):
        return True
    return not finding.personal and needs_no_trust(layer, finding.rule, context)


def _is_denied_machine_wide(finding: Finding, context: Context) -> bool:
    """Whether the machine-wide policy sets the rule to `deny`, so that nobody can approve it."""
    if not context.policy.is_locked(finding.rule):
        return False
    override = None
    for layer, section in context.policy.given(PolicySettings):
        if layer.managed and (key := _most_specific_key(section.overrides, finding)):
            override = section.overrides[key]
    return override is Override.DENY


def _most_specific_key(overrides: Mapping[str, Override], finding: Finding) -> str | None:
    if finding.rule in overrides:
        return finding.rule
    matching = (key for key in overrides if fnmatchcase(finding.rule, key))
    if finding.verdict is Verdict.PASS and not finding.message:
        # This finding only carries guidance, which a broad glob must not turn into a stop.
        matching = (key for key in matching if overrides[key] is Override.OFF)
    return max(matching, key=lambda key: len(key.replace("*", "")), default=None)


def trial_end(context: Context) -> date | None:
    """The last day of trial mode, while trial mode is on."""
    until = context.settings(PolicySettings).trial_until
    return until if until and date.today() <= until else None


def _apply_trial(finding: Finding, context: Context) -> Finding:
    until = trial_end(context) if finding.verdict.stops else None
    if until and context.policy.is_locked(finding.rule):
        until = trial_end_in(context, lambda layer: layer.managed)
    elif until and finding.personal:  # A project's trial cannot soften the user's own rules.
        until = min(until, trial_end_in(context, lambda layer: not layer.from_project))
    if not until or until < date.today():
        return finding
    footer = f"Trial mode: this only warns through {until}, and will stop after that."
    return replace(finding, verdict=Verdict.WARN, footer=footer)


def trial_end_in(context: Context, is_included: Callable[[Layer], bool]) -> date:
    """The last day of any trial that some of the policy's files set."""
    given = context.policy.given(PolicySettings)
    ends = [section.trial_until for layer, section in given if is_included(layer)]
    return max(filter(None, ends), default=date.min)
