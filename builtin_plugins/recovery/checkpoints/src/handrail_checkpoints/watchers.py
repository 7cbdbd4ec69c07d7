"""Lets the engine compare only the files that raised an event, and not the whole project."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail import watching
from handrail.watching import FolderWatcher
from handrail_checkpoints.scanning import Scanner

MOST_PROJECTS = 12
TRUSTED_SECONDS = 60
"""The least time between two whole scans, which find the writes that raise no event."""
SCAN_SHARE = 500
"""In a large project that time is longer: whole scans take at most a 500th of the time."""


@dataclass
class _Watched:
    watcher: FolderWatcher | None
    next_scan: float


_projects: dict[Path, _Watched] = {}
_lock = threading.Lock()


def scan(scanner: Scanner, *, everything: bool) -> None:
    """Find the project's changes. The caller holds the record's write lock."""
    root = scanner.project.root
    if not watching.is_long_lived():
        scanner.scan([""])
        return
    with _lock:
        watched = _projects.pop(root, None) or _Watched(None, 0)
    names = watched.watcher.changes() if watched.watcher else None
    started = time.monotonic()
    is_due = started > watched.next_scan
    if names is None and (watched.watcher or is_due):
        _close(watched)
        with suppress(OSError):
            watched.watcher = FolderWatcher(root)
    scanner.watcher = watched.watcher
    if names is None or everything or is_due:
        scanner.scan([""])
        if is_due or watched.watcher:
            taken = time.monotonic() - started
            watched.next_scan = started + max(TRUSTED_SECONDS, taken * SCAN_SHARE)
    else:
        scanner.scan(names)
    if not scanner.watcher:  # It ran out of watches.
        _close(watched)
    with _lock:
        _projects[root] = watched
        if len(_projects) > MOST_PROJECTS:
            _close(_projects.pop(next(iter(_projects))))


def discard(root: Path) -> None:
    with _lock:
        if watched := _projects.pop(root, None):
            _close(watched)


def _close(watched: _Watched) -> None:
    if watched.watcher:
        watched.watcher.close()
        watched.watcher = None
