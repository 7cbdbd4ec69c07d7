"""The part of a host that answers hooks."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from handrail._decisions import Decision, with_texts
from handrail._events import Event, EventKind

TURN_EVENTS = (
    EventKind.SESSION_START,
    EventKind.PROMPT,
    EventKind.BEFORE_TOOL,
    EventKind.AFTER_TOOL,
)
"""The events after which the model runs, and at which it can therefore be given guidance."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a host lets a hook do."""

    asks: bool
    """Whether the host reliably prompts the user. If not, an `ask` is sent as a denial."""
    fails_closed: bool
    """Whether the host stops a call when its hook crashes or times out."""
    continues_at_stop: bool
    """Whether a hook can make the agent keep working when it wants to end its turn."""
    context_events: Collection[EventKind]
    """The events at which guidance reaches the model."""
    replaces_output: Collection[str] = ()
    """The kinds of tool whose output a hook can replace."""
    nested_instructions: Collection[str] = ()
    """The instruction files in subfolders that the host gives to the agent by itself."""
    starting_instructions: Collection[str] = ()
    """The instruction files that the host reads in the folder where it starts, and above."""
    needs_trust: bool = False
    """Whether the host skips a hook until the user trusts it."""
    tested_with: str = ""
    """The version that the tests run. It is empty if the adapter only follows the host's docs."""
    limits: Collection[str] = ()
    """What else the host cannot enforce, in one sentence each."""


@dataclass(frozen=True)
class Request:
    """One run of a hook command."""

    host: str
    """The host for which the hook was installed. Another host may have borrowed the hook."""
    event: str
    """The host's name for the event that the hook was registered for. It may be empty."""
    payload: bytes
    cwd: Path
    env: Mapping[str, str]


@dataclass(frozen=True)
class Reply:
    """What the hook command prints, and its exit status."""

    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0

    @classmethod
    def of(cls, answer: Mapping[str, Any]) -> Reply:
        """A JSON reply, or no output at all if `answer` is empty."""
        # A file name that is not UTF-8 has surrogates, and a strict JSON parser rejects those.
        valid = with_texts(
            dict(answer), lambda text: text.encode(errors="backslashreplace").decode()
        )
        return cls(json.dumps(valid) if answer else "")


class Adapter(ABC):
    """Translates a host's payloads into events, and decisions into the host's replies.

    One instance serves all requests, so it must not keep any state.
    """

    name: ClassVar[str]
    """The host's id on the command line and in the log."""
    title: ClassVar[str]
    """The host's name in messages."""
    capabilities: ClassVar[Capabilities]
    events: ClassVar[Mapping[str, EventKind]]
    """The kind of each event that is worth a hook, by the host's name for the event."""
    borrows: ClassVar[Collection[str]] = ()
    """The names of other hosts whose hooks this host also runs."""

    @abstractmethod
    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        """Read a payload. Raise the error from `bad_payload` if it cannot be judged."""

    @abstractmethod
    def render(self, event: Event, decision: Decision) -> Reply:
        """Write the reply. A pass must leave the host's own permission prompts in force."""

    def is_sender(self, payload: dict[str, Any], request: Request) -> bool:
        """Whether this host sent the payload that a hook of a host in `borrows` received."""
        return False

    def fingerprint(self, payload: dict[str, Any], request: Request) -> str | bytes:
        """A key that is equal for all the hooks that one event fires, so that it is judged once."""
        return request.payload
