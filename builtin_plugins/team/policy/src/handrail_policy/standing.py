"""The policy as it stands: its values, its loosenings and what waits for trust."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import Check, Context, Registry, with_texts
from handrail.cli import plain
from handrail.settings import Loosening, Policy, Tighter
from handrail_policy.known import unknown_ids
from handrail_policy.overrides import trial_end
from handrail_policy.settings import Override, Team


def shown(value: Any, context: Context) -> str:
    return context.redact(json.dumps(_without_blanks(plain(value)), ensure_ascii=False))


def _without_blanks(value: Any) -> Any:
    """A rule's table has dozens of fields, of which it sets a few."""
    if isinstance(value, dict):
        return {k: _without_blanks(v) for k, v in value.items() if v not in (None, "", [], {})}
    return list(map(_without_blanks, value)) if isinstance(value, list) else value


def values(context: Context) -> list[dict[str, Any]]:
    """Every setting, with the files that gave its value; none for a default."""
    rows, policy = [], context.policy
    for name, section in policy.sections.items():
        merged, sources = policy.section(section), policy.sources(section)
        for field, info in section.model_fields.items():
            value, origins = getattr(merged, field), [str(p) for p in sources.get(field, ())]
            if (name, field) == ("", "level") and policy.level(context.env) != value:
                value, origins = policy.level(context.env), ["HANDRAIL_LEVEL"]
            elif (name, field) == ("policy", "overrides"):
                value, origins = _overrides(context)
            key = f"{name}.{info.alias or field}".lstrip(".")
            rows.append({"key": key, "value": plain(value), "origins": origins})
    return rows


def _overrides(context: Context) -> tuple[dict[str, Override], list[str]]:
    """A `warn` or `ask` that can only raise is in force without trust."""
    waiting = {
        each.path: each.value
        for each in context.policy.listed_loosenings(context)
        if each.key == "policy.overrides" and not each.granted
    }
    merged: dict[str, Override] = {}
    origins = []
    for layer, team in context.policy.given(Team):
        if own := {k: v for k, v in team.overrides.items() if k not in waiting.get(layer.path, ())}:
            merged |= own
            origins.append(str(layer.path))
    return merged, origins


def as_if_trusted(policy: Policy) -> Policy:
    layers = tuple(replace(layer, trusted=True) for layer in policy.layers)
    trusted = policy.with_layers(layers)
    trusted.problems, trusted.places = policy.problems, policy.places
    return trusted


def other_files(context: Context) -> list[Path]:
    """The project's files, besides its policy, that count only once they are trusted."""
    trusting = context
    if context.policy.loosenings:  # They may be what names the files.
        trusting = context.derive()
        trusting.policy = as_if_trusted(context.policy)
    layers = {layer.path for layer in context.policy.layers}
    named = dict.fromkeys(Registry(trusting).files_needing_trust())
    return [path for path in named if path not in layers and os.path.isfile(path)]


def describe(loosening: Loosening, context: Context) -> str:
    return (
        f"{context.name(loosening.path)} sets {loosening.key} = {shown(loosening.value, context)}"
    )


def loosenings(context: Context) -> list[Loosening]:
    """What the user's own files loosen compared with the defaults, then what the project's do."""
    policy = context.policy
    own = tuple(
        replace(layer, from_project=True) for layer in policy.layers if not layer.from_project
    )
    found = policy.with_layers(own).listed_loosenings(context)
    return [
        each for each in found if _affects_protection(each.key, policy)
    ] + context.policy.listed_loosenings(context)


def _affects_protection(key: str, policy: Policy) -> bool:
    """A setting without a direction, such as the name of a linter, is only a preference."""
    table, _, name = key.rpartition(".")
    fields = policy.sections[table].model_fields
    marks = next(info.metadata for field, info in fields.items() if (info.alias or field) == name)
    return any(m in marks for m in (Tighter.HIGHER, Tighter.LOWER, Tighter.MORE, Tighter.FEWER))


def state_of(loosening: Loosening, context: Context) -> str:
    if any(each.path == loosening.path and not each.from_project for each in context.policy.layers):
        return "your own setting, in force"
    if not loosening.grantable:
        return "ignored: only the user's own policy can set it"
    if loosening.granted:
        return "trusted and in force"
    if loosening.key == "policy.overrides" and set(loosening.value.values()) != {"off"}:
        return "waits for trust wherever it lowers a verdict"
    return "waits for trust"


def checks(context: Context) -> Iterator[Check]:
    trust = "Review it with `handrail trust`, in a terminal."
    for each in loosenings(context):
        waiting = each.grantable and not each.granted
        yield Check(
            "loosening",
            "warn" if each.grantable else "info",
            f"{describe(each, context)} ({state_of(each, context)}).",
            trust if waiting else "",
            with_texts(plain(each), context.redact),
        )
    yield from (Check("overrides", "warn", message) for message in unknown_ids(context))
    if waiting_files := [path for path in other_files(context) if not context.trusts(path)]:
        names = ", ".join(map(context.name, waiting_files))
        yield Check("trust", "info", f"Not trusted yet: {names}.", trust, waiting_files)
    if until := trial_end(context):
        yield Check("trial mode", "warn", f"Stops only warn, through {until}.", data=until)
