"""Reports which files changed, from the system's file events, so that nobody has to walk the tree.

A write through a memory map, or through a hard link in another folder, raises no event.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Protocol

from handrail_kit._folder_watcher import FolderWatcher

__all__ = ["Watcher", "is_nearly_due", "next_full_scan", "watcher_for"]

_LARGE_INDEX_BYTES = 200_000
"""The size of git's index with about 2,000 files. Fewer files are quickly compared."""
_TRUSTED_SECONDS = 60
_FULL_SCAN_SHARE = 500


def next_full_scan(started: float) -> float:
    """When to look at all files again, after a full scan that began at monotonic time `started`.

    Only a full scan finds the writes that raise no event. One is due after a minute, or later in a
    project so large that full scans would take more than a 500th of the time.
    """
    return started + max(_TRUSTED_SECONDS, (time.monotonic() - started) * _FULL_SCAN_SHARE)


def is_nearly_due(full_scan: float) -> bool:
    """Whether to take the full scan that `next_full_scan` set now, while no call waits for it."""
    return time.monotonic() > full_scan - _TRUSTED_SECONDS / 3


class Watcher(Protocol):
    """Watches the folders that are added to it, each without its subfolders.

    Names are relative to the project's root, with `/`.
    """

    def add(self, folder: str) -> None:
        """Watch a folder; `""` is the root. Add a folder before listing it, to miss no change.

        Raises `OSError` if the folder's events cannot be had, as past the limit of watches.
        """

    def remove(self, folder: str) -> None:
        """Stop watching the folder that was added last."""

    def changes(self) -> set[str] | None:
        """The names that changed since the last call, with `/` after a folder's.

        None means that events were lost. Discard the watcher then.
        """

    def has_changes(self) -> bool:
        """Whether `changes` is already known to name something. The events stay in the queue."""

    def close(self) -> None:
        """Give back the watches."""


def watcher_for(root: Path) -> Watcher:
    """Start a watcher, or raise `OSError` where events cannot be relied on.

    That is so on a network file system, and on macOS, where nothing proves that all events have
    arrived. On Windows, only a large repository with its own `.git` folder is watched.
    """
    if sys.platform == "win32":
        from handrail_kit._tree_watcher import TreeWatcher
        from handrail_kit._windows_events import WindowsEvents

        if (root / ".git/index").stat().st_size < _LARGE_INDEX_BYTES:
            raise OSError("the project is too small to be worth watching")
        return TreeWatcher(root, WindowsEvents(root))
    return FolderWatcher(root)
