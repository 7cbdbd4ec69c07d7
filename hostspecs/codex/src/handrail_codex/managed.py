"""Codex's machine-wide configuration. Each function gives the name and content of its sources."""

from __future__ import annotations

import tomllib
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail_codex import config
from handrail_kit.hosts import managed

Sources = list[tuple[str, dict[str, Any]]]


def system_file(name: str) -> Path:
    return managed.system_path(f"/etc/codex/{name}", windows=f"%ProgramData%/OpenAI/Codex/{name}")


def defaults() -> Sources:
    """The settings that a user's own override."""
    return _file("config.toml")


def overrides(user: str) -> Sources:
    """The settings that override a user's own."""
    return _file("managed_config.toml") + _profiles("config_toml_base64", user)


def requirements(user: str) -> Sources:
    """The constraints that no other setting or option can lift."""
    return _file("requirements.toml") + _profiles("requirements_toml_base64", user)


def _file(name: str) -> Sources:
    path = system_file(name)
    return [(str(path), config.read(path))]


def _profiles(key: str, user: str) -> Sources:
    found = []
    for path, values in managed.profiles("com.openai.codex", user):
        with suppress(ValueError):
            found.append((path, tomllib.loads(b64decode(str(values.get(key, ""))).decode())))
    return found
