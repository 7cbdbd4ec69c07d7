"""Lists the settings that reduce protection, and the files that wait for trust."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from handrail import Context, Registry, with_texts
from handrail.cli import plain
from handrail.settings import Loosening, Policy, Tighter
from handrail_kit.services.policy_report import LoosenedSetting
from handrail_policy.values import format_value

ONLY_FOR_USER = "ignored: only the user's own policy can set it"
_DIRECTIONS = (Tighter.HIGHER, Tighter.LOWER, Tighter.MORE, Tighter.FEWER)


def all_loosenings(context: Context) -> list[LoosenedSetting]:
    """What the user's own files loosen compared with the defaults, then what the project's do."""
    states = [(each, "your own setting, in force") for each in _users_loosenings(context)]
    states += [(each, _state(each)) for each in context.policy.listed_loosenings(context)]
    return [
        LoosenedSetting(
            each.path,
            each.key,
            with_texts(plain(each.value), context.redact),
            each.granted,
            each.grantable,
            state,
        )
        for each, state in states
    ]


def _users_loosenings(context: Context) -> list[Loosening]:
    """Judge the user's files as if they were a project's files that lie over the defaults."""
    policy = context.policy
    own = [replace(layer, from_project=True) for layer in policy.layers if not layer.from_project]
    found = policy.with_layers(own).listed_loosenings(context)
    return [each for each in found if _affects_protection(each.key, policy)]


def _affects_protection(key: str, policy: Policy) -> bool:
    """A setting without a direction, such as the name of a linter, is only a preference."""
    table, _, name = key.rpartition(".")
    fields = policy.sections[table].model_fields
    marks = next(info.metadata for field, info in fields.items() if (info.alias or field) == name)
    return any(direction in marks for direction in _DIRECTIONS)


def _state(loosening: Loosening) -> str:
    if not loosening.grantable:
        return ONLY_FOR_USER
    if loosening.granted:
        return "trusted and in force"
    if loosening.key == "policy.overrides" and set(loosening.value.values()) != {"off"}:
        return "waits for trust wherever it lowers a verdict"
    return "waits for trust"


def describe(loosening: Loosening | LoosenedSetting, context: Context) -> str:
    value = format_value(loosening.value, context)
    return f"{context.name(loosening.path)} sets {loosening.key} = {value}"


def as_if_trusted(policy: Policy) -> Policy:
    trusted = policy.with_layers(replace(layer, trusted=True) for layer in policy.layers)
    trusted.problems, trusted.places = policy.problems, policy.places
    return trusted


def other_files_needing_trust(context: Context) -> list[Path]:
    """The project's files, besides its policy, that take effect only once they are trusted."""
    trusting = context
    if context.policy.loosenings:  # An untrusted setting may be what names such a file.
        trusting = context.derive()
        trusting.policy = as_if_trusted(context.policy)
    layers = {layer.path for layer in context.policy.layers}
    named = dict.fromkeys(Registry(trusting).files_needing_trust())
    return [path for path in named if path not in layers and os.path.isfile(path)]
