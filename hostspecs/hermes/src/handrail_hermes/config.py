"""Reads and edits Hermes's `config.yaml`. The edits keep the user's comments and layout."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from io import StringIO
from typing import Any

from handrail_kit.json_data import table_in, texts_in
from handrail_kit.yaml_text import load_yaml

PLUGIN = "handrail"


def _plugins(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        return table_in(load_yaml(text), "plugins")
    return {}


def is_enabled(text: str) -> bool:
    """Whether Hermes loads Handrail's plugin with this configuration."""
    return "enabled" in _plugins(text) and not rules_out(text)


def rules_out(text: str) -> bool:
    """Whether this configuration disables the plugin, or enables only others."""
    plugins = _plugins(text)
    enabled = plugins.get("enabled", [PLUGIN])
    is_listed = isinstance(enabled, list) and PLUGIN in enabled
    return not is_listed or PLUGIN in texts_in(plugins.get("disabled"))


def enable(text: str) -> str:
    def change(settings: Any) -> None:
        plugins = _child(settings, "plugins", {})
        if PLUGIN not in (enabled := _child(plugins, "enabled", [])):
            enabled.append(PLUGIN)
        if PLUGIN in texts_in(plugins.get("disabled")):
            _child(plugins, "disabled", []).remove(PLUGIN)

    return text if is_enabled(text) else _edited(text, change)


def disable(text: str) -> str:
    def change(settings: Any) -> None:
        settings["plugins"]["enabled"].remove(PLUGIN)

    return _edited(text, change) if is_enabled(text) else text


def with_server(name: str, server: dict[str, Any], text: str) -> str:
    if name in table_in(load_yaml(text), "mcp_servers"):
        return text
    return _edited(
        text, lambda settings: _child(settings, "mcp_servers", {}).update({name: server})
    )


def without_server(name: str, server: dict[str, Any], text: str) -> str:
    if table_in(load_yaml(text), "mcp_servers").get(name) != server:
        return text
    return _edited(text, lambda settings: settings["mcp_servers"].pop(name))


def _child(parent: Any, key: str, empty: Any) -> Any:
    """The mapping or list at `key`, which is added if it is missing."""
    if parent.get(key) is None:
        parent[key] = empty
    if not isinstance(parent[key], type(empty)):
        raise ValueError(f"'{key}' has the wrong type")
    return parent[key]


def _edited(text: str, change: Callable[[Any], object]) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(sequence=4, offset=2)
    try:
        settings = yaml.load(text)
    except YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    output = StringIO()
    if settings is None:  # The file is empty, or holds only comments.
        settings = {}
        output.write(text and text.rstrip() + "\n")
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a mapping")
    change(settings)
    yaml.dump(settings, output)
    return output.getvalue()
