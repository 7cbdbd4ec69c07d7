"""Lists the settings that reduce protection, and the files that wait for trust."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from handrail import Context, Registry, with_texts
from handrail.cli import plain
from handrail.settings import Layer, Loosening, Policy, Tighter
from handrail_kit.records.policy_report import LoosenedSetting
from handrail_policy.rule_ids import only_raises, overrides_needing_no_trust
from handrail_policy.settings import PolicySettings
from handrail_policy.values import format_value

_DIRECTIONS = (Tighter.HIGHER, Tighter.LOWER, Tighter.MORE, Tighter.FEWER)


def all_loosenings(context: Context) -> list[LoosenedSetting]:
    """What the machine-wide policy, the user's own files and the project's files loosen."""
    layers = context.policy.layers
    managed = [layer for layer in layers if layer.managed]
    own = [layer for layer in layers if not (layer.managed or layer.from_project)]
    return [
        *_described(_compared(managed, [], context), "machine-wide, in force", context),
        *_described(_compared(own, managed, context), "your own setting, in force", context),
        *_described(_projects_loosenings(context), "trusted and in force", context),
        *_described(_free_overrides(context), "in force, and needs no trust", context),
    ]


def _projects_loosenings(context: Context) -> list[Loosening]:
    files = {layer.path for layer in context.policy.layers if layer.from_project}
    return [each for each in context.policy.listed_loosenings(context) if each.path in files]


def waiting_for_trust(context: Context) -> list[Loosening]:
    return [each for each in _projects_loosenings(context) if each.grantable and not each.granted]


def _compared(layers: list[Layer], below: list[Layer], context: Context) -> list[Loosening]:
    """Find what some files loosen, by judging them as strictly as any file can be judged."""
    judged = [
        replace(each, from_project=True, from_variable=True, managed=False) for each in layers
    ]
    found = context.policy.with_layers([*below, *judged]).listed_loosenings(context)
    # A setting without a direction, such as the name of a linter, is only a preference.
    return [each for each in found if _direction(each.key, context.policy) in _DIRECTIONS]


def _free_overrides(context: Context) -> list[Loosening]:
    sections = dict(context.policy.given(PolicySettings))
    return [
        Loosening(layer.path, "policy.overrides", {key: override}, granted=True)
        for layer, key in overrides_needing_no_trust(context)
        if not only_raises(key, override := sections[layer].overrides[key], context)
    ]


def _direction(key: str, policy: Policy) -> Tighter | None:
    table, _, name = key.rpartition(".")
    fields = policy.sections[table].model_fields
    marks = next(info.metadata for field, info in fields.items() if (info.alias or field) == name)
    return next((mark for mark in marks if isinstance(mark, Tighter)), None)


def _described(found: list[Loosening], if_granted: str, context: Context) -> list[LoosenedSetting]:
    return [
        LoosenedSetting(
            each.path,
            each.key,
            with_texts(plain(each.value), context.redact),
            each.granted,
            each.grantable,
            if_granted if each.granted else _why_not_in_force(each, context),
        )
        for each in found
    ]


def _why_not_in_force(loosening: Loosening, context: Context) -> str:
    if not loosening.grantable:
        return why_ignored(loosening.key, context)
    if loosening.key == "policy.overrides" and set(loosening.value.values()) != {"off"}:
        return "waits for trust wherever it lowers a verdict"
    return "waits for trust"


def why_ignored(key: str, context: Context) -> str:
    if _direction(key, context.policy) is Tighter.USER_ONLY:
        return "ignored: only the user's own policy can set it"
    return "ignored: the machine-wide policy does not allow it"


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
