"""Turns the late and loosely spelled file events of Windows into exact changes.

Events arrive some time after a change. To know that it has caught up, the watcher creates a marker
file inside `.git`, and waits for the marker's own event. Git's file monitor does the same.

An event may spell a name in another letter case, or as a short name such as `REPORT~1.TXT`. The
watcher therefore remembers each folder's entries, and compares those too.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

MARKERS = ".git/handrail"
MARKER_SECONDS = 1.0
_MARK_AGAIN_SECONDS = 0.05
_PAUSE_SECONDS = 0.0005


class TreeEvents(Protocol):
    def take(self) -> list[str] | None:
        """The names that have raised an event since the last call, or None if events were lost."""

    def close(self) -> None: ...


class _LostTrack(Exception):
    """The events no longer tell what has changed."""


class TreeWatcher:
    """A `Watcher` that gets the events of a whole tree from one source."""

    def __init__(self, root: Path, events: TreeEvents) -> None:
        self.root, self._events = root, events
        self._entries: dict[str, set[str]] = {}
        """The entries of each watched folder. The name of a folder ends with `/`, in keys too."""
        try:
            self._identity = os.stat(root)
            self._caught_up()
        except (OSError, _LostTrack) as error:
            self.close()
            raise OSError("no file events arrive") from error

    def add(self, folder: str) -> None:
        try:
            info = os.lstat(self.root / folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return  # The parent folder reports when this one comes back or becomes readable.
        reparse_tag = getattr(info, "st_reparse_tag", 0)
        if info.st_dev != self._identity.st_dev or reparse_tag:
            raise OSError("a mount or a junction leads out of the watched tree")
        key = f"{folder}/" if folder else ""
        self._entries[key] = self._list(key)

    def remove(self, folder: str) -> None:
        self._entries.pop(f"{folder}/", None)

    def changes(self) -> set[str] | None:
        try:
            if not os.path.samestat(os.stat(self.root), self._identity):
                return None
            return self._exact(self._caught_up())
        except (OSError, _LostTrack):
            return None

    def has_changes(self) -> bool:
        return False  # Only `changes` can tell, since events arrive late.

    def close(self) -> None:
        self._events.close()

    def _caught_up(self) -> set[str]:
        """The names in the events of all changes up to now."""
        marker = f"{MARKERS}/{os.urandom(8).hex()}"
        (self.root / MARKERS).mkdir(exist_ok=True)
        names: set[str] = set()
        next_mark = time.monotonic()
        deadline = next_mark + MARKER_SECONDS
        while marker not in names:
            now = time.monotonic()
            if now >= next_mark:  # A watch that was only starting has missed the first marker.
                (self.root / marker).write_bytes(b"")
                (self.root / marker).unlink()
                next_mark = now + _MARK_AGAIN_SECONDS
            time.sleep(_PAUSE_SECONDS)
            taken = self._events.take()
            if taken is None or now > deadline:
                raise _LostTrack
            names.update(taken)
        return names

    def _exact(self, names: Iterable[str]) -> set[str]:
        mentioned: dict[str, set[str]] = defaultdict(set)
        for name in names:
            folder, rest = self._nearest_watched(name)
            entry, is_deeper, _ = rest.partition("/")
            if not (is_deeper and f"{entry}/" in self._entries[folder]):  # That one is unwatched.
                mentioned[folder].add(entry)
        changed = set()
        for folder, entries in mentioned.items():
            changed |= {folder + entry for entry in self._changed_in(folder, entries)}
        for name in changed:
            if name.endswith("/") and name in self._entries:
                self._forget_if_gone(name)
        return changed

    def _nearest_watched(self, name: str) -> tuple[str, str]:
        """Split a name into the last watched folder on its way, and the rest."""
        if "" not in self._entries:
            raise _LostTrack
        folder = ""
        for part in name.split("/")[:-1]:
            if f"{folder}{part}/" not in self._entries:
                break
            folder += f"{part}/"
        return folder, name.removeprefix(folder)

    def _changed_in(self, folder: str, mentioned: set[str]) -> set[str]:
        old, new = self._entries[folder], self._list(folder)
        self._entries[folder] = new
        changed, listed = old ^ new, old | new
        for entry in mentioned:
            if spellings := {entry, f"{entry}/"} & listed:
                changed |= spellings
            elif os.path.lexists(f"{self.root}/{folder}{entry}"):
                raise _LostTrack  # It is another spelling of some entry.
            else:
                changed.add(entry)  # The caller may have seen it while it existed.
        return changed

    def _forget_if_gone(self, folder: str) -> None:
        if not os.path.isdir(self.root / folder):
            for inner in [key for key in self._entries if key.startswith(folder)]:
                del self._entries[inner]

    def _list(self, folder: str) -> set[str]:
        try:
            with os.scandir(self.root / folder) as found:
                return {f"{e.name}/" if e.is_dir(follow_symlinks=False) else e.name for e in found}
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return set()
