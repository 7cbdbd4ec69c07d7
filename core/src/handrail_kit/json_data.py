"""Reads JSON that other programs wrote, and whose shape cannot be relied on."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail import read_text
from handrail_kit._json_text import without_comments

__all__ = ["decode_nested", "parse_json", "read_json", "table_in", "texts_in"]


def parse_json(text: str, *, comments: bool = False) -> dict[str, Any]:
    """The object in a settings file's text. It is empty for an empty file.

    With `comments`, comments and trailing commas are allowed. Raises `ValueError`.
    """
    text = text.removeprefix("\ufeff")
    if comments:
        text = without_comments(text)
    value = json.loads(text.strip() or "{}")
    if not isinstance(value, dict):
        raise ValueError("it does not hold a JSON object")
    return value


def read_json(path: Path, *, comments: bool = False) -> dict[str, Any]:
    """The object in a settings file. It is empty if the file is missing or broken."""
    with suppress(ValueError, RecursionError):
        return parse_json(read_text(path) or "", comments=comments)
    return {}


def decode_nested(value: Any) -> Any:
    """The object or list that `value` holds as JSON text. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def table_in(value: Any, *keys: str) -> dict[str, Any]:
    """The object at `value[key][key]...`. It is empty if any step is missing or no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a JSON value, at any depth. The keys of objects are left out."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item)
