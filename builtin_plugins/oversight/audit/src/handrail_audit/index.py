"""Notes which hosts, sessions and projects each stretch of a day's file has, so searches can skip.

The index is only a cache. It lies beside the day's file and has a line for each stretch: the offset
of its end, its last bytes, and the fields as the log spells them. A filter's needles therefore fit
both files. The lines after the last stretch are always searched.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from handrail import lazy_pattern
from handrail.state import write_atomic

FIELDS = ("host", "session", "project")
STRETCH_BYTES = 256 << 10
_HEADING = b"handrail audit index 1"
_ENDING_BYTES = 36
"""A line's last bytes hold its hash, which depends on all lines before it."""
_LINE = lazy_pattern(rb"(\d{1,18}) ([0-9a-f]{72}) (.*)")
_PATTERNS = [lazy_pattern(rb'"%b":"[^"\\\n]*(?:\\.[^"\\\n]*)*"?' % f.encode()) for f in FIELDS]


class Stretch(NamedTuple):
    start: int
    end: int
    ending: bytes
    fields: bytes


def path_of(day_file: Path) -> Path:
    return day_file.with_suffix(".index")


def stretches(day_file: Path, most_new: int | None = None) -> list[Stretch]:
    """Bring a day's index up to date, and return its stretches, oldest first."""
    try:
        with day_file.open("rb") as log:
            known = _stored(day_file, log)
            new = list(islice(_read_from(log, known[-1].end if known else 0), most_new))
    except FileNotFoundError:  # Pruned since it was listed.
        return []
    if new:
        lines = (b"%d %b %b" % (s.end, s.ending.hex().encode(), s.fields) for s in known + new)
        with suppress(OSError):
            write_atomic(path_of(day_file), b"\n".join([_HEADING, *lines, b""]), 0o600)
    return known + new


def discard_if_wrong(day_file: Path) -> None:
    """The hash chain does not cover the index, and a wrong index would hide entries."""
    with suppress(OSError), day_file.open("rb") as log:
        stored = _stored(day_file, log)
        if any(_stretch(log, each.start, each.end - each.start) != each for each in stored):
            path_of(day_file).unlink()


def _stored(day_file: Path, log: BinaryIO) -> list[Stretch]:
    """Nothing if the index is missing or damaged, or if lines of the log have moved since."""
    try:
        heading, *lines = path_of(day_file).read_bytes().split(b"\n")
    except OSError:
        return []
    found, start = [], 0
    for line in lines[:-1] if heading == _HEADING else ():
        parts = _LINE.fullmatch(line)
        if not parts or int(parts[1]) < start + _ENDING_BYTES:
            return []
        found.append(Stretch(start, int(parts[1]), bytes.fromhex(parts[2].decode()), parts[3]))
        start = found[-1].end
    if not found or start > log.seek(0, os.SEEK_END):
        return []
    log.seek(start - _ENDING_BYTES)
    return found if log.read(_ENDING_BYTES) == found[-1].ending else []


def _read_from(log: BinaryIO, start: int) -> Iterator[Stretch]:
    """Each stretch ends with the line that passes the next multiple of `STRETCH_BYTES`."""
    size = log.seek(0, os.SEEK_END)
    while (boundary := ((start + _ENDING_BYTES) // STRETCH_BYTES + 1) * STRETCH_BYTES) <= size:
        log.seek(boundary - 1)
        stretch = _stretch(log, start, boundary - 1 + len(log.readline()) - start)
        if not stretch.ending.endswith(b"\n"):  # That line is being written.
            return
        yield stretch
        start = stretch.end


def _stretch(log: BinaryIO, start: int, size: int) -> Stretch:
    log.seek(start)
    lines = log.read(size)
    fields = {field for pattern in _PATTERNS for field in pattern.findall(lines)}
    return Stretch(start, start + size, lines[-_ENDING_BYTES:], b",".join(sorted(fields)))
