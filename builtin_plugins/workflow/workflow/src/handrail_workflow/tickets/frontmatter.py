"""Reads and edits the front matter of `ticket.md`.

It looks like YAML, but tickets in the wild hold ids such as `012` and unquoted sentences with
colons and backticks, which a YAML parser misreads or rejects. Here every value is text or a list
of texts, and an edit leaves all other lines as they were.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from handrail import lazy_pattern

Value = str | list[str]
_KEY = lazy_pattern(r"([A-Za-z_][\w-]*):(?:[ \t]+(.*))?")
_MARKER = lazy_pattern(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_QUOTED = lazy_pattern(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s*(?:#.*)?""")
_ITEM = lazy_pattern(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^,]+)""")
_PLAIN = lazy_pattern(r"[A-Za-z0-9](?:[\w ./@+()-]|:(?=\S))*(?<! )")


class Broken(ValueError):
    """The front matter cannot be parsed. The message says why."""


def _spans(lines: Sequence[str]) -> tuple[dict[str, range], int]:
    """Return the line numbers that each key occupies, and the index of the closing `---`."""
    opening = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if lines[opening].strip() != "---":
        raise Broken("it does not start with a `---` line")
    spans: dict[str, range] = {}
    key = ""
    for number in range(opening + 1, len(lines)):
        line = lines[number].rstrip()
        if line == "---":
            return spans, number
        if match := _KEY.fullmatch(line):
            key = match[1]
            if key in spans:
                raise Broken(f"line {number + 1} repeats the key `{key}`")
            spans[key] = range(number, number + 1)
        elif not line or line.lstrip().startswith("#"):
            continue
        elif key and line[0] in " \t-":
            spans[key] = range(spans[key].start, number + 1)
        else:
            raise Broken(f"line {number + 1} is neither `key: value` nor a closing `---`")
    raise Broken("its front matter has no closing `---` line")


def _scalar(text: str) -> str:
    text = text.strip()
    if match := _QUOTED.fullmatch(text):
        if text[0] == '"':
            with suppress(ValueError):
                return str(json.loads(match[1]))
        return match[1][1:-1].replace("''", "'")
    text = re.split(r"(?:^|\s)#(?:\s|$)", text, maxsplit=1)[0].strip()
    return "" if text in ("null", "~") else text


def _value(key: str, lines: Sequence[str]) -> Value:
    first = lines[0].partition(":")[2].strip()
    rest = [line.strip() for line in lines[1:] if line.strip() and line.lstrip()[0] != "#"]
    if re.fullmatch(r"[|>][+-]?", first):
        return " ".join(rest)
    if not _scalar(first) and rest and rest[0].startswith("-"):
        items: list[list[str]] = []
        for line in rest:
            if line == "-" or line.startswith("- ") or not items:
                items.append([line[1:]])
            else:
                items[-1].append(line)
        return [text for item in items if (text := _scalar(" ".join(item)))]
    whole = " ".join([first, *rest]).strip()
    if whole.startswith("[") and "]" not in whole:
        raise Broken(f"the list of `{key}` has no closing `]`")
    if flow := re.fullmatch(r"\[(.*)\]\s*(?:#.*)?", whole):
        return [text for item in _ITEM.findall(flow[1]) if (text := _scalar(item))]
    return _scalar(whole)


@lru_cache(maxsize=32)
def parse(text: str) -> tuple[Mapping[str, Value], str]:
    """Split a text with LF line ends into its fields and its body. Raises `Broken`."""
    if marker := _MARKER.search(text):
        number = text.count("\n", 0, marker.start()) + 1
        raise Broken(f"line {number} is a merge conflict marker")
    lines = text.split("\n")
    spans, end = _spans(lines)
    fields = {key: _value(key, lines[span.start : span.stop]) for key, span in spans.items()}
    return fields, "\n".join(lines[end + 1 :])


def _quote_if_needed(text: str) -> str:
    plain = _PLAIN.fullmatch(text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def updated(text: str, changes: Mapping[str, Value | None]) -> str:
    """Return `text` with these fields set. An empty value removes its field."""
    lines = text.split("\n")
    for key, value in changes.items():
        spans, end = _spans(lines)
        span = spans.get(key, range(end, end))
        if isinstance(value, list) and value:
            new = [f"{key}:", *(f"  - {_quote_if_needed(item)}" for item in value)]
        else:
            new = [f"{key}: {_quote_if_needed(str(value))}"] if value else []
        lines[span.start : span.stop] = new
    return "\n".join(lines)
