"""Keeps a copy of a `.git` folder, so that its unpushed commits outlive it.

Git never changes an object file, so objects are hard links and cost no space. They stay in the
mirror after git has removed them, which also keeps the commits of a deleted branch or stash.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail.state import private_dir
from handrail_checkpoints.filesystem import draft_in

_OBJECT_FOLDERS = ("objects/", "lfs/objects/")
_LEFT_OUT_FOLDERS = frozenset(("modules/", "lfs/tmp/", "annex/"))
"""A submodule has a mirror of its own."""
_LEFT_OUT_SUFFIXES = (".lock", ".sample", ".pid")
TOO_LARGE = "it is too large to copy, and lies on another file system than Handrail's state folder"


def _entries(top: Path, folder: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        with os.scandir(f"{top}/{folder}") as listing:
            entries = list(listing)
    except OSError:
        return
    for entry in entries:
        name = folder + entry.name
        if entry.is_dir(follow_symlinks=False):
            if f"{name}/" not in _LEFT_OUT_FOLDERS:
                yield from _entries(top, f"{name}/")
        elif entry.is_file() and not name.endswith(_LEFT_OUT_SUFFIXES) and "/tmp_" not in name:
            yield name, entry


def _is_object(name: str) -> bool:
    return name.startswith(_OBJECT_FOLDERS) and not name.startswith("objects/info/")


def _copy(source: str | Path, target: Path) -> None:
    with draft_in(private_dir(target.parent)) as draft:
        shutil.copy2(source, draft, follow_symlinks=False)
        # Replacing a file makes ext4 flush the new one to the disk, which takes a millisecond.
        target.unlink(missing_ok=True)
        draft.rename(target)


def _is_copy(source: os.DirEntry[str], copy: os.DirEntry[str] | None) -> bool:
    if copy is None:
        return False
    old, new = source.stat(follow_symlinks=False), copy.stat(follow_symlinks=False)
    is_same = (old.st_size, old.st_mtime_ns) == (new.st_size, new.st_mtime_ns)
    # A file that was copied within the tick of its last write may have been written again.
    return is_same and new.st_ctime_ns > old.st_mtime_ns


def update(git_dir: Path, mirror: Path, room: int) -> str:
    """Bring the mirror up to date. Returns why it is incomplete, or an empty string.

    At most `room` bytes of objects are copied where they cannot be linked.
    """
    for needed in ("objects", "refs"):  # Git wants these folders even if they are empty.
        private_dir(mirror / needed)
    mirrored = dict(_entries(mirror))
    unlinked = []
    for name, entry in _entries(git_dir):
        copy = mirrored.pop(name, None)
        with suppress(FileNotFoundError):  # Git may be at work.
            if not _is_object(name):
                if not _is_copy(entry, copy):
                    _copy(entry.path, mirror / name)
            elif copy is None and not _link(entry.path, mirror / name):
                unlinked.append((entry.stat().st_size, name))
    for name, stale in mirrored.items():
        if not _is_object(name):
            os.unlink(stale.path)
    for size, name in sorted(unlinked):
        if (room := room - size) < 0:
            return TOO_LARGE
        with suppress(FileNotFoundError):
            _copy(git_dir / name, mirror / name)
    return ""


def _link(source: str, target: Path) -> bool:
    private_dir(target.parent)
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


def remove_old_objects(git_dir: Path, mirror: Path, oldest: float) -> None:
    """Remove the objects that the repository has not had since the time `oldest`."""
    for name, entry in _entries(mirror):
        if not _is_object(name):
            continue
        info = entry.stat()
        if not os.path.exists(git_dir / name):
            # Removing a file's other link sets its ctime, so ctime says when git dropped it.
            if info.st_ctime < oldest:
                os.unlink(entry.path)
        elif info.st_nlink == 1:
            os.utime(entry.path, (time.time(), info.st_mtime))


def restore(mirror: Path, git_dir: Path, *, only_objects: bool = False) -> None:
    """Put back the files that are missing or empty. No other file is touched."""
    for needed in ("objects", "refs"):
        (git_dir / needed).mkdir(parents=True, exist_ok=True)
    for name, entry in _entries(mirror):
        target = git_dir / name
        is_there = os.path.exists(target) and (target.stat().st_size or not entry.stat().st_size)
        if is_there or (only_objects and not _is_object(name)):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if not (_is_object(name) and _link(entry.path, target)):
            _copy(entry.path, target)
