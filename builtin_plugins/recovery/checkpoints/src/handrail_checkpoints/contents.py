"""Keeps the bytes of versions.

A copy is stored once, under the id that git would give it. A file that is not copied is stored as a
reflink or a hard link, under a key made of its inode, size and time. A hard link survives a delete
but not a write, and the size and time in the key show whether the link still holds the old bytes.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail import cached_property
from handrail.state import digest, private_dir
from handrail_checkpoints import filesystem
from handrail_checkpoints.model import Stamp
from handrail_checkpoints.record import Record

SMALL_BYTES = 256 << 10
"""Contents up to this size are compressed into the record. Larger ones are files beside it."""
SPARE_DISK_BYTES = 100 << 20
"""A large copy is not made if it would leave less than this free."""
_SAMPLE_BYTES = 4096


def link_key(stamp: Stamp) -> str:
    return f"file_{stamp.inode}_{stamp.size}_{stamp.mtime}"


def is_link_key(key: str) -> bool:
    return key.startswith("file_")


def sample(path: str | Path, size: int) -> str:
    """A hash of both ends of the first `size` bytes. Appending to a file does not change it."""
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(min(size, _SAMPLE_BYTES))
        file.seek(max(0, size - _SAMPLE_BYTES))
        return digest(start + file.read(min(size, _SAMPLE_BYTES)))
    return ""


class Contents:
    def __init__(self, record: Record, store: Path) -> None:
        self.record, self.folder = record, store / "files"
        self.algorithm = "sha1"
        """The repository's hash, so that a key can be compared with a commit's blob."""
        self.added_bytes = 0
        self.added_files: list[str | Path] = []
        """Removed again if the transaction fails."""
        self._can_reflink = True

    @cached_property
    def _writable_folder(self) -> Path:
        return private_dir(self.folder)

    @cached_property
    def _stored_bytes(self) -> int:
        return int(self.record.fact("bytes", 0))

    @property
    def size(self) -> int:
        """The space that copies take. Links are not counted, since they share the file's blocks."""
        return self._stored_bytes + self.added_bytes

    def _hasher(self, size: int) -> Any:
        return hashlib.new(self.algorithm, b"blob %d\0" % size, usedforsecurity=False)

    def key_of(self, data: bytes) -> str:
        hasher = self._hasher(len(data))
        hasher.update(data)
        return str(hasher.hexdigest())

    def has(self, key: str) -> bool:
        """Whether the bytes are stored, and intact as far as their size and time show."""
        rows = self.record.execute("SELECT size, data IS NULL FROM contents WHERE key = ?", key)
        for size, is_file in rows.fetchall():
            if not is_file:
                return True
            with suppress(OSError):
                found = Stamp.of(os.lstat(self.folder / key))
                if is_link_key(key):
                    return key.endswith(f"_{found.size}_{found.mtime}")
                return bool(found.size == size)
        return False

    def _note(self, key: str, size: int, data: bytes | None = None) -> None:
        self.record.execute("INSERT OR REPLACE INTO contents VALUES (?, ?, ?)", key, size, data)
        self.added_bytes += size

    def put(self, data: bytes, key: str = "") -> str:
        key = key or self.key_of(data)
        if self.has(key):
            return key
        if len(data) <= SMALL_BYTES:
            packed = zlib.compress(data, 1)
            self._note(key, len(packed), packed)
            return key
        with filesystem.draft_in(self._writable_folder) as draft:
            draft.touch(0o600)
            draft.write_bytes(data)
            self._adopt(draft, key, len(data))
        return key

    def _adopt(self, draft: Path, key: str, size: int) -> None:
        self.added_files.append(draft.replace(self.folder / key))
        self._note(key, size)

    def _copy_into(self, draft: Path, path: str, size: int) -> None:
        if size > SMALL_BYTES and shutil.disk_usage(self.folder).free < size + SPARE_DISK_BYTES:
            raise OSError(0, "the disk is nearly full")
        if filesystem.has_journal(path):
            filesystem.snapshot_database(path, draft)
        else:
            filesystem.copy_file(path, draft)

    def copy(self, path: str, size: int) -> str:
        """Store a copy of a regular file, and return its key. Raises `OSError`."""
        if size <= SMALL_BYTES:
            with open(path, "rb") as file:
                data = file.read()
            if not (data.startswith(filesystem.SQLITE_HEADER) and filesystem.has_journal(path)):
                return self.put(data)
        with filesystem.draft_in(self._writable_folder) as draft:
            self._copy_into(draft, path, size)
            size = draft.stat().st_size
            with open(draft, "rb") as file:
                key: str = hashlib.file_digest(file, lambda: self._hasher(size)).hexdigest()
            if not self.has(key):
                self._adopt(draft, key, size)
        return key

    def link(self, path: str, stamp: Stamp) -> None:
        """Keep a file under its `link_key`, by a reflink or else a hard link. Raises `OSError`."""
        key = link_key(stamp)
        target = f"{self._writable_folder}/{key}"
        try:
            self._can_reflink = self._can_reflink and self._clone(path, target, stamp)
            if not self._can_reflink:
                os.link(path, target)
            self.added_files.append(target)
        except FileExistsError:
            pass  # The same file is known under another name, or a killed process linked it.
        self.record.execute("INSERT OR IGNORE INTO contents VALUES (?, 0, NULL)", key)

    def _clone(self, path: str, target: str, stamp: Stamp) -> bool:
        with filesystem.draft_in(self.folder) as draft:
            if not filesystem.reflink(path, draft):
                return False
            os.utime(draft, ns=(stamp.mtime, stamp.mtime))
            draft.replace(target)
        return True

    def is_hard_link(self, key: str, stamp: Stamp) -> bool:
        """Whether a write to the file with this stamp would also change what is stored."""
        with suppress(OSError):
            return is_link_key(key) and Stamp.of(os.lstat(self.folder / key)).inode == stamp.inode
        return False

    def file(self, key: str) -> Path | None:
        """The file that holds a large content."""
        path = self.folder / key
        return path if self.has(key) and path.exists() else None

    def read(self, key: str, most: int = -1) -> bytes | None:
        """The stored bytes, or None if they are not stored. `most` limits what a file gives."""
        packed = self.record.value("SELECT data FROM contents WHERE key = ?", key)
        if packed is not None:
            return zlib.decompress(packed)
        if path := self.file(key):
            with open(path, "rb") as file:
                return file.read(most)
        return None

    def remove(self, key: str) -> Path:
        """Forget a content. The caller deletes the returned file once the record is committed."""
        self.added_bytes -= self.record.value("SELECT size FROM contents WHERE key = ?", key) or 0
        self.record.execute("DELETE FROM contents WHERE key = ?", key)
        return self.folder / key
