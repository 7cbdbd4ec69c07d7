"""Records the user's trust in hooks.

Codex skips a hook until `config.toml` holds the hash of its definition, under a key that is made
of the hook's file and position.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from handrail.state import digest
from handrail_codex.config import ensure_table
from handrail_kit.hosts import Hook
from handrail_kit.json_data import table_in


def _snake(event: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", event).lower()


def key(file: Path, hook: Hook) -> str:
    real_file = Path(os.path.realpath(file.parent), file.name)
    return f"{real_file}:{_snake(hook.event)}:{hook.group_index}:{hook.handler_index}"


def definition_hash(hook: Hook) -> str:
    identity = {"event_name": _snake(hook.event), "hooks": [{"async": False, **hook.handler}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{digest(canonical, 64)}"


def with_trust(config: str, hashes: Mapping[str, str]) -> str:
    import tomlkit

    document = tomlkit.parse(config.removeprefix("\ufeff"))
    states = ensure_table(document, "hooks", "state")
    if all(states.get(name) == {"trusted_hash": value} for name, value in hashes.items()):
        return config
    for name, value in hashes.items():
        states[name] = {"trusted_hash": value}
    return tomlkit.dumps(document)


def without_trust(config: str, ours: Mapping[str, str]) -> str:
    """Remove the trust in Handrail's hooks. Later hooks move up, so their keys are renumbered."""
    import tomlkit

    document = tomlkit.parse(config.removeprefix("\ufeff"))
    states = table_in(document, "hooks", "state")
    if not any(name in states for name in ours):
        return config
    for name in ours:
        states.pop(name, None)
        prefix, position, _ = name.rsplit(":", 2)
        places = (other.rsplit(":", 2)[1:] for other in states if other.startswith(f"{prefix}:"))
        for later, inner in sorted((int(group), inner) for group, inner in places):
            if later > int(position):
                moved = dict(states.pop(f"{prefix}:{later}:{inner}"))
                states[f"{prefix}:{later - 1}:{inner}"] = moved
    return tomlkit.dumps(document)
