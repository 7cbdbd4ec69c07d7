"""How a hostspec describes its installation."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from handrail import Context, EventKind
from handrail.hosts._json_text import rewrite, without_comments
from handrail.state import data_dir

Scope = Literal["user", "project"]
HOOK_SECONDS = 60
_OURS = re.compile(r"handrail[/\\]client[/\\]")


def client_folder() -> Path:
    """The hook client is copied here, so that it outlives a removed package."""
    return data_dir() / "client"


def client_argv() -> list[str]:
    """It runs on the base interpreter, which outlives a removed virtual environment."""
    python = getattr(sys, "_base_executable", sys.executable)
    return [python, "-IS", str(client_folder() / "client.py")]


def is_ours(command: object) -> bool:
    """Whether a hook command was written by any installation of Handrail."""
    return isinstance(command, str) and bool(_OURS.search(command))


@dataclass(frozen=True)
class Setup:
    """One host in one scope."""

    context: Context
    host: str
    scope: Scope
    events: Mapping[str, EventKind]
    """The host's events that some gate has work for."""
    trust_hooks: bool = False
    """Whether the user lets us record their trust in our hooks, where the host asks for it."""
    timeout: int = HOOK_SECONDS

    def command(self, event: str, *, absent: str = "") -> str:
        """The shell command for an event's hook.

        In project scope it names nothing of this machine, and prints `absent` for someone who
        does not have Handrail.
        """
        words = [self.host, event, self.events[event].value]
        if self.scope == "project":
            client = '"${XDG_DATA_HOME:-$HOME/.local/share}/handrail/client/hook"'
            return (
                f'h={client}; [ -x "$h" ] && exec "$h" {shlex.join(words)}; '
                f"command -v handrail >/dev/null && exec handrail hook {shlex.join(words)}; "
                + (f"echo {shlex.quote(absent)}" if absent else "true")
            )
        argv = [*client_argv(), *words]
        return shlex.join([word.replace(os.sep, "/") for word in argv])


@dataclass(frozen=True)
class Edit:
    """A change to one file. Both functions raise `ValueError` for text that they cannot read."""

    path: Path
    add: Callable[[str], str]
    """The text with our entries in it. A missing file's text is empty."""
    remove: Callable[[str], str]
    """The text without our entries; unchanged if it has none."""
    mode: int | None = None


def parse_json(text: str, *, comments: bool = False) -> dict[str, Any]:
    """A settings file's object; empty for an empty file."""
    text = text.removeprefix("\ufeff")
    value = json.loads((without_comments(text) if comments else text).strip() or "{}")
    if not isinstance(value, dict):
        raise ValueError("it does not hold a JSON object")
    return value


def json_edit(
    path: Path,
    add: Callable[[dict[str, Any]], None],
    remove: Callable[[dict[str, Any]], None],
    *,
    comments: bool = False,
) -> Edit:
    """An edit that changes a JSON file's value in place, and leaves the rest of its text alone."""

    def changed(change: Callable[[dict[str, Any]], None], text: str) -> str:
        value = parse_json(text, comments=comments)
        change(value)
        if value == parse_json(text, comments=comments):
            return text
        body = text.removeprefix("\ufeff")
        return rewrite(body if without_comments(body).strip() else body + "{}\n", value)

    # Some hosts skip a file that starts with a byte-order mark.
    return Edit(
        path, lambda text: changed(add, text.removeprefix("\ufeff")), partial(changed, remove)
    )
