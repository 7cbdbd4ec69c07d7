"""Tells an edit of a file from a replacement of most of it."""

from __future__ import annotations

import sqlite3
from collections import Counter
from contextlib import closing

from handrail import lazy_pattern
from handrail_checkpoints.contents import sample
from handrail_checkpoints.filesystem import SQLITE_HEADER, draft_in, first_bytes
from handrail_checkpoints.model import Version
from handrail_checkpoints.project import Project

COMPARED_BYTES = 1 << 20
_BLOCK_BYTES = 512
_WORD = lazy_pattern(rb"[\w\x80-\xff]+")


def _pieces(data: bytes, *, is_binary: bool) -> Counter[bytes]:
    """Words and not lines, so that reformatting a file does not count as replacing it."""
    if is_binary:
        return Counter(data[at : at + _BLOCK_BYTES] for at in range(0, len(data), _BLOCK_BYTES))
    return Counter(_WORD.findall(data))


def _share_left(old: Counter[bytes], new: Counter[bytes]) -> float:
    total = sum(len(piece) * count for piece, count in old.items())
    left = sum(len(piece) * count for piece, count in (old & new).items())
    return left / total if total else 1


def is_mostly_replaced(project: Project, old: Version, new: Version) -> bool:
    if old.is_link or new.is_link:
        return old.is_link != new.is_link
    before = project.read(old, COMPARED_BYTES)
    after = first_bytes(project.path(new.name), COMPARED_BYTES)
    if before is None:
        return new.size < old.size / 2
    if before.startswith(SQLITE_HEADER) and after.startswith(SQLITE_HEADER):
        return _has_lost_rows(project, old, new)
    if old.size > COMPARED_BYTES and new.size < old.size / 2:
        return True
    before, is_binary = before[:COMPARED_BYTES], b"\0" in before[:8000]
    return _share_left(*(_pieces(d, is_binary=is_binary) for d in (before, after))) < 0.5


def has_lost_edits(project: Project, old: Version, new: Version, base: bytes) -> bool:
    """Whether what `old` added to the committed content `base` is missing from `new`."""
    before = project.read(old, COMPARED_BYTES) or b""
    after = first_bytes(project.path(new.name), COMPARED_BYTES)
    committed = _pieces(base[:COMPARED_BYTES], is_binary=False)
    added, left = (_pieces(data, is_binary=False) - committed for data in (before, after))
    return _share_left(added, left) < 0.2


def was_appended_to(project: Project, old: Version, new: Version) -> bool:
    """For a file that was too large to copy: whether its old bytes still seem to be there."""
    has_grown = bool(old.sample) and new.size > old.size
    return has_grown and sample(project.path(new.name), old.size) == old.sample


def _has_lost_rows(project: Project, old: Version, new: Version) -> bool:
    """Whether a database lost half of its rows, or a whole table that had some."""
    before, after = _row_counts(project, old), _row_counts(project, new)
    if before is None or after is None:
        return new.size < old.size / 2
    renamed = {count for table, count in after.items() if table not in before}
    has_lost_table = any(
        count and not after.get(table) and count not in renamed for table, count in before.items()
    )
    return has_lost_table or sum(after.values()) < sum(before.values()) / 2


def _row_counts(project: Project, version: Version) -> dict[str, int] | None:
    with draft_in(project.store) as draft:
        path = project.contents.file(version.content)
        if path is None:
            draft.touch(0o600)
            draft.write_bytes(project.read(version) or b"not kept")
        elif version.size > 64 * COMPARED_BYTES:
            return None
        try:
            address = f"{(path or draft).as_uri()}?immutable=1"
            with closing(sqlite3.connect(address, uri=True)) as database:
                listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
                tables = [name for (name,) in database.execute(listing)]
                return {table: _count(database, table) for table in tables}
        except sqlite3.Error:
            return None


def _count(database: sqlite3.Connection, table: str) -> int:
    quoted = table.replace('"', '""')
    return int(database.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()[0])
