"""The value of each setting in force, and how values are printed."""

from __future__ import annotations

import json
from typing import Any

from handrail import Context
from handrail.cli import plain
from handrail_kit.records.policy_report import Setting
from handrail_policy.settings import Override, PolicySettings


def format_value(value: Any, context: Context) -> str:
    return context.redact(json.dumps(_without_blanks(plain(value)), ensure_ascii=False))


def _without_blanks(value: Any) -> Any:
    """Leave out empty fields, because a rule sets only a few of the dozens that it has."""
    if isinstance(value, dict):
        return {k: _without_blanks(v) for k, v in value.items() if v not in (None, "", [], {})}
    if isinstance(value, list):
        return [_without_blanks(item) for item in value]
    return value


def settings_in_force(context: Context) -> list[Setting]:
    """Every setting with its origins. The values are not redacted."""
    policy = context.policy
    settings = []
    for name, section in policy.sections.items():
        merged, sources = policy.section(section), policy.sources(section)
        for field, info in section.model_fields.items():
            key = f"{name}.{info.alias or field}".lstrip(".")
            value, origins = getattr(merged, field), [str(p) for p in sources.get(field, ())]
            if key == "level" and context.level != value:
                value, origins = context.level, ["HANDRAIL_LEVEL"]
            elif key == "policy.overrides":
                value, origins = _overrides_in_force(context)
            settings.append(Setting(key, plain(value), origins))
    return settings


def _overrides_in_force(context: Context) -> tuple[dict[str, Override], list[str]]:
    """Include a project's `warn` or `ask` that can only raise verdicts: it needs no trust."""
    waiting = {
        each.path: each.value
        for each in context.policy.listed_loosenings(context)
        if each.key == "policy.overrides" and not each.granted
    }
    merged: dict[str, Override] = {}
    origins = []
    for layer, section in context.policy.given(PolicySettings):
        untrusted = waiting.get(layer.path, ())
        if in_force := {k: v for k, v in section.overrides.items() if k not in untrusted}:
            merged |= in_force
            origins.append(str(layer.path))
    return merged, origins
