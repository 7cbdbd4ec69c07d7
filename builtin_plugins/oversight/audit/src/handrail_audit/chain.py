"""The log on disk: one JSON line for each entry, one file for each UTC day, and a head file.

Each line ends with a *seal*: its sequence number, and a hash of its content and of the previous
line's hash. The head file repeats the last seal, so that removing the newest lines is detected.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from handrail import HandrailError, lazy_pattern
from handrail.state import private_dir, state_dir
from handrail_audit import index

VERSION = 1
HEAD_BYTES = 256
LOCK_SECONDS = 1.5
PROBE_BYTES = 16_384
BLOCK_BYTES = 1 << 20
MOST_INDEXED = 4
"""How many stretches a hook indexes at once. A search indexes the rest."""
_SEAL = lazy_pattern(rb',"seq":(\d{1,18}),"hash":"([0-9a-f]{32})"\}')
_HEAD = lazy_pattern(r'\[(\d+),\[(\d+),"(\w*)"\],\[(\d+),"(\w*)"\],"(\d{4}-\d\d-\d\d)",(\d+)\] *')
_CREATE = os.O_CREAT | getattr(os, "O_BINARY", 0)
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Link(NamedTuple):
    """An entry's place in the chain."""

    seq: int = 0
    hash: str = ""

    def follow(self, body: bytes) -> Link:
        """Return the link of the next entry, whose line up to the seal is `body`."""
        seq = self.seq + 1
        return Link(
            seq, hashlib.sha256(b"%b%d%b" % (self.hash.encode(), seq, body)).hexdigest()[:32]
        )


class Head(NamedTuple):
    """The content of the head file."""

    last: Link = Link()
    pruned: Link = Link()
    """The last entry that was removed for its age."""
    day: str = ""
    size: int = 0
    """The size of that day's file after the last entry was written."""

    @classmethod
    def parse(cls, stored: bytes) -> Head:
        """A missing or damaged head starts a new chain, which `verify` reports as a break."""
        if not (found := _HEAD.fullmatch(stored.decode("latin-1"))):
            return cls()
        version, last, last_hash, pruned, pruned_hash, day, size = found.groups()
        if int(version) != VERSION:
            raise HandrailError(
                "state_unreadable", "A newer Handrail wrote the audit log.", "Upgrade Handrail."
            )
        return cls(Link(int(last), last_hash), Link(int(pruned), pruned_hash), day, int(size))

    def stored(self) -> bytes:
        (last, last_hash), (pruned, pruned_hash), day, size = self
        text = f'[{VERSION},[{last},"{last_hash}"],[{pruned},"{pruned_hash}"],"{day}",{size}]'
        return text.encode().ljust(HEAD_BYTES)


def folder() -> Path:
    return state_dir() / "audit"


def day_files() -> list[Path]:
    """The log's files, oldest first."""
    return sorted(folder().glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].jsonl"))


def read_head() -> Head:
    path = folder() / "head"
    return Head.parse(path.read_bytes() if path.exists() else b"")


def seal(body: bytes, link: Link) -> bytes:
    return b'%b,"seq":%d,"hash":"%b"}\n' % (body, link.seq, link.hash.encode())


def unseal(line: bytes) -> tuple[bytes, Link] | None:
    """Split a line into its body and its link. Return None if the line has no seal."""
    start = line.rfind(b',"seq":')
    seal = _SEAL.fullmatch(line, max(start, 0))
    return (line[:start], Link(int(seal[1]), seal[2].decode())) if seal else None


def blocks_backwards(path: Path, first: int = 0, last: int | None = None) -> Iterator[bytes]:
    """Read a file in blocks of whole lines, last block first, without an unfinished last line.

    The offsets `first` and `last` limit this to the lines between them.
    """
    try:
        file = path.open("rb")
    except FileNotFoundError:  # Pruned since it was listed.
        return
    with file:
        end, size = file.seek(0, os.SEEK_END) if last is None else last, BLOCK_BYTES
        while end > first:
            start = file.seek(max(end - size, first))
            if start > first:  # Move on to the start of the next line.
                start += len(file.readline())
            if start >= end:
                size *= 2
                continue
            block = file.read(end - start)
            yield block[: block.rfind(b"\n") + 1]
            end = start


def _open(name: str, flags: int) -> int:
    """Return a plain descriptor, because a file object would double the cost of each entry."""
    path = f"{state_dir()}/audit/{name}"
    try:
        return os.open(path, flags | _CREATE, 0o600)
    except FileNotFoundError:
        private_dir(folder())
        return os.open(path, flags | _CREATE, 0o600)


def _save(head: Head, head_file: int) -> None:
    os.lseek(head_file, 0, os.SEEK_SET)
    os.write(head_file, head.stored())


def _lock(head_file: int) -> None:
    """Lock the head. Closing the file releases the lock."""
    from filelock import lock_descriptor  # Slow to import, and readers need no lock.

    deadline = time.monotonic() + LOCK_SECONDS
    while not lock_descriptor(head_file, blocking=False):
        if time.monotonic() > deadline:
            raise OSError(errno.ETIMEDOUT, "Another process does not release its lock")
        time.sleep(0.001)


def probe() -> None:
    """Take every step of `append` without adding an entry, and raise what it would raise."""
    from tempfile import TemporaryFile

    head_file = _open("head", os.O_RDWR)
    try:
        _lock(head_file)
        head = Head.parse(os.read(head_file, HEAD_BYTES))
        if head.day >= time.strftime("%Y-%m-%d", time.gmtime()):
            os.close(_open(f"{head.day}.jsonl", os.O_WRONLY | os.O_APPEND))
    finally:
        os.close(head_file)
    with TemporaryFile(dir=folder()) as scratch:
        scratch.write(bytes(PROBE_BYTES))


def cannot_write(error: OSError) -> HandrailError:
    return HandrailError(
        "log_unwritable",
        f"The audit log in {folder()} cannot be written ({error.strerror or error}), "
        "so decisions are not recorded.",
        "Free some disk space, or make that folder writable and lockable for this user.",
    )


def append(entry: dict[str, Any], retention_days: Callable[[], int | None]) -> None:
    """Add an entry. The line is written before the head, so a killed writer can be recovered."""
    head_file = _open("head", os.O_RDWR)
    try:
        _lock(head_file)
        head = Head.parse(os.read(head_file, HEAD_BYTES))
        seconds, nanoseconds = divmod(time.time_ns(), 1_000_000_000)
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
        if now[:10] > head.day:  # Not `!=`: files stay in chain order if the clock is set back.
            head = _begin_day(head, now[:10], retention_days(), head_file)
        stamped = {"v": VERSION, "time": f"{now}.{nanoseconds // 1_000_000:03}Z", **entry}
        added = _add_line(head, _encode(stamped)[:-1].encode())
        _save(added, head_file)
    finally:
        os.close(head_file)
    if added.size // index.STRETCH_BYTES > head.size // index.STRETCH_BYTES:
        with suppress(OSError):
            index.stretches(folder() / f"{head.day}.jsonl", MOST_INDEXED)


def _add_line(head: Head, body: bytes) -> Head:
    file = _open(f"{head.day}.jsonl", os.O_WRONLY | os.O_APPEND)
    try:
        last = head.last if os.lseek(file, 0, os.SEEK_END) == head.size else _recover(head)
        link = last.follow(body)
        if os.write(file, line := seal(body, link)) < len(line):
            raise OSError(errno.ENOSPC, "The entry did not fit on the disk")
        return Head(link, head.pruned, head.day, os.lseek(file, 0, os.SEEK_CUR))
    finally:
        os.close(file)


def _recover(head: Head) -> Link:
    """Return the last link after a writer was killed, and remove its unfinished line.

    Only entries that continue the head's link are adopted, so tampering stays visible as a break.
    """
    last = head.last
    with open(f"{head.day}.jsonl", "r+b", opener=_open) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(head.size if head.size <= size else 0)
        for line in file:
            if not line.endswith(b"\n"):
                file.truncate(size - len(line))
            elif (sealed := unseal(line[:-1])) and sealed[1] == last.follow(sealed[0]):
                last = sealed[1]
    return last


def _begin_day(head: Head, day: str, retention_days: int | None, head_file: int) -> Head:
    """Start a new day and delete old files. The head is saved first, in case of a kill between."""
    last = _recover(head) if head.day else head.last
    aged = []
    if retention_days:
        oldest_kept = str(date.fromisoformat(day) - timedelta(retention_days))
        aged = [path for path in day_files() if path.stem < oldest_kept]
    ends = (unseal(line) for path in reversed(aged) for line in _last_lines(path))
    pruned = next((sealed[1] for sealed in ends if sealed), head.pruned)
    today = folder() / f"{day}.jsonl"
    head = Head(last, pruned, day, today.stat().st_size if today.exists() else 0)
    _save(head, head_file)
    for path in aged:
        index.path_of(path).unlink(missing_ok=True)
        path.unlink()
    return head


def _last_lines(path: Path) -> list[bytes]:
    return next(blocks_backwards(path), b"").splitlines()[-1:]
