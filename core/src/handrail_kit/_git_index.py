"""Looks one name up in git's index. Git itself would first parse and check every entry.

The index is searched for the name's bytes. Whatever is unusual gives no answer, and the caller then
asks git: a conflict, a flag such as `skip-worktree`, a very long name, or another format.
"""

from __future__ import annotations

import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_WHOLE_NAMES = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")
"""Version 4 stores only the end of each name."""
_HEADER_BYTES = 12
_MODE_AND_SIZE = struct.Struct(">24xI8xI")
"""An entry has these 40 bytes from `lstat`, the blob's id, two bytes of flags, and the name."""
_FILE_MODES = (0o100644, 0o100755)


class StagedFile(NamedTuple):
    blob: str
    size: int
    """The size that the file had on disk when git last found it unchanged, or else 0."""


@contextmanager
def _mapped(git_dir: Path) -> Iterator[mmap.mmap | None]:
    path = git_dir / "index"
    if not (path.is_file() and path.stat().st_size):
        yield None
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as index:
        yield index if index[:8] in _WHOLE_NAMES else None


def staged_file(git_dir: Path, name: str, id_bytes: int) -> StagedFile | None:
    """The entry of a regular file, if it is a plain one. Raises `OSError`."""
    encoded = os.fsencode(name)
    with _mapped(git_dir) as index:
        if index is None or len(encoded) > 255:
            return None
        # Plain flags hold only the name's length. Their zero byte cannot be part of a longer name.
        flags = index.find(b"\0%c%b\0" % (len(encoded), encoded))
        start = flags - id_bytes - _MODE_AND_SIZE.size
        if start < _HEADER_BYTES or (start - _HEADER_BYTES) % 8:
            return None
        mode, size = _MODE_AND_SIZE.unpack_from(index, start)
        blob = index[flags - id_bytes : flags].hex()
    return StagedFile(blob, size) if mode in _FILE_MODES else None


def is_unknown(git_dir: Path, name: str) -> bool:
    """Whether the index certainly has nothing at or below a name. Raises `OSError`."""
    if any(entry.startswith("sharedindex.") for entry in os.listdir(git_dir)):
        return False  # A split index keeps most entries in that file.
    with _mapped(git_dir) as index:
        return index is not None and index.find(os.fsencode(name)) < 0
