"""The log on disk: a JSON line for each entry, a file for each UTC day, and a head.

Each line ends in a hash of itself and the hash before it. The head repeats the last number and
hash outside the log, so that a cut tail shows.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from filelock import lock_descriptor

from handrail import HandrailError, lazy_pattern
from handrail.state import private_dir, state_dir

VERSION = 1
HEAD_BYTES = 256
BLOCK_BYTES = 1 << 20
_SEAL = lazy_pattern(rb',"seq":(\d{1,18}),"hash":"([0-9a-f]{32})"\}')
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Link(NamedTuple):
    """An entry's place in the chain."""

    seq: int = 0
    hash: str = ""

    def follow(self, body: bytes) -> Link:
        """The link of the next entry. `body` is its line up to the seal."""
        seq = self.seq + 1
        return Link(
            seq, hashlib.sha256(b"%b%d%b" % (self.hash.encode(), seq, body)).hexdigest()[:32]
        )


class Head(NamedTuple):
    last: Link = Link()
    pruned: Link = Link()
    """The last entry that was removed for its age."""
    day: str = ""
    size: int = 0
    """Of that day's file, once the last entry was written."""

    @classmethod
    def parse(cls, stored: bytes) -> Head:
        """A lost head starts a new chain, which `verify` then shows as a break."""
        try:
            version, last, pruned, day, size = json.loads(stored.decode())
            links = (Link(int(seq), str(hashed)) for seq, hashed in (last, pruned))
            head = cls(next(links), next(links), str(date.fromisoformat(day)), int(size))
        except (ValueError, TypeError):
            return cls()
        if version != VERSION:
            raise HandrailError(
                "state_unreadable", "A newer Handrail wrote the audit log.", "Upgrade Handrail."
            )
        return head

    def stored(self) -> bytes:
        return _encode([VERSION, *self]).encode().ljust(HEAD_BYTES)


def folder() -> Path:
    return state_dir() / "audit"


def day_files() -> list[Path]:
    """Oldest first."""
    return sorted(folder().glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].jsonl"))


def read_head() -> Head:
    path = folder() / "head"
    return Head.parse(path.read_bytes() if path.exists() else b"")


def seal(body: bytes, link: Link) -> bytes:
    return b'%b,"seq":%d,"hash":"%b"}\n' % (body, link.seq, link.hash.encode())


def unseal(line: bytes) -> tuple[bytes, Link] | None:
    """A line's body and the link that it claims; None if it is no entry."""
    start = line.rfind(b',"seq":')
    seal = _SEAL.fullmatch(line, max(start, 0))
    return (line[:start], Link(int(seal[1]), seal[2].decode())) if seal else None


def blocks_backwards(path: Path) -> Iterator[bytes]:
    """A file in blocks of whole lines, the last block first. A torn last line is left out."""
    try:
        file = path.open("rb")
    except FileNotFoundError:  # Pruned since it was listed.
        return
    with file:
        end, size = file.seek(0, os.SEEK_END), BLOCK_BYTES
        while end:
            start = file.seek(max(end - size, 0))
            start += len(file.readline()) if start else 0
            if start >= end:
                size *= 2
                continue
            block = file.read(end - start)
            yield block[: block.rfind(b"\n") + 1]
            end = start


def _open(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)


def append(entry: dict[str, Any], retention_days: Callable[[], int | None]) -> None:
    """Add an entry. The line goes first and the head second, so a kill loses neither."""
    place = private_dir(folder())
    with open(f"{place}/head", "r+b", 0, opener=_open) as head_file:
        lock_descriptor(head_file.fileno(), poll_interval=0.001)  # Closing the file releases it.

        def save(head: Head) -> None:
            head_file.seek(0)
            head_file.write(head.stored())

        head = Head.parse(head_file.read(HEAD_BYTES))
        seconds, nanoseconds = divmod(time.time_ns(), 1_000_000_000)
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
        if now[:10] > head.day:  # Not `!=`: files stay in chain order if the clock is set back.
            head = _begin_day(head, now[:10], retention_days(), save)
        with open(f"{place}/{head.day}.jsonl", "ab", opener=_open) as file:
            last = head.last if file.tell() == head.size else _recover(head)
            stamp = f"{now}.{nanoseconds // 1_000_000:03}Z"
            body = _encode({"v": VERSION, "time": stamp, **entry})[:-1].encode()
            link = last.follow(body)
            file.write(seal(body, link))
            file.flush()
            save(Head(link, head.pruned, head.day, file.tell()))


def _recover(head: Head) -> Link:
    """After a kill: drop a torn line, and adopt entries that the head did not get to name.

    After tampering the head's link stands, so the break remains in the chain.
    """
    last = head.last
    with open(folder() / f"{head.day}.jsonl", "r+b", opener=_open) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(head.size if head.size <= size else 0)
        for line in file:
            if not line.endswith(b"\n"):
                file.truncate(size - len(line))
            elif (sealed := unseal(line[:-1])) and sealed[1] == last.follow(sealed[0]):
                last = sealed[1]
    return last


def _begin_day(
    head: Head, day: str, retention_days: int | None, save: Callable[[Head], None]
) -> Head:
    """Start a day's file and prune. The head is saved first, in case of a kill in between."""
    oldest_kept = retention_days and str(date.fromisoformat(day) - timedelta(retention_days))
    last = _recover(head) if head.day else head.last
    aged = [path for path in day_files() if oldest_kept and path.stem < oldest_kept]
    ends = (unseal(line) for path in reversed(aged) for line in _last_lines(path))
    pruned = next((sealed[1] for sealed in ends if sealed), head.pruned)
    today = folder() / f"{day}.jsonl"
    head = Head(last, pruned, day, today.stat().st_size if today.exists() else 0)
    save(head)
    for path in aged:
        path.unlink()
    return head


def _last_lines(path: Path) -> list[bytes]:
    return next(blocks_backwards(path), b"").splitlines()[-1:]
