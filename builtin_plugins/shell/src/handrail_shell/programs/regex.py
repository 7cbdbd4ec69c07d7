"""The patterns of grep, sed and find, compiled so that none can take long to match."""

from __future__ import annotations

import re
from typing import Any

import re2  # type: ignore[import-untyped]

from handrail import lazy_pattern

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_TOKEN = lazy_pattern(r"\[\^?\]?(?:\[:\w+:\]|[^]]){0,200}\]|\\?[(){}+?|]|\\.", re.DOTALL)


def compile_pattern(pattern: str, *, basic: bool, ignore_case: bool = False) -> Any | None:
    """None if the pattern uses something that is not understood."""
    translated = _TOKEN.sub(lambda token: _translate(token[0], basic), pattern)
    try:
        return re2.compile("(?i)" * ignore_case + translated, _OPTIONS)
    except (re2.error, UnicodeError):
        return None


def _translate(token: str, basic: bool) -> str:
    if token in ("\\<", "\\>"):
        return "\\b"
    if not basic or token[0] == "[" or token[-1] not in "(){}+?|":
        return token
    return token[1] if len(token) == 2 else f"\\{token}"
