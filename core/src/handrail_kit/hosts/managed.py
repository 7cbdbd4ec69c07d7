"""Reads the settings that an administrator deploys to a machine."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail import Context
from handrail.hosts import Obstacle

__all__ = [
    "forbidden",
    "managed_locks",
    "profiles",
    "registry_values",
    "system_path",
    "system_settings",
]

_ROOT = Path("/")


def system_path(linux: str, macos: str = "", windows: str = "") -> Path:
    """The machine-wide path for this platform. `windows` may hold `%VARIABLES%`."""
    if sys.platform == "win32" and windows:
        return Path(os.path.expandvars(windows))
    path = macos if sys.platform == "darwin" and macos else linux
    return _ROOT / path.lstrip("/")


def system_settings(
    context: Context, prefix: str, folder: str, macos_folder: str
) -> tuple[Path, Path]:
    """The system's defaults and overrides, for Gemini CLI and the hosts that derive from it.

    `prefix` starts the names of the variables that move these two files.
    """
    usual = system_path(
        f"/etc/{folder}", f"/Library/Application Support/{macos_folder}", f"%ProgramData%/{folder}"
    )
    overrides = Path(context.env.get(f"{prefix}_SYSTEM_SETTINGS_PATH") or usual / "settings.json")
    moved_defaults = context.env.get(f"{prefix}_SYSTEM_DEFAULTS_PATH")
    return Path(moved_defaults or overrides.with_name("system-defaults.json")), overrides


def profiles(domain: str, user: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The path and values of each macOS configuration profile for a preference domain."""
    folder = _ROOT / "Library/Managed Preferences"
    for path in dict.fromkeys((folder / f"{domain}.plist", folder / user / f"{domain}.plist")):
        if path.is_file():
            import plistlib
            from xml.parsers.expat import ExpatError

            with suppress(OSError, ValueError, ExpatError):
                values = plistlib.loads(path.read_bytes())
                if isinstance(values, dict):
                    yield str(path), values


def registry_values(key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and values of a Windows policy key, for the user and then for the machine."""
    if sys.platform == "win32":
        import winreg

        hives = {"HKCU": winreg.HKEY_CURRENT_USER, "HKLM": winreg.HKEY_LOCAL_MACHINE}
        for name, hive in hives.items():
            with suppress(OSError), winreg.OpenKey(hive, key) as opened:
                count = winreg.QueryInfoKey(opened)[1]
                values = (winreg.EnumValue(opened, index) for index in range(count))
                yield f"{name}\\{key}", {value[0]: value[1] for value in values}
    yield from ()


def managed_locks(sources: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[tuple[str, str]]:
    """The source and name of each setting that silences the user's and the project's hooks.

    Claude Code defined these settings, and Copilot adopted them. The last source to set one wins.
    """
    latest = {key: (source, value) for source, values in sources for key, value in values.items()}
    for name in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
        source, value = latest.get(name, ("", None))
        # The value is a switch or a list of locked features. The registry holds either as text.
        if str(value).lower() in ("1", "true") or "hooks" in str(value):
            yield source, name


def forbidden(source: str, setting: str) -> Obstacle:
    """The obstacle for a managed setting, which only an administrator can remove."""
    return Obstacle(
        f'{source} sets "{setting}", so it skips our hooks',
        f'Ask your administrator to remove "{setting}", or to deploy Handrail\'s hooks.',
    )
