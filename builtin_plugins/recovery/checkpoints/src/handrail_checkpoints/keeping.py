"""Decides how each file is kept: by git, as a copy, or as a link.

One look at a project copies only so much, so that the call is not held up. The remaining files are
linked at once, which protects them against a delete, and are copied before later calls.
"""

from __future__ import annotations

import errno
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail_checkpoints import filesystem
from handrail_checkpoints.contents import SMALL_BYTES, is_link_key, link_key, sample
from handrail_checkpoints.model import Kind, Stamp, Version
from handrail_checkpoints.project import Project
from handrail_checkpoints.scanning import stamp_of
from handrail_checkpoints.settings import MIB, CheckpointSettings
from handrail_checkpoints.stores import all_stores_folder
from handrail_kit import file_classes

NOT_REACHED = "there had not yet been time to keep it"
SLOW_DISK_SECONDS = 4
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass
class Budget:
    """How much one look at a project may do."""

    copies: int = 600
    copied_bytes: int = 16 * MIB
    links: int = 20_000


def is_disposable(name: str) -> bool:
    """Whether the file is a log or lies in a folder such as `tmp`, and is not code or writing."""
    if os.path.isabs(name):
        name = os.path.basename(name)
    is_temporary = file_classes.TEMPORARY.matches(name) or file_classes.LEFTOVERS.matches(name)
    return is_temporary and not looks_valuable(name)


def looks_valuable(name: str) -> bool:
    valuable = file_classes.DATABASES, file_classes.SOURCE_CODE, file_classes.PROSE
    return any(kind.matches(name) for kind in valuable)


def most_important_first(versions: Collection[Version], named: Collection[str]) -> list[Version]:
    """Named files come first, then those in folders with few changes, then the newest."""

    def top_folder(version: Version) -> str:
        return version.name.partition("/")[0]

    crowd = Counter(map(top_folder, versions))
    return sorted(versions, key=lambda v: (v.name not in named, crowd[top_folder(v)], -v.mtime))


def too_large(size: int) -> str:
    return f"it is too large to copy ({size / MIB:.1f} MiB)"


def foreseen_problem(path: Path, settings: CheckpointSettings, *, in_place: bool) -> str:
    """What `Keeper.secure` would say about a file, for a dry run."""
    if os.path.islink(path) or not os.path.isfile(path):
        return ""
    info = path.stat()
    store = next(folder for folder in all_stores_folder().parents if folder.exists())
    can_link = info.st_dev == store.stat().st_dev and not in_place
    if info.st_size > settings.max_size_mb * MIB and not can_link:
        return too_large(info.st_size)
    return "" if os.access(path, os.R_OK) else "it cannot be read"


class Keeper:
    def __init__(self, project: Project, budget: Budget | None = None) -> None:
        self.project, self.contents = project, project.contents
        self.budget = budget or Budget()
        self.room = project.settings.max_size_mb * MIB
        self.largest = min(project.settings.max_file_mb * MIB, self.room // 2)
        self._deadline = time.monotonic() + SLOW_DISK_SECONDS

    def keep(self, version: Version, *, is_named: bool = False) -> None:
        """Keep the file that a new version stands for, and fill in the version's content."""
        path = self.project.path(version.name)
        version.content, version.pending = link_key(version.stamp), False
        version.problem = ""
        try:
            if version.is_link:
                version.content = self.contents.put(os.fsencode(os.readlink(path)))
            elif not self._is_worth_copying(version):
                version.sample = sample(path, version.size)
                self._link(version, path)
            elif is_named or self._can_afford(version):
                self._copy(version, path)
            else:
                version.pending = True
                self._link(version, path)
        except OSError as error:
            if error.errno in _DISK_FULL:
                raise
            version.problem = f"it could not be copied ({error.strerror})"

    def would_copy(self, version: Version) -> bool:
        return self._is_worth_copying(version) and self._can_afford(version)

    def _is_worth_copying(self, version: Version) -> bool:
        if version.size <= SMALL_BYTES:
            return True
        return version.size <= self.largest and not is_disposable(version.name)

    def _can_afford(self, version: Version) -> bool:
        has_room = version.size <= SMALL_BYTES or self.contents.size < self.room
        has_budget = self.budget.copies > 0 and self.budget.copied_bytes > 0
        return has_room and has_budget and time.monotonic() < self._deadline

    def _copy(self, version: Version, path: str) -> None:
        self.budget.copies -= 1
        self.budget.copied_bytes -= version.size
        version.content = self.contents.copy(path, version.size)
        version.pending, version.problem = False, ""

    def _link(self, version: Version, path: str) -> None:
        if self.budget.links <= 0 and version.pending:
            version.problem = NOT_REACHED
            return
        self.budget.links -= 1
        # Most files are never opened here, because that would take as long as the link.
        if not version.pending and filesystem.has_journal(path):
            version.problem = f"it is in use, and {too_large(version.size)}"
            return
        try:
            self.contents.link(path, version.stamp)
        except OSError:
            version.problem = NOT_REACHED if version.pending else too_large(version.size)
            return
        with suppress(OSError):  # The new link has changed the file's ctime.
            info = os.lstat(path)
            version.ctime = info.st_ctime_ns if info.st_mtime_ns == version.mtime else 0

    def secure(self, version: Version, *, in_place: bool) -> str:
        """Make sure that a present version outlives a call. Returns why it cannot, if it cannot."""
        if version.in_git or self._is_safe(version, in_place=in_place):
            return ""
        path = self.project.path(version.name)
        if not in_place and is_link_key(version.content) and not filesystem.has_journal(path):
            self.budget.links = max(self.budget.links, 1)
            version.problem = ""
            self._link(version, path)
            if not version.problem:
                self.project.record.save(version)
                return ""
        if version.size > self.room:
            return too_large(version.size)
        try:
            self._replace_link_by_copy(version, path)
        except OSError as error:
            return f"it could not be copied ({error.strerror})"
        return ""

    def _is_safe(self, version: Version, *, in_place: bool) -> bool:
        if not self.contents.has(version.content):
            return False
        return not (in_place and self.contents.is_hard_link(version.content, version.stamp))

    def _replace_link_by_copy(self, version: Version, path: str) -> None:
        old_key = version.content
        self._copy(version, path)
        if is_link_key(old_key):
            # Other versions stand for the same file if it was moved, or has several links.
            sql = "UPDATE versions SET content = ?, pending = 0, problem = '' WHERE content = ?"
            self.project.record.execute(sql, version.content, old_key)
            self.project.unused_files.append(self.contents.remove(old_key))
        self.project.record.save(version)

    def catch_up(self, versions: Iterable[Version]) -> None:
        """Copy files that an earlier look could only link, or could not reach."""
        for version in versions:
            path = self.project.path(version.name)
            stamp = stamp_of(path)
            if not stamp or stamp.identity != version.stamp.identity:
                continue
            # Half of the room is left for files that change.
            has_room = self.contents.size + version.size < self.room // 2
            if has_room and self._can_afford(version):
                try:
                    self._replace_link_by_copy(version, path)
                    version.committed = (
                        self.project.record.head_blob(version.name) == version.content
                    )
                except OSError:
                    version.pending = False
            elif has_room and not version.problem:
                continue
            elif version.problem:
                version.problem = ""
                self._link(version, path)
                version.pending = has_room or self.budget.links <= 0
            else:
                version.pending = False
            self.project.record.save(version)


def file_version(name: str, stamp: Stamp) -> Version:
    version = Version(name, Kind.FILE)
    version.set_stamp(stamp.for_storing())
    return version
