"""Judges an event only once when the event fires several of Handrail's hooks.

A user's hook and a project's hook may both fire for one tool call. Each recent event therefore
lists the hooks that have asked about it. A hook that is not on the list reuses the first hook's
answer. A hook that is already on the list was fired by a retry, so the event is judged again.
"""

from __future__ import annotations

import os
import threading
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import astuple
from typing import Any

from handrail._errors import HandrailError
from handrail.hosts import Reply
from handrail.state import Store

WAIT_SECONDS = 15
SHARED_SECONDS = 20
MOST_EVENTS = 64


class RecentEvents:
    """The recent events in memory, which is enough for the engine because it serves every hook."""

    def __init__(self) -> None:
        self.events: dict[str, Any] = {}
        self.lock = threading.Lock()

    def __enter__(self) -> dict[str, Any]:
        self.lock.acquire()
        return self.events

    def __exit__(self, *_: object) -> None:
        self.lock.release()

    def edit(self) -> AbstractContextManager[dict[str, Any]]:
        return self


class RecentEventsOnDisk(RecentEvents):
    """The recent events in a file, because without an engine each hook is its own process."""

    def edit(self) -> AbstractContextManager[dict[str, Any]]:
        return Store("recent-events").edit()


IN_MEMORY = RecentEvents()


class HookCall:
    """One hook's call for one event. If an answer cannot be shared, the hook judges by itself."""

    def __init__(self, recent: RecentEvents, event_key: str, hook: str) -> None:
        self.recent, self.event_key, self.hook = recent, event_key, hook
        self.id = os.urandom(8).hex()
        self.stop: Reply | None = None
        """The reply with which another hook stopped the event."""

    def is_answered(self) -> bool:
        """Return whether another hook has judged the event. Waits for one that is still judging."""
        with suppress(OSError, HandrailError):
            first_call, deadline = self._register(), time.monotonic() + WAIT_SECONDS
            while first_call and time.monotonic() < deadline:
                with self.recent.edit() as events:
                    entry = events.get(first_call)
                if entry is None:
                    break
                if "stop" in entry:
                    self.stop = Reply(*entry["stop"]) if entry["stop"] else None
                    return True
                time.sleep(0.001)
        return False

    def _register(self) -> str | None:
        """Return the id of an earlier call for the same event, or record this call as the first.

        The newest entry is tried first, since a host may skip later hooks once one stops a call.
        """
        with self.recent.edit() as events:
            now = time.time()
            for call_id, entry in reversed(events.items()):
                is_open = entry["key"] == self.event_key and self.hook not in entry["hooks"]
                if is_open and 0 <= now - entry["time"] < SHARED_SECONDS:
                    entry["hooks"].append(self.hook)
                    return call_id
            events[self.id] = {"key": self.event_key, "hooks": [self.hook], "time": now}
            if len(events) > MOST_EVENTS:
                del events[next(iter(events))]
        return None

    def share(self, stop: Reply | None) -> None:
        """Publish the answer: the reply if the event was stopped, and None otherwise."""
        with suppress(OSError, HandrailError, KeyError), self.recent.edit() as events:
            events[self.id] |= {"stop": astuple(stop) if stop else None, "time": time.time()}

    def give_up(self) -> None:
        """Let the hooks that wait for this call judge the event themselves."""
        with suppress(OSError, HandrailError), self.recent.edit() as events:
            events.pop(self.id, None)
