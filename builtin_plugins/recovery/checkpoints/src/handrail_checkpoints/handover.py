"""Keeps single files that another plugin says are about to be destroyed."""

from __future__ import annotations

import os
import stat
import time
from pathlib import Path

from handrail import HandrailError
from handrail_checkpoints.contents import SMALL_BYTES, link_key
from handrail_checkpoints.keeping import Keeper, file_version
from handrail_checkpoints.model import Kind, Stamp, Version
from handrail_checkpoints.observing import Depth, observed
from handrail_checkpoints.project import Project
from handrail_checkpoints.scanning import is_runtime_file, stamp_of


def keep(project: Project, path: Path, command: str, *, in_place: bool) -> None:
    """Record the file as it is. The next look at the project finds out what became of it."""
    name = project.name(path)
    stamp = stamp_of(project.path(name))
    if not name or stamp is None or not _is_keepable(path, stamp):
        return
    known = project.record.current(name)
    if known and known.kind == Kind.FILE and known.stamp != stamp:
        with observed(project, Depth.NAMED, [name]):
            pass
    with project.transaction():
        problem = _keep(project, name, stamp, in_place=in_place)
        if problem:
            message = f"{project.context.name(path)} cannot be kept: {problem}."
            raise HandrailError("not_kept", message, "Free some space, or raise `max_size_mb`.")
        sql = "INSERT OR REPLACE INTO handed_over VALUES (?, ?, ?)"
        project.record.execute(sql, os.fsencode(name), command, time.time())


def _is_keepable(path: Path, stamp: Stamp) -> bool:
    if stat.S_ISDIR(stamp.mode):
        with os.scandir(path) as entries:
            return next(entries, None) is None
    is_file = stat.S_ISREG(stamp.mode) or stat.S_ISLNK(stamp.mode)
    return is_file and not is_runtime_file(path.name, stamp.size)


def _keep(project: Project, name: str, stamp: Stamp, *, in_place: bool) -> str:
    record, keeper = project.record, Keeper(project)
    if not record.last_number():
        record.add_checkpoint(None, None)
    version = record.current(name)
    if version and version.kind == Kind.GENERATED:
        return ""
    if version is None:
        is_folder = stat.S_ISDIR(stamp.mode)
        version = (
            Version(name, Kind.FOLDER, mode=stamp.mode) if is_folder else file_version(name, stamp)
        )
        if version.kind == Kind.FILE:
            version.content = link_key(stamp)
            if version.is_link:
                keeper.keep(version)
        version.born = record.last_number()
        record.save(version)
    if version.kind != Kind.FILE:
        return ""
    # A file with another name can still be written through that name, so it is copied if small.
    has_other_name = stamp.size <= SMALL_BYTES and os.lstat(project.path(name)).st_nlink > 1
    return keeper.secure(version, in_place=in_place or has_other_name)
