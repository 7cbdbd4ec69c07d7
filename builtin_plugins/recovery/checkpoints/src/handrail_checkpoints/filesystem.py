"""Ways to keep a file that cost less than a copy, or that are safer than one."""

from __future__ import annotations

import os
import shutil
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from handrail.state import stamp

SQLITE_HEADER = b"SQLite format 3\0"
JOURNALS = ("-wal", "-journal")
_FICLONE = 0x40049409
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_SNAPSHOT_ATTEMPTS = 4


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A temporary name in `folder`. Whatever still has that name at the end is removed."""
    draft = folder / f".handrail-{os.urandom(6).hex()}.tmp"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)


def reflink(source: str | Path, target: Path) -> bool:
    """Make `target` a copy that shares its blocks with `source`, if the file system can."""
    if sys.platform == "darwin":
        return bool(_libc().clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    if sys.platform != "linux":
        return False
    import fcntl

    target.touch(0o600)
    try:
        with open(source, "rb") as old, open(target, "wb") as new:
            fcntl.ioctl(new.fileno(), _FICLONE, old.fileno())
    except OSError:
        target.unlink()
        return False
    return True


def copy_file(source: str | Path, target: Path) -> None:
    """Copy the bytes to a new file that only the user can read, by a reflink if possible."""
    if not reflink(source, target):
        target.touch(0o600)
        shutil.copyfile(source, target)


def birth_time(path: str | Path) -> float | None:
    """When the file was created, which a move does not change. None if the system cannot tell."""
    if sys.platform != "linux":
        with suppress(OSError):
            info = os.lstat(path)
            return float(getattr(info, "st_birthtime", info.st_ctime))
        return None
    import ctypes

    statx = getattr(_libc(), "statx", None)  # Python's `os` does not offer it.
    answer = ctypes.create_string_buffer(256)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return None
    (known,) = struct.unpack_from("I", answer, 0)
    seconds, nanoseconds = struct.unpack_from("qI", answer, 80)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME else None


def first_bytes(path: str | Path, count: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(count)
    except OSError:
        return b""


def is_sqlite(path: str | Path) -> bool:
    return first_bytes(path, len(SQLITE_HEADER)) == SQLITE_HEADER


def has_journal(path: str | Path) -> bool:
    """Whether part of a SQLite database lies in a file beside it."""
    stamps = (stamp(f"{path}{suffix}") for suffix in JOURNALS)
    return any(found and found[1] for found in stamps) and is_sqlite(path)


def snapshot_database(source: str | Path, target: Path) -> None:
    """Copy a SQLite database that is in use into one consistent file. Raises `OSError`.

    The database and its journal are copied, and SQLite then recovers the copy as it would after a
    crash. No lock is taken on the original, so its owner is never held up. The copy is consistent
    if the database was not written and the journal was not restarted in the meantime.
    """

    def progress() -> object:
        return stamp(source), first_bytes(f"{source}-wal", 32)

    try:
        for _ in range(_SNAPSHOT_ATTEMPTS):
            _remove_journals(target)
            before = progress()
            copy_file(source, target)
            for suffix in JOURNALS:
                with suppress(FileNotFoundError):
                    copy_file(f"{source}{suffix}", Path(f"{target}{suffix}"))
            if progress() == before:
                with closing(sqlite3.connect(target)) as copy:
                    copy.execute("PRAGMA synchronous = OFF")
                    copy.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                return
            target.unlink()
    except sqlite3.Error as error:
        raise OSError(0, str(error)) from error
    finally:
        _remove_journals(target)
    raise OSError(0, "the database kept changing")


def _remove_journals(database: Path) -> None:
    for suffix in (*JOURNALS, "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
