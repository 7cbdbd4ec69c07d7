"""Reads other guards' settings files, and converts the values in them."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handrail import HandrailError, as_utf8
from handrail.state import digest

MOST_BYTES = 4 << 20


def read_settings(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise ValueError("it is not a file of at most 4 MiB")
        text = (as_utf8(path.read_bytes()) or b"").decode()
        data = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
        if not isinstance(data, dict):
            raise ValueError("it does not hold an object")
    except (OSError, ValueError, RecursionError) as error:
        raise bad_source(path, error) from error
    return data


def bad_source(path: Path, problem: object) -> HandrailError:
    return HandrailError("bad_source", f"{path} cannot be read: {problem}.", "Nothing was written.")


def flattened(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each non-empty value of nested objects, with its dotted key."""
    for key, value in data.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        elif key not in ("version", "$schema") and value not in (None, []):
            yield prefix + key, value


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def anchored(path: str) -> str:
    """Turn a path into a path pattern. A relative path starts at the project's root."""
    escaped = path.replace("\\", "/").replace("[", "\\[")
    return escaped if escaped.startswith(("/", "~/", "./", "**/")) else f"./{escaped}"


def rule_id(name: str) -> str:
    """Turn another guard's id, which may be any text, into a valid rule id."""
    return re.sub(r"[^A-Za-z0-9_./-]+", "-", name).lstrip("_./-") or f"rule-{digest(name, 8)}"
