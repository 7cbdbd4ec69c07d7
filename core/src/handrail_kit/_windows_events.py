"""The file events of Windows, which reports on a whole tree at once."""

from __future__ import annotations

import os
import threading
import time
from pathlib import Path

MOST_EVENTS = 20_000
"""After a longer burst, comparing all files is quicker than working through the events."""
IDLE_SECONDS = 300.0
"""Events that nobody takes would pile up, and no folder above a watched one can be renamed."""


class WindowsEvents:
    def __init__(self, root: Path) -> None:
        if root.resolve().drive.startswith("\\\\"):
            raise OSError("another machine can change the files on a share without an event")
        from watchdog.observers import winapi

        self._root, self._last_taken = root, time.monotonic()
        self._closed = threading.Event()
        without_reads = winapi.WATCHDOG_FILE_NOTIFY_FLAGS & ~winapi.FILE_NOTIFY_CHANGE_LAST_ACCESS
        self._reader = winapi.DirectoryChangeReader(
            str(root), recursive=True, notify_filter=without_reads
        )
        self._reader.start()
        threading.Thread(target=self._close_when_idle, daemon=True).start()

    def take(self) -> list[str] | None:
        """The names that have raised an event since the last call, or None if events were lost."""
        self._last_taken = time.monotonic()
        events = self._reader.get_events(0)
        if self._closed.is_set() or len(events) > MOST_EVENTS:
            return None
        names = []
        for event in set(events):
            if event.is_overflow or event.is_removed_self:
                return None
            name = event.src_path.replace("\\", "/")
            # Windows also calls a folder modified when something inside the folder changes.
            if not ((event.is_modified or event.is_attrib) and os.path.isdir(self._root / name)):
                names.append(name)
        return names

    def close(self) -> None:
        self._closed.set()
        self._reader.stop()

    def _close_when_idle(self) -> None:
        while not self._closed.wait(IDLE_SECONDS / 10):
            if time.monotonic() - self._last_taken > IDLE_SECONDS:
                self.close()
