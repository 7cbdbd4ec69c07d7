"""Reads and edits Codex's `config.toml`."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail.state import refuse_special
from handrail_kit.hosts import HookTable
from handrail_kit.json_data import table_in


def read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        refuse_special(path)
        return tomllib.loads(path.read_text("utf-8-sig"))
    return {}


def ensure_table(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table below these keys, which is added if it is missing."""
    import tomlkit

    for key in keys:
        table = table.setdefault(key, tomlkit.table(is_super_table=True))
        if not isinstance(table, dict):
            raise ValueError(f"'{key}' is not a table")
    return table


def with_server(name: str, server: dict[str, Any], text: str) -> str:
    import tomlkit

    document = tomlkit.parse(text.removeprefix("\ufeff"))
    servers = ensure_table(document, "mcp_servers")
    if name in servers:
        return text
    servers[name] = server
    return tomlkit.dumps(document)


def without_server(name: str, server: dict[str, Any], text: str) -> str:
    import tomlkit

    document = tomlkit.parse(text.removeprefix("\ufeff"))
    servers = table_in(document, "mcp_servers")
    if servers.get(name) != server:
        return text
    del servers[name]
    return tomlkit.dumps(document)


def with_hooks(handlers: dict[str, Any], text: str) -> str:
    """The text of `requirements.toml`, with exactly these hooks of Handrail's."""
    import tomlkit

    document = tomlkit.parse(text.removeprefix("\ufeff"))
    settings = document.unwrap()
    HookTable().set_ours(handlers, settings)
    if settings == document.unwrap():
        return text
    if handlers:  # This keeps a user from switching hooks off.
        document.setdefault("features", {}).setdefault("hooks", True)
    wanted, present = table_in(settings, "hooks"), ensure_table(document, "hooks")
    for event in present.keys() - wanted.keys():
        del present[event]
    for event, groups in wanted.items():
        if present.get(event) != groups:
            present[event] = groups
    return tomlkit.dumps(document)


def for_model_at(url: str) -> list[str]:
    """Settings for a scripted model. Codex gives this model the shell tool without code mode."""
    provider = f'name="mock",base_url="{url}/v1",env_key="MOCK_API_KEY",wire_api="responses"'
    return [
        'model="gpt-5.5"',
        'model_provider="mock"',
        f"model_providers.mock={{{provider}}}",
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
        "feedback.enabled=false",
    ]
