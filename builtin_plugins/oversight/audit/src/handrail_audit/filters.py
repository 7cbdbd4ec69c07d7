"""Turns a query into filters, which search a line's bytes first so that few lines are parsed."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from handrail import EventKind, Verdict
from handrail_audit import index
from handrail_kit.records.audit_log import LogEntry, LogQuery


class Filter(NamedTuple):
    needles: Sequence[bytes]
    """A matching line contains at least one of these byte strings."""
    accepts: Callable[[LogEntry], bool] = lambda _: True
    """The exact test, for filters whose needles can also occur in lines that do not match."""
    ignore_case: bool = False
    is_indexed: bool = False
    """Whether the needles can also be looked for in the index."""


def filters_for(query: LogQuery) -> list[Filter]:
    exact_fields = {"id": query.id, "host": query.host, "agent": query.agent, "tool": query.tool}
    filters = [field_equals(field, value) for field, value in exact_fields.items() if value]
    choices = {"verdict": query.verdicts, "event": query.events, "project": query.projects}
    filters += [field_equals(field, *map(str, each)) for field, each in choices.items() if each]
    if query.session:
        filters.append(Filter([b'"session":"%b' % as_stored(query.session)], is_indexed=True))
    if query.rule:
        filters.append(_has_rule(query.rule))
    if query.changed_path:
        filters += [_ANY_CHANGE, _changes_path(query.changed_path)]
    if query.changed_name:
        filters += [_ANY_CHANGE, _changes_name(query.changed_name)]
    if query.text:
        filters.append(Filter([as_stored(query.text)]))
    if query.search.strip():
        filters.append(_subject_contains(query.search.split()))
    if query.skip_repeats:
        filters.append(Filter([b'"verdict":'], _is_not_repeat))
    return filters


def as_stored(text: str) -> bytes:
    """`text` as it appears inside a JSON string in the log."""
    return json.dumps(text)[1:-1].encode()


def field_equals(field: str, *values: str) -> Filter:
    """Quotes inside values are escaped, so these bytes can only be the field itself."""
    needles = [b'"%b":"%b"' % (field.encode(), as_stored(value)) for value in values]
    return Filter(needles, is_indexed=field in index.FIELDS)


_ANY_CHANGE = Filter([b'"writes":', b'"deletes":'])


def _has_rule(glob: str) -> Filter:
    def accepts(entry: LogEntry) -> bool:
        return any(fnmatchcase(rule, glob) for rule in (*entry.rules, *entry.also))

    # The needle is the glob's longest literal part, with a quote where it touches either end.
    literal = max(re.split(r"[*?]|\[.*\]", f"\0{glob}\0"), key=len)
    needle = b'"'.join(map(as_stored, literal.split("\0")))
    return Filter([needle] if needle.strip(b'"') else [b'"rules":', b'"also":'], accepts)


def _changes_path(path: Path) -> Filter:
    def accepts(entry: LogEntry) -> bool:
        return any(Path(each).is_relative_to(path) for each in (*entry.writes, *entry.deletes))

    return Filter([as_stored(str(path))], accepts)


def _changes_name(name: str) -> Filter:
    def accepts(entry: LogEntry) -> bool:
        return any(each.endswith(f"/{name}") for each in (*entry.writes, *entry.deletes))

    return Filter([as_stored(f"/{name}")], accepts)


def _subject_contains(words: list[str]) -> Filter:
    """A search for `rm` finds `rm -r` and `git rm`, but not `terraform`."""
    word_start = r"(?<![^\W_])" if words[0][0].isalnum() else ""
    pattern = re.compile(word_start + r"\s+".join(map(re.escape, words)), re.IGNORECASE)
    # Other letters are stored as escapes, which differ between upper and lower case.
    longest = max((word for word in words if word.isascii()), key=len, default='"')
    needle = b'"' if longest == '"' else as_stored(longest)
    return Filter([needle], lambda entry: bool(pattern.search(entry.subject)), ignore_case=True)


def _is_not_repeat(entry: LogEntry) -> bool:
    return (entry.event, entry.verdict) != (EventKind.AFTER_TOOL, Verdict.PASS)
