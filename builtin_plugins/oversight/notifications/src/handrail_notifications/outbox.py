"""The notifications that wait to be sent. Hooks add to it, and one background process sends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from handrail.state import Store

REPEAT_AFTER_SECONDS = 3600
MOST_PENDING = 200


@dataclass(kw_only=True)
class Notice:
    """One thing to tell the person. All of its text is redacted, and its times are Unix times."""

    key: str
    """Notices with the same key are about the same thing, which is sent once an hour at most."""
    title: str
    body: str
    session: str
    time: float
    due: float
    unless_agent_moves_on: bool = False
    """Whether to drop the notice if the agent has run another tool by the time that it is due."""


@dataclass
class Outbox:
    pending: dict[str, Notice] = field(default_factory=dict)
    sent: dict[str, float] = field(default_factory=dict)
    """When each key was last sent."""
    stops: dict[str, list[float]] = field(default_factory=dict)
    """When the call with each key was stopped."""
    last_message: float = 0
    sender_alive_until: float = 0
    """The sending process keeps moving this forward. Once it is past, a hook starts a new one."""
    error: str = ""

    def add(self, notice: Notice) -> None:
        has_room = len(self.pending) < MOST_PENDING or notice.key in self.pending
        if notice.key not in self.sent and has_room:
            self.pending[notice.key] = notice

    def forget_old(self, now: float) -> None:
        oldest = now - REPEAT_AFTER_SECONDS
        self.sent = {key: time for key, time in self.sent.items() if time > oldest}
        self.stops = {key: times for key, times in self.stops.items() if times[-1] > oldest}


def _store() -> Store:
    return Store("notifications/outbox")


def _from_stored(stored: dict[str, Any]) -> Outbox:
    pending = {key: Notice(**each) for key, each in stored.get("pending", {}).items()}
    return replace(Outbox(**stored), pending=pending)


def read_outbox() -> Outbox:
    return _from_stored(_store().read())


@contextmanager
def edit_outbox() -> Iterator[Outbox]:
    with _store().edit() as stored:
        outbox = _from_stored(stored)
        yield outbox
        stored.update(asdict(outbox))
