"""Masks secrets in everything that Handrail records or shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from handrail import Context, EventKind, lazy_pattern
from handrail_secrets import detect, heuristics, known_values, passwords
from handrail_secrets.passwords import Span

SHORTEST_ANYWHERE = 12
"""A shorter value is masked only as a whole word, because it may be a part of other words."""
_LONG_WORD = lazy_pattern(r"[^\s/='\"]{10,200}")


def redact(text: str, context: Context) -> str:
    """Mask known formats, passwords given to programs, and the values of this project's secrets."""
    data = _encode(text)
    spans = [(secret.start, secret.end) for secret in detect.find(data, eager=True)]
    spans += passwords.find(data)
    spans += _occurrences(data, _known_values(text, context) | context.once(_passwords_of_call))
    return _masked(data, spans) if spans else text


def redact_output(text: str, values: Iterable[str]) -> str:
    """Mask only what is certainly a secret, because the agent has to work with the rest."""
    data = _encode(text)
    spans = [(secret.start, secret.end) for secret in detect.find(data)]
    return _masked(data, [*spans, *_occurrences(data, values)])


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _known_values(text: str, context: Context) -> frozenset[str]:
    """A hook searches the project for env files only if the text holds a generated word.

    The name of a folder above the project does not count, as it is part of nearly every path.
    """
    is_command = context.event.kind is EventKind.OTHER
    words = (word for word in _LONG_WORD.findall(text) if word not in context.root.parts)
    if is_command or any(map(_may_be_secret, words)):
        return context.once(known_values.in_project)
    return context.once(known_values.nearby)


@lru_cache(maxsize=1024)
def _may_be_secret(word: str) -> bool:
    return heuristics.is_random(word, 10)


def _passwords_of_call(context: Context) -> frozenset[str]:
    """A message or an effect may repeat one of these without the option that gave it away."""
    tool = context.event.tool
    data = _encode(tool.command or "") if tool else b""
    found = (data[start:end].decode(errors="replace") for start, end in passwords.find(data))
    return frozenset(filter(known_values.is_distinctive, found))


def _occurrences(data: bytes, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        if _longest_plain_part(value) in data:
            yield from (found.span() for found in _spellings(value).finditer(data))


@lru_cache(maxsize=1024)
def _longest_plain_part(value: str) -> bytes:
    """The part that every spelling has. Looking for it first saves compiling a pattern."""
    return _encode(max(re.split("[^A-Za-z0-9]", value), key=len))


@lru_cache(maxsize=256)
def _spellings(value: str) -> re.Pattern[bytes]:
    """A pattern for the value as it is, or escaped for a shell, for JSON or for a URL."""
    pattern = b""
    for byte in _encode(value):
        character = bytes([byte])
        if character.isalnum():
            pattern += character
        elif character == b"'":
            pattern += rb"""(?:'\\{1,2}''|'"'"'|\\{0,3}'|%27)"""
        else:
            pattern += rb"(?:\\{0,3}%b|(?i:%%%02x))" % (re.escape(character), byte)
    if len(value) < SHORTEST_ANYWHERE:
        pattern = rb"(?:(?<![A-Za-z0-9])|(?<=[-\\][A-Za-z]))%b(?![A-Za-z0-9])" % pattern
    return re.compile(pattern)


def _masked(data: bytes, spans: Iterable[Span]) -> str:
    parts: list[bytes] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not parts:
            parts += [data[position:start], detect.MASK]
        position = max(position, end)
    return b"".join([*parts, data[position:]]).decode("utf-8", "surrogatepass")
