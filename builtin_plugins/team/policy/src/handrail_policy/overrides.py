"""Applies per-rule overrides and trial mode to the findings of every gate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase

from handrail import Context, EventKind, Finding, Verdict
from handrail_policy.settings import Override, Team

# A stop at any other event would lock the user out of their own session.
_RAISABLE = (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL, EventKind.STOP, EventKind.OTHER)


def amend(findings: Sequence[Finding], context: Context) -> Iterator[tuple[Finding, Finding]]:
    for finding in findings if context.policy.given(Team) else ():
        if not finding.final:
            amended = _on_trial(_overridden(finding, context), context)
            if amended is not finding:
                yield finding, amended


def _overridden(finding: Finding, context: Context) -> Finding:
    """Each file has its say in turn. Whether a verdict raises or lowers depends on the finding."""
    current = finding
    for layer, team in context.policy.given(Team):
        key = _most_specific(team.overrides, finding)
        if key is None:
            continue
        override = team.overrides[key]
        verdict = override.verdict
        note = f"the override {key} = {override} in {context.name(layer.path)}"
        if verdict.rank > current.verdict.rank:
            applies = context.event.kind in _RAISABLE
        else:
            applies = layer.trusted and not (layer.from_project and finding.personal)
        context.looked_at.append(note if applies else f"{note}, which is not in force")
        if applies and override is Override.OFF:
            current = replace(finding, verdict=verdict, guidance="", mask=None)
        elif applies:
            message = finding.message or "The policy does not allow this."
            current = replace(finding, verdict=verdict, message=message)
    return current


def _most_specific(overrides: Mapping[str, Override], finding: Finding) -> str | None:
    if finding.rule in overrides:
        return finding.rule
    matching = (key for key in overrides if fnmatchcase(finding.rule, key))
    if finding.verdict is Verdict.PASS and not finding.message:
        # It only carries guidance: a broad glob must not turn that into a stop.
        matching = (key for key in matching if overrides[key] is Override.OFF)
    return max(matching, key=lambda key: len(key.replace("*", "")), default=None)


def trial_end(context: Context) -> date | None:
    """The last day of the trial, while there is one."""
    until = context.settings(Team).trial_until
    return until if until and date.today() <= until else None


def _on_trial(finding: Finding, context: Context) -> Finding:
    until = trial_end(context) if finding.verdict.stops else None
    if until and finding.personal:
        own = (team for layer, team in context.policy.given(Team) if not layer.from_project)
        until = min(until, max((team.trial_until or date.min for team in own), default=date.min))
    if not until or until < date.today():
        return finding
    footer = f"Trial mode: this only warns through {until}, and will stop after that."
    return replace(finding, verdict=Verdict.WARN, footer=footer)
