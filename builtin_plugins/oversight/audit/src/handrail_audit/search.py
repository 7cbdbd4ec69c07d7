"""Finds entries. The bytes of a line are searched first, so that few lines are parsed."""

from __future__ import annotations

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from handrail_audit import chain

Entry = dict[str, Any]
POLL_SECONDS = 0.2
_TEXTS = "time id verdict host event session agent tool kind call command cwd project reason"
_LISTS = "writes deletes reads rules also"


class Condition(NamedTuple):
    needles: Sequence[bytes]
    """A line that meets it holds one of these."""
    holds: Callable[[Entry], bool] = lambda _: True


def _spelled(text: str) -> bytes:
    return json.dumps(text)[1:-1].encode()


def equals(field: str, *values: str) -> Condition:
    """Quotes inside values are escaped, so these bytes can only be the field itself."""
    return Condition([b'"%b":"%b"' % (field.encode(), _spelled(value)) for value in values])


def begins(field: str, value: str) -> Condition:
    return Condition([b'"%b":"%b' % (field.encode(), _spelled(value))])


def mentions(text: str) -> Condition:
    return Condition([_spelled(text)])


def has_rule(glob: str) -> Condition:
    literal = max(re.split(r"[*?]|\[.*\]", f"\0{glob}\0"), key=len)
    needle = b'"'.join(map(_spelled, literal.split("\0")))
    return Condition(
        [needle] if needle.strip(b'"') else [b'"rules":', b'"also":'],
        lambda entry: any(fnmatchcase(rule, glob) for rule in entry["rules"] + entry["also"]),
    )


NO_ECHO = Condition(
    [b'"verdict":'], lambda entry: (entry["event"], entry["verdict"]) != ("after_tool", "pass")
)
"""After a tool, a pass only repeats the call."""
ANY_CHANGE = Condition([b'"writes":', b'"deletes":'])


def changes(path: Path) -> Condition:
    def holds(entry: Entry) -> bool:
        return any(Path(each).is_relative_to(path) for each in entry["writes"] + entry["deletes"])

    return Condition([_spelled(str(path))], holds)


@dataclass(frozen=True)
class Query:
    conditions: Sequence[Condition] = ()
    since: str = ""
    until: str = "~"
    """Times as the log writes them, so that they compare as text."""
    after: str = ""
    """An entry's hash. If it was pruned, all entries come after it."""

    def newest_first(self) -> Iterator[Entry]:
        conditions = None
        for block in self._blocks():
            if conditions is None:  # The rarest in the first block leads the search.
                conditions = sorted(self.conditions, key=lambda c: sum(map(block.count, c.needles)))
            lines = _holding(block, conditions[0].needles) if conditions else block.splitlines()
            yield from self._matching(lines[::-1], conditions[1:])

    def follow(self) -> Iterator[Entry]:
        """Entries from now on, for ever."""
        read = {path: path.stat().st_size for path in chain.day_files()}
        return self._follow(read)

    def _follow(self, read: dict[Path, int]) -> Iterator[Entry]:
        while True:
            for path in chain.day_files()[-2:]:
                with path.open("rb") as file:
                    start = file.seek(read.get(path, 0))
                    lines = [line for line in file if line.endswith(b"\n")]
                read[path] = start + sum(map(len, lines))
                yield from self._matching(lines, self.conditions)
            time.sleep(POLL_SECONDS)

    def _blocks(self) -> Iterator[bytes]:
        for path in reversed(chain.day_files()):
            if path.stem < self.since[:10]:
                return
            for block in chain.blocks_backwards(path):
                at = block.find(b'"hash":"%b"}\n' % _spelled(self.after)) if self.after else -1
                if at >= 0:
                    yield block[block.index(b"\n", at) + 1 :]
                    return
                ends = (_time_of(block), _time_of(block[block.rfind(b"\n", 0, -1) + 1 :]))
                if min(ends) <= self.until and max(ends) >= self.since:
                    yield block

    def _matching(self, lines: list[bytes], conditions: Sequence[Condition]) -> Iterator[Entry]:
        for needles, _ in conditions:
            lines = list(filter(re.compile(b"|".join(map(re.escape, needles))).search, lines))
        for line in lines:
            entry = _parse(line) if self.since <= _time_of(line) <= self.until else None
            if entry and all(condition.holds(entry) for condition in self.conditions):
                yield entry


def _time_of(line: bytes) -> str:
    start = len(b'{"v":1,"time":"')
    return line[start : start + 24].decode("latin-1")


def _holding(block: bytes, needles: Sequence[bytes]) -> list[bytes]:
    lines = {}
    for needle in needles:
        at = block.find(needle)
        while 0 <= at < len(block):
            start, end = block.rfind(b"\n", 0, at) + 1, block.index(b"\n", at)
            lines[start] = block[start:end]
            at = block.find(needle, end + 1)
    return [lines[start] for start in sorted(lines)]


def _parse(line: bytes) -> Entry | None:
    """The entry with all of its fields; on disk, the empty ones are left out."""
    empty: Entry = dict.fromkeys(_TEXTS.split(), "") | {name: [] for name in _LISTS.split()}
    try:
        return {**empty, "truncated": False, **json.loads(line)}
    except (ValueError, TypeError):  # `--verify` reports such lines.
        return None


def last_fired(host: str) -> list[str]:
    since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - 30 * 86_400))
    return [
        entry["time"] for entry in islice(Query([equals("host", host)], since).newest_first(), 1)
    ]


def activity(since: str) -> list[dict[str, Any]]:
    """For each UTC day, how many tool calls got each verdict."""
    days = []
    for path in (path for path in chain.day_files() if path.stem >= since[:10]):
        counts: Counter[str] = Counter(dict.fromkeys(("pass", "warn", "ask", "deny"), 0))
        for block in chain.blocks_backwards(path):
            for verdict in counts:
                needle = b'"verdict":"%b","event":"before_tool"' % verdict.encode()
                counts[verdict] += block.count(needle)
        days.append({"day": path.stem, **counts})
    return days
