"""Remembers which files the run itself has written, since destroying those is no loss."""

from __future__ import annotations

import os
import stat
import time
from itertools import islice

from handrail_run.linux import birth_time
from handrail_run.paths import Target
from handrail_run.places import git_folder_of

_MAX_REMEMBERED = 100_000
_CLOCK_TICK = 0.01
"""File times come from a clock that lags behind `time.time` by up to this many seconds."""
_WRITE_SECONDS = 5
"""A file counts as written by a call only if its time stamp is at most this much later."""


def _key(path: str) -> int:
    """Identifies a name within its folder, so that renaming the folder changes nothing."""
    folder, name = os.path.split(path)
    try:
        status = os.stat(folder)
    except OSError:
        return 0
    return hash((status.st_dev, status.st_ino, name))


class OwnFiles:
    """The files that the run was seen writing.

    A recent creation time does not prove that a file is the run's own, because a person may save
    files while the agent works, and `handrail undo` creates files too.
    """

    def __init__(self) -> None:
        self._started = time.time()
        self._written_at: dict[int, float] = {}

    def is_new(self, path: str) -> bool:
        """Whether anyone created this file or folder after the run had started."""
        return (birth_time(path) or 0) > self._started

    def contains(self, target: Target) -> bool:
        if not target.status:
            return False
        # Git keeps replacing its files. An older repository cannot be restored without all of them.
        if git_folder := git_folder_of(target.path):
            return self._was_written(git_folder, birth_time(git_folder))
        if stat.S_ISDIR(target.status.st_mode):  # Only an empty folder is at stake.
            return self.is_new(target.path)
        return self._was_written(target.path, target.status.st_mtime) or self._was_written(
            target.path, birth_time(target.path)
        )

    def _was_written(self, path: str, time_stamp: float | None) -> bool:
        written_at = self._written_at.get(_key(path))
        if written_at is None or time_stamp is None:
            return False
        return -_CLOCK_TICK <= time_stamp - written_at <= _WRITE_SECONDS

    def add_repository(self, git_folder: str) -> None:
        """Notes that the run is creating this repository, as by `git init` or `git clone`."""
        if self.is_new(git_folder):
            self.add(git_folder, birth_time(git_folder))

    def add(self, path: str, written_at: float | None = None) -> None:
        """Notes that the run is about to create or rewrite this file."""
        if len(self._written_at) >= _MAX_REMEMBERED:  # A forgotten file is merely kept needlessly.
            newer_half = islice(self._written_at.copy().items(), _MAX_REMEMBERED // 2, None)
            self._written_at = dict(newer_half)
        self._written_at[_key(path)] = written_at or time.time()

    def add_renamed(self, source: Target, path: str) -> None:
        """Notes that one of the run's own files is about to get the name `path`."""
        modified = source.status.st_mtime if source.status else None
        self.add(path, birth_time(source.path) or modified)

    def discard(self, path: str) -> None:
        self._written_at.pop(_key(path), None)
