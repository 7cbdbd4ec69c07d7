"""Builds the edits that change a host's JSON settings."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from handrail.hosts import Edit
from handrail_kit._json_text import rewrite, without_comments
from handrail_kit.json_data import parse_json, table_in


def json_edit(
    path: Path,
    add: Callable[[dict[str, Any]], None],
    remove: Callable[[dict[str, Any]], None],
    *,
    comments: bool = False,
) -> Edit:
    """An edit to a JSON file that keeps the user's layout and comments.

    `add` and `remove` are given the file's object, and change it in place.
    """

    def changed(change: Callable[[dict[str, Any]], None], text: str) -> str:
        value = parse_json(text, comments=comments)
        change(value)
        if value == parse_json(text, comments=comments):
            return text
        body = text.removeprefix("\ufeff")
        return rewrite(body if without_comments(body).strip() else body + "{}\n", value)

    # Adding also drops a byte-order mark, because some hosts skip a file that starts with one.
    return Edit(
        path, lambda text: changed(add, text.removeprefix("\ufeff")), partial(changed, remove)
    )


def entry_edit(path: Path, key: str, name: str, value: Any, *, comments: bool = False) -> Edit:
    """An edit that adds `name` to the object at `key`. A user's entry of that name is kept."""

    def add(settings: dict[str, Any]) -> None:
        if not isinstance(settings.setdefault(key, {}), dict):
            raise ValueError(f"'{key}' is not an object")
        settings[key].setdefault(name, value)

    def remove(settings: dict[str, Any]) -> None:
        if table_in(settings, key).get(name) == value:
            del settings[key][name]
            if not settings[key]:
                del settings[key]

    return json_edit(path, add, remove, comments=comments)
