"""Reads and edits the `[[hooks]]` tables in Kimi Code's `config.toml`."""

from __future__ import annotations

import tomllib
from typing import Any

from handrail.hosts import is_ours

KNOWN_KEYS = {"event", "matcher", "command", "timeout"}


def _hooks(text: str) -> list[dict[str, Any]]:
    hooks = tomllib.loads(text.removeprefix("\ufeff")).get("hooks", [])
    if not isinstance(hooks, list) or not all(isinstance(hook, dict) for hook in hooks):
        raise ValueError("'hooks' is not a list of tables")
    for hook in hooks:  # One invalid entry makes Kimi Code drop them all.
        if not {"event", "command"} <= hook.keys() <= KNOWN_KEYS:
            raise ValueError(
                f"a hook must have 'event' and 'command', and only {sorted(KNOWN_KEYS)}"
            )
    return hooks


def hooks_by_event(text: str) -> dict[str, Any]:
    """The file's hooks, in the layout of Claude Code's settings."""
    events: dict[str, list[Any]] = {}
    for hook in _hooks(text):
        events.setdefault(str(hook["event"]), []).append({"hooks": [hook]})
    return {"hooks": events}


def with_hooks(ours: list[dict[str, Any]], text: str) -> str:
    """The file's text, with `ours` in place of any earlier hooks of Handrail's."""
    import tomlkit

    if [hook for hook in _hooks(text) if is_ours(hook["command"])] == ours:
        return text
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    if not document.get("hooks"):
        document.pop("hooks", None)
    hooks = document.setdefault("hooks", tomlkit.aot())
    for index in reversed(range(len(hooks))):
        if is_ours(hooks[index]["command"]):
            del hooks[index]
    for hook in ours:
        hooks.append(hook)
    return tomlkit.dumps(document)
