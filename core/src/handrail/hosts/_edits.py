"""How a hostspec describes its installation."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from handrail import Context, EventKind, Gate
from handrail._text import read_text
from handrail.hosts._commands import Failure, local_command, portable_command
from handrail.hosts._json_text import rewrite, without_comments

if TYPE_CHECKING:
    from handrail.hosts._host import Host

Scope = Literal["user", "project", "plugin"]
HOOK_SECONDS = 60
ABSENT = (
    "This project is guarded by Handrail, which is not installed here. "
    "To get it, clone Handrail's repository and run `python3 install.py` in it."
)


@dataclass(frozen=True)
class Setup:
    """One host in one scope. The scope `plugin` is the host's own plugin format."""

    context: Context
    host: str
    scope: Scope
    events: Mapping[str, EventKind]
    """The host's events that some gate has work for."""
    trust_hooks: bool = False
    """Whether the user lets us record their trust in our hooks, where the host asks for it."""
    timeout: int = HOOK_SECONDS

    @classmethod
    def of(cls, context: Context, host: Host, scope: Scope, *, trust_hooks: bool = False) -> Setup:
        gates = [gate for gate in context.offers("handrail_gates") if isinstance(gate, Gate)]
        wanted = {EventKind.BEFORE_TOOL, *(kind for gate in gates for kind in gate.events)}
        if scope != "user":
            wanted.add(EventKind.SESSION_START)  # Tells a teammate who lacks Handrail.
        events = {name: kind for name, kind in host.events.items() if kind in wanted}
        return cls(context, host.name, scope, events, trust_hooks)

    @property
    def base(self) -> Path:
        """The home or the project."""
        return self.context.home if self.scope == "user" else self.context.root

    def command(
        self, event: str, *, absent: str = "", failed: str = "", as_reply: bool = False
    ) -> str:
        """The shell command for an event's hook.

        If Handrail gives no answer it says `failed`, with exit status 2 or as its reply. Outside
        user scope it names nothing of this machine, and prints `absent` if Handrail is not there.
        """
        words, failure = [self.host, event, self.events[event].value], Failure(failed, as_reply)
        if self.scope == "user":
            return local_command(words, failure, windows=os.name == "nt")
        return portable_command(words, failure, self.scope, absent)

    def way_back(self, hooks: Path) -> str:
        """What is said when Handrail gives no answer."""
        shown = hooks if self.scope == "user" else hooks.relative_to(self.base)
        place = "its plugin" if self.scope == "plugin" else f"its hooks from {shown.as_posix()}"
        again = "In a terminal, install it again and run `handrail install`"
        return f"Handrail cannot run. {again}, or delete {place}"


@dataclass(frozen=True)
class Edit:
    """A change to one file. Both functions raise `ValueError` for text that they cannot read."""

    path: Path
    add: Callable[[str], str]
    """The text with our entries in it. A missing file's text is empty."""
    remove: Callable[[str], str]
    """The text without our entries; unchanged if it has none."""


def parse_json(text: str, *, comments: bool = False) -> dict[str, Any]:
    """A settings file's object; empty for an empty file."""
    text = text.removeprefix("\ufeff")
    value = json.loads((without_comments(text) if comments else text).strip() or "{}")
    if not isinstance(value, dict):
        raise ValueError("it does not hold a JSON object")
    return value


def read_json(path: Path, *, comments: bool = False) -> dict[str, Any]:
    """A settings file's object; empty if the file is missing or broken."""
    with suppress(ValueError, RecursionError):
        return parse_json(read_text(path) or "", comments=comments)
    return {}


def table_in(value: Any, *keys: str) -> dict[str, Any]:
    """The object below these keys; empty if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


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


def entry_edit(path: Path, key: str, name: str, value: Any, *, comments: bool = False) -> Edit:
    """Adds one entry to an object in a JSON file. An entry of the user's by that name stays."""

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
