"""Compares the keys of `[policy.overrides]` with the rule ids that the gates list."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from handrail import Context, Registry, RuleInfo
from handrail.settings import Layer
from handrail_policy.settings import Override, PolicySettings


def _listed_rules(context: Context) -> dict[str, RuleInfo]:
    return Registry(context).rules()


def _enrolled_rules(context: Context) -> set[str]:
    listers = [gate.rules for gate in Registry(context).gates if gate.enrolled_only and gate.rules]
    return {rule.id for lister in listers for rule in lister(context)}


def needs_no_trust(layer: Layer, rule: str, context: Context) -> bool:
    """A project may soften the size and workflow gates freely, as it turned them on itself."""
    if layer.from_variable or context.policy.is_locked(rule):
        return False
    return rule in context.once(_enrolled_rules)


def overrides_needing_no_trust(context: Context) -> Iterator[tuple[Layer, str]]:
    """The keys of the project's overrides that match only rules for which no trust is needed."""
    for layer, section in context.policy.given(PolicySettings):
        if layer.from_project:
            for key in section.overrides:
                rules = _matched(key, context)
                if rules and all(needs_no_trust(layer, rule, context) for rule in rules):
                    yield layer, key


def _family(rule: str) -> str:
    return rule.partition(".")[0]


def _matched(key: str, context: Context) -> list[str]:
    return [rule for rule in context.once(_listed_rules) if fnmatchcase(rule, key)]


def only_raises(key: str, override: Override, context: Context) -> bool:
    """Whether the override is at least as strict as its rules and all other overrides of them."""
    rules = _matched(key, context)
    if override is Override.OFF or {_family(rule) for rule in rules} != {_family(key)}:
        return False  # The key may match the rules of a gate that does not list them.
    verdicts = [Override.of(context.once(_listed_rules)[rule].verdict) for rule in rules]
    verdicts += [
        other
        for _, section in context.policy.given(PolicySettings)
        for pattern, other in section.overrides.items()
        if any(fnmatchcase(rule, pattern) for rule in rules)
    ]
    return all(verdict.rank <= override.rank for verdict in verdicts)


def override_warnings(context: Context) -> Iterator[str]:
    """Describe overrides that have no effect, because their rule is final or is misspelt.

    A teammate may have more plugins, so an unknown id is reported only if a known one is similar.
    """
    for layer, section in context.policy.given(PolicySettings):
        file = context.name(layer.path)
        for key in section.overrides:
            rules = context.once(_listed_rules)
            if matched := _matched(key, context):
                if all(rules[rule].final for rule in matched):
                    yield f"{file} overrides '{key}', which is final and ignores overrides."
                continue
            names = [*rules, *(f"{family}.*" for family in set(map(_family, rules)))]
            cutoff = 0 if f"{_family(key)}.*" in names else 0.8
            for nearest in get_close_matches(key[:100], names, 1, cutoff):
                yield f"{file} overrides '{key}', which names no rule; the nearest is '{nearest}'."
