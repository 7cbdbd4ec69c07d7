"""Applies per-rule overrides and trial mode to the findings of every gate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase

from handrail import Context, EventKind, Finding, Verdict
from handrail_policy.settings import Override, PolicySettings

# A stop at any other event would lock the user out of their own session.
_RAISABLE_EVENTS = (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL, EventKind.STOP, EventKind.OTHER)


def amend(findings: Sequence[Finding], context: Context) -> Iterator[tuple[Finding, Finding]]:
    if not context.policy.given(PolicySettings):
        return
    for finding in findings:
        if not finding.final:
            amended = _apply_trial(_apply_overrides(finding, context), context)
            if amended is not finding:
                yield finding, amended


def _apply_overrides(finding: Finding, context: Context) -> Finding:
    """Apply each file's override in turn. Raising a verdict is free, and lowering needs trust."""
    current = finding
    for layer, section in context.policy.given(PolicySettings):
        key = _most_specific_key(section.overrides, finding)
        if key is None:
            continue
        override = section.overrides[key]
        if override.verdict.rank > current.verdict.rank:
            applies = context.event.kind in _RAISABLE_EVENTS
        else:
            applies = layer.trusted and not (layer.from_project and finding.personal)
        note = f"the override {key} = {override} in {context.name(layer.path)}"
        context.looked_at.append(note if applies else f"{note}, which is not in force")
        if applies and override is Override.OFF:
            current = replace(finding, verdict=Verdict.PASS, guidance="", mask=None)
        elif applies:
            message = finding.message or "The policy does not allow this."
            current = replace(finding, verdict=override.verdict, message=message)
    return current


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
    if until and finding.personal:  # Only the user's own trial can soften the user's own rules.
        until = min(until, _users_trial_end(context))
    if not until or until < date.today():
        return finding
    footer = f"Trial mode: this only warns through {until}, and will stop after that."
    return replace(finding, verdict=Verdict.WARN, footer=footer)


def _users_trial_end(context: Context) -> date:
    given = context.policy.given(PolicySettings)
    ends = [section.trial_until for layer, section in given if not layer.from_project]
    return max(filter(None, ends), default=date.min)
