"""Changes the value in a JSON file, and keeps the layout and comments that the user wrote."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from handrail import lazy_pattern

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = lazy_pattern(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = lazy_pattern(rf"({_STRING})|,(?=\s*[\]}}])")
_GAP = lazy_pattern(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Splice = tuple[int, int, str]
"""The start and end of a stretch of text, and the text that replaces it."""


class _Member(NamedTuple):
    """An entry of an object or an item of a list, with its offsets in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """`text` with the pattern's matches turned into spaces. Strings, its first group, are kept."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def without_comments(text: str) -> str:
    """`text` as plain JSON, in which every value is at the same offset as before."""
    return _blanked(_LAST_COMMA, _blanked(_COMMENT, text))


def rewrite(text: str, value: Any) -> str:
    """`text`, changed only where its value differs from `value`."""
    bare = without_comments(text)
    start = len(bare) - len(bare.lstrip())
    old, end = _DECODER.raw_decode(bare, start)
    splices = _Layout(text, bare).splices(_Member(None, old, start, start, end), value)
    for first, last, new in sorted(splices, reverse=True):
        text = text[:first] + new + text[last:]
    return text


class _Layout:
    """Works out the smallest changes to a JSON text, in the text's own style."""

    def __init__(self, text: str, bare: str) -> None:
        self.text = text
        self.bare = bare  # Without comments and trailing commas.
        self.commas = _blanked(_COMMENT, text)  # Without comments only.
        self.newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'\n([ \t]+)"', bare)
        self.step = indented[1] if indented else "  "

    def splices(self, old: _Member, new: Any) -> list[Splice]:
        if old.value == new:
            return []
        if type(old.value) is not type(new) or not isinstance(new, dict | list):
            return [(old.value_start, old.end, self._dump(new, self._indent(old.start)))]
        members = self._members(old)
        kept, added = _matched(members, new)
        if not members:
            inside = old.value_start + 1
            closing = self.newline + self._indent(old.start) if inside == old.end - 1 else ""
            return [(inside, inside, self._lines(added, old) + closing)]
        splices = [splice for member, value in kept for splice in self.splices(member, value)]
        kept_starts = {member.start for member, _ in kept}
        for member in members:
            if member.start not in kept_starts:
                splices += self._cut(member)
        insert_at, separator = old.value_start + 1, ""
        if kept:
            last = kept[-1][0]
            insert_at, separator = last.end, ","
            if last is not members[-1]:
                splices += self._comma_after(last)
        if added:
            splices.append((insert_at, insert_at, separator + self._lines(added, old)))
        return splices

    def _members(self, container: _Member) -> list[_Member]:
        members, at = [], self._skip(container.value_start + 1)
        while at < container.end - 1:
            key, start = None, at
            if isinstance(container.value, dict):
                key, at = _DECODER.raw_decode(self.bare, at)
                at = self._skip(at)
            value, end = _DECODER.raw_decode(self.bare, at)
            members.append(_Member(key, value, start, at, end))
            at = self._skip(end)
        return members

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self.bare, at)
        return gap.end() if gap else at

    def _cut(self, member: _Member) -> list[Splice]:
        """Remove a member, and the line break before it unless a comment needs that break."""
        before = self.text[: member.start].rstrip(" \t")
        start = len(before.removesuffix(self.newline))
        last = len(before.rstrip()) - 1
        if self.commas[last] != before[last] or not before.endswith("\n"):
            start = member.start
        return [(start, member.end, ""), *self._comma_after(member)]

    def _comma_after(self, member: _Member) -> list[Splice]:
        comma = self.commas.find(",", member.end, self._skip(member.end))
        return [(comma, comma + 1, "")] if comma >= 0 else []

    def _indent(self, at: int) -> str:
        line = self.bare[self.bare.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def _lines(self, added: list[tuple[str | None, Any]], container: _Member) -> str:
        indent = self._indent(container.start) + self.step
        lines = []
        for key, value in added:
            label = "" if key is None else f"{json.dumps(key)}: "
            lines.append(f"{self.newline}{indent}{label}{self._dump(value, indent)}")
        return ",".join(lines)

    def _dump(self, value: Any, indent: str) -> str:
        text = json.dumps(value, indent=self.step, ensure_ascii=False)
        return text.replace("\n", self.newline + indent)


def _matched(
    members: list[_Member], new: dict[str, Any] | list[Any]
) -> tuple[list[tuple[_Member, Any]], list[tuple[str | None, Any]]]:
    """The members that stay, each with its new value, and what is added after them."""
    if isinstance(new, dict):
        keys = {member.key for member in members}
        kept = [(member, new[member.key]) for member in members if member.key in new]
        return kept, [(key, value) for key, value in new.items() if key not in keys]
    kept, surplus = [], len(members) - len(new)
    for member in members:
        if surplus > 0 and (len(kept) == len(new) or member.value != new[len(kept)]):
            surplus -= 1
        else:
            kept.append((member, new[len(kept)]))
    return kept, [(None, value) for value in new[len(kept) :]]
