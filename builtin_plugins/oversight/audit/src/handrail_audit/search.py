"""Finds the entries that match a query, from the newest backwards."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from pathlib import Path

from handrail import EventKind, Verdict
from handrail_audit import chain, index
from handrail_audit.filters import Filter, as_stored, filters_for
from handrail_kit.records.audit_log import LogEntry, LogQuery, log_time

POLL_SECONDS = 0.2
_FIELDS = frozenset(field.name for field in fields(LogEntry))
_LIST_FIELDS = frozenset(("writes", "deletes", "reads", "rules", "also"))
_TIME_START = len(b'{"v":1,"time":"')
_TIME_END = _TIME_START + len("2027-01-01T00:00:00.000Z")


class Search:
    def __init__(self, query: LogQuery, *more_filters: Filter) -> None:
        self._query = query
        self._filters = [*filters_for(query), *more_filters]
        self._since = log_time(query.since) if query.since else ""
        self._until = log_time(query.until) if query.until else "9999"

    def newest_first(self) -> Iterator[LogEntry]:
        ordered = None
        for block in self._blocks():
            if ordered is None:
                ordered = _rarest_first(self._filters, block)
            lines = _lines_containing(block, ordered[0]) if ordered else block.splitlines()
            yield from self._matching(lines[::-1], ordered[1:])

    def follow(self) -> Iterator[LogEntry]:
        """The matching entries that are added after this call. The iterator never ends."""
        return self._poll({path: path.stat().st_size for path in chain.day_files()})

    def _poll(self, offsets: dict[Path, int]) -> Iterator[LogEntry]:
        while True:
            for path in chain.day_files()[-2:]:
                with path.open("rb") as file:
                    start = file.seek(offsets.get(path, 0))
                    lines = [line for line in file if line.endswith(b"\n")]
                offsets[path] = start + sum(map(len, lines))
                yield from self._matching(lines, self._filters)
            time.sleep(POLL_SECONDS)

    def _blocks(self) -> Iterator[bytes]:
        """Blocks of whole lines in the query's range, newest first."""
        skipping = bool(self._query.before_hash)
        for path in reversed(chain.day_files()):
            if path.stem < self._since[:10]:
                return
            for block in self._blocks_of(path):
                start, end = 0, len(block)
                if oldest := _line_with_hash(block, self._query.after_hash):
                    start = oldest.stop
                if skipping and (newest := _line_with_hash(block, self._query.before_hash)):
                    end, skipping = newest.start, False
                if not skipping and self._overlaps_period(block):
                    yield block[start:end]
                if oldest:
                    return

    def _blocks_of(self, path: Path) -> Iterator[bytes]:
        """A day's blocks, newest first, without those that the index rules out."""
        indexed = [each.needles for each in self._filters if each.is_indexed]
        # The entry from which a page starts may lie in any block.
        is_paged = self._query.before_hash or self._query.after_hash
        stretches = index.stretches(path) if indexed and not is_paged else []
        yield from chain.blocks_backwards(path, stretches[-1].end if stretches else 0)
        for stretch in reversed(stretches):
            if all(any(needle in stretch.fields for needle in needles) for needles in indexed):
                yield from chain.blocks_backwards(path, stretch.start, stretch.end)

    def _overlaps_period(self, block: bytes) -> bool:
        last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
        ends = (_time_of(block), _time_of(last_line))
        return min(ends) <= self._until and max(ends) >= self._since

    def _matching(self, lines: list[bytes], unapplied: Sequence[Filter]) -> Iterator[LogEntry]:
        for each in unapplied:
            flags = re.IGNORECASE if each.ignore_case else re.NOFLAG
            pattern = re.compile(b"|".join(map(re.escape, each.needles)), flags)
            lines = list(filter(pattern.search, lines))
        for line in lines:
            if self._since <= _time_of(line) <= self._until:
                entry = _parse(line)
                if entry and all(each.accepts(entry) for each in self._filters):
                    yield entry


def _rarest_first(filters: Sequence[Filter], sample: bytes) -> list[Filter]:
    """The filter that matches the fewest lines should run first, to leave little for the rest."""
    return sorted(filters, key=lambda each: (sum(map(sample.count, each.needles)), each.is_indexed))


def _time_of(line: bytes) -> str:
    return line[_TIME_START:_TIME_END].decode("latin-1")


def _line_with_hash(block: bytes, entry_hash: str) -> range | None:
    ending = b'"hash":"%b"}\n' % as_stored(entry_hash)
    position = block.find(ending) if entry_hash else -1
    if position < 0:
        return None
    return range(block.rfind(b"\n", 0, position) + 1, position + len(ending))


def _lines_containing(block: bytes, wanted: Filter) -> list[bytes]:
    searched = block.lower() if wanted.ignore_case else block
    lines = {}
    for given in wanted.needles:
        needle = given.lower() if wanted.ignore_case else given
        position = searched.find(needle)
        while 0 <= position < len(block):
            start, end = block.rfind(b"\n", 0, position) + 1, block.index(b"\n", position)
            lines[start] = block[start:end]
            position = searched.find(needle, end + 1)
    return [lines[start] for start in sorted(lines)]


def _parse(line: bytes) -> LogEntry | None:
    """None for a damaged line, which `handrail log --verify` reports."""
    try:
        stored = json.loads(line.decode())
        for name in stored.keys() - _FIELDS:
            del stored[name]
        for name in _LIST_FIELDS.intersection(stored):
            stored[name] = tuple(stored[name])
        stored["time"] = datetime.fromisoformat(stored["time"])
        stored["verdict"] = Verdict(stored["verdict"])
        stored["event"] = EventKind(stored["event"])
        return LogEntry(**stored)
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
