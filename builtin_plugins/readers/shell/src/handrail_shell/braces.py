"""Brace expansion: `a{b,c}` and `{1..3}`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from handrail import lazy_pattern
from handrail_shell.limits import MATCHES, TooMany
from handrail_shell.syntax import Part

_LIST = lazy_pattern(r"\{([^{},]*+,[^{}]*+)\}")
_RANGE = lazy_pattern(r"\{(-?\d{1,18}|[a-zA-Z])\.\.(-?\d{1,18}|[a-zA-Z])(?:\.\.-?(\d{1,18}))?\}")
_CHARACTERS = 1 << 22


def expand_braces(parts: Sequence[Part]) -> list[Sequence[Part]]:
    """The words that one word expands to. Raises `TooMany` past the limits."""
    if not any(type(part) is str and "{" in part for part in parts):
        return [parts]
    # Only unquoted text is expanded. Any other part is replaced by its index between two NULs.
    pending = ["".join(p if type(p) is str else f"\0{i}\0" for i, p in enumerate(parts))]
    done: dict[str, None] = {}
    work = 0
    while pending:
        text = pending.pop()
        work += len(text) + 100
        if len(done) > MATCHES or work > _CHARACTERS:
            raise TooMany
        if found := _RANGE.search(text) or _LIST.search(text):
            choices = found[1].split(",") if "," in found[0] else _range(*found.groups("1"))
            if len(choices) * len(text) > _CHARACTERS:
                raise TooMany
            pending += [text[: found.start()] + c + text[found.end() :] for c in choices[::-1]]
        else:
            done[text] = None
    return [
        [parts[int(bit)] if i % 2 else bit for i, bit in enumerate(text.split("\0")) if bit]
        for text in done
    ]


def _range(first: str, last: str, step: str) -> list[str]:
    letters = first.isalpha() or last.isalpha()
    start, end = (ord(first[0]), ord(last[0])) if letters else (int(first), int(last))
    stride = int(step) or 1
    numbers = range(start, end + 1, stride) if start <= end else range(start, end - 1, -stride)
    if len(numbers) > MATCHES:
        raise TooMany
    width = max(len(first), len(last)) if re.search(r"\b0\d", f"{first} {last}") else 0
    return [chr(number) if letters else str(number).zfill(width) for number in numbers]
