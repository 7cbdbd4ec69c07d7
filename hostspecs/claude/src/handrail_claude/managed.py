"""Claude Code's managed settings, from each place where an administrator can put them."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail_kit.hosts import managed
from handrail_kit.json_data import parse_json, read_json


def settings_file() -> Path:
    return managed.system_path(
        "/etc/claude-code/managed-settings.json",
        "/Library/Application Support/ClaudeCode/managed-settings.json",
        "%ProgramFiles%/ClaudeCode/managed-settings.json",
    )


def sources(folder: Path, user: str) -> list[tuple[str, dict[str, Any]]]:
    """Each source's name and settings, weakest first. `folder` holds the user's settings."""
    files = [settings_file(), *sorted(settings_file().with_suffix(".d").glob("[!.]*.json"))]
    found = [(str(path), read_json(path)) for path in files]
    for key, values in managed.registry_values(r"SOFTWARE\Policies\ClaudeCode"):
        with suppress(ValueError):
            found.append((key, parse_json(str(values.get("Settings", "")))))
    found += managed.profiles("com.anthropic.claudecode", user)
    cached = folder / "remote-settings.json"  # Claude Code's copy of the admin console's settings.
    return [*found, (str(cached), read_json(cached))]
