"""Checks overrides against the rules that gates list."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from handrail import Context, Registry, RuleInfo
from handrail_policy.settings import Override, Team


def _listed_rules(context: Context) -> dict[str, RuleInfo]:
    return Registry(context).rules()


def _family(rule: str) -> str:
    return rule.partition(".")[0]


def _matched(key: str, context: Context) -> list[str]:
    return [rule for rule in context.once(_listed_rules) if fnmatchcase(rule, key)]


def only_raises(key: str, override: Override, context: Context) -> bool:
    """Whether no rule that it names is stricter, by itself or through any file's override."""
    rules = _matched(key, context)
    if override is Override.OFF or {_family(rule) for rule in rules} != {_family(key)}:
        return False  # It may name the rules of a gate that lists none.
    verdicts = [context.once(_listed_rules)[rule].verdict for rule in rules]
    verdicts += [
        other.verdict
        for _, team in context.policy.given(Team)
        for pattern, other in team.overrides.items()
        if any(fnmatchcase(rule, pattern) for rule in rules)
    ]
    return all(verdict.rank <= override.verdict.rank for verdict in verdicts)


def unknown_ids(context: Context) -> Iterator[str]:
    """A teammate may have more plugins, so an id counts as misspelt only near a known one."""
    for layer, team in context.policy.given(Team):
        file = context.name(layer.path)
        for key in team.overrides:
            rules = context.once(_listed_rules)
            if matched := _matched(key, context):
                if all(rules[rule].final for rule in matched):
                    yield f"{file} overrides '{key}', which is final and ignores overrides."
                continue
            names = [*rules, *(f"{family}.*" for family in set(map(_family, rules)))]
            likeness = 0 if f"{_family(key)}.*" in names else 0.8
            for nearest in get_close_matches(key[:100], names, 1, likeness):
                yield f"{file} overrides '{key}', which names no rule; the nearest is '{nearest}'."
