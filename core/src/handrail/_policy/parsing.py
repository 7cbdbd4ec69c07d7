"""Validates one policy file against the sections that the plugins declare."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from handrail._errors import HandrailError
from handrail._plugins import Plugins
from handrail._policy.sections import General, Section, describe_errors, unknown_key
from handrail._text import as_text
from handrail.limits import POLICY_BYTES


def invalid_policy(path: Path, problem: object) -> HandrailError:
    return HandrailError(
        "bad_policy",
        f"{path} is not valid: {problem}.",
        "Until a person mends it, the last valid policy, or else the defaults, stays in force.",
    )


def installed_sections(plugins: Plugins) -> dict[str, type[Section]]:
    """Return every section by name. The keys at the top of the file come first, as ""."""
    declared = {model.section: model for _, model in plugins.collect("handrail_settings")}
    return {"": General, **dict(sorted(declared.items()))}


@lru_cache(maxsize=64)
def parse(plugins: Plugins, path: Path, content: bytes) -> dict[str, Section]:
    """Return the sections that a file sets, by name. Raises `HandrailError` if it is invalid."""
    if len(content) > POLICY_BYTES:
        raise invalid_policy(path, "it is past the limit of 1 MiB")
    try:
        data = tomllib.loads(as_text(content, "strict"))
    except (ValueError, RecursionError) as error:
        raise invalid_policy(path, error) from error
    top = {key: data.pop(key) for key in General.model_fields if key in data}
    models = installed_sections(plugins) if data else {"": General}
    if unknown := [name for name in data if not name or name not in models]:
        if not _lacks_required_plugin(top, plugins):
            raise invalid_policy(path, unknown_key(unknown[0], _valid_keys(models)))
        # The unknown tables may be the missing plugin's, and the rest of the file must still apply.
        data = {name: table for name, table in data.items() if name not in unknown}
    parsed = {}
    for name, table in {"": top, **data}.items():
        try:
            parsed[name] = models[name].model_validate(table)
        except ValidationError as error:
            raise invalid_policy(path, _describe(error, models[name])) from None
    return parsed


def _lacks_required_plugin(top: dict[str, Any], plugins: Plugins) -> bool:
    required = top.get("required_plugins")
    return isinstance(required, dict) and not required.keys() <= plugins.found.keys()


def _valid_keys(models: Mapping[str, type[Section]]) -> list[str]:
    inner = (f"{name}.{key}" for name, model in models.items() for key in model.model_fields)
    return [*filter(None, models), *(key.lstrip(".") for key in inner)]


def _describe(error: ValidationError, model: type[Section]) -> str:
    for problem in error.errors():
        key, *deeper = problem["loc"] or [""]
        if problem["type"] == "extra_forbidden" and not deeper and key in General.model_fields:
            return f"'{key}' belongs above the first table, not in [{model.section}]"
    return describe_errors(error, model, f"{model.section}." if model.section else "")
