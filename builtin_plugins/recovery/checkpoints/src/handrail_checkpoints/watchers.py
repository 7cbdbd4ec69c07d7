"""Lets the engine compare only the files that raised an event, and not the whole project."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail import is_long_lived
from handrail_checkpoints.scanning import Scanner
from handrail_kit.watching import Watcher, is_nearly_due, next_full_scan, watcher_for

MOST_PROJECTS = 12


@dataclass
class _Watched:
    watcher: Watcher | None
    next_scan: float
    scanned_for: str | None = None
    """The session since whose prompt all files have been compared."""


_projects: dict[Path, _Watched] = {}
_lock = threading.Lock()


def scan(scanner: Scanner, *, everything: bool, only_events: bool) -> None:
    """Find the project's changes. The caller holds the record's write lock.

    Where there are no file events, the whole project is compared, unless `only_events` is set.
    """
    root = scanner.project.root
    if not is_long_lived():
        if not only_events:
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
            watched.watcher = watcher_for(root)
    scanner.watcher = watched.watcher
    if names is not None and not (everything or is_due):
        scanner.scan(names)
    elif watched.watcher or not only_events:
        scanner.scan([""])
        if is_due or watched.watcher:
            watched.next_scan = next_full_scan(started)
    if not scanner.watcher:  # It ran out of watches.
        _close(watched)
    with _lock:
        _projects[root] = watched
        if len(_projects) > MOST_PROJECTS:
            _close(_projects.pop(next(iter(_projects))))


def may_follow(root: Path) -> bool:
    """False once the project is known to have no file events."""
    watched = _projects.get(root)
    return watched is None or watched.watcher is not None


def is_scan_nearly_due(root: Path) -> bool:
    watched = _projects.get(root)
    return watched is not None and is_nearly_due(watched.next_scan)


def note_scan_for(root: Path, session: str | None) -> None:
    if watched := _projects.get(root):
        watched.scanned_for = session


def take_scan_for(root: Path, session: str) -> bool:
    """Whether all files were compared for this session's turn. That counts only once."""
    watched = _projects.get(root)
    if not (watched and watched.watcher and watched.scanned_for == session):
        return False
    watched.scanned_for = None
    return True


def discard(root: Path) -> None:
    with _lock:
        if watched := _projects.pop(root, None):
            _close(watched)


def _close(watched: _Watched) -> None:
    if watched.watcher:
        watched.watcher.close()
        watched.watcher = None
