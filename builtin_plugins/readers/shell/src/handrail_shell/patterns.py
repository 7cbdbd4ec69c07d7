"""The shell's patterns, and those of grep, sed and find. None can take long to match."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import Any

from handrail import lazy_pattern
from handrail.limits import PATH_LENGTH

MAGIC = lazy_pattern(r"[*?]|\[[^]]{1,80}\]|[+@!]\(")
_CLASSES = {"digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}
_EXTENDED = lazy_pattern(r"([?*+@!])\(([^()]*)\)")
_TOKEN = lazy_pattern(r"\[\^?\]?(?:\[:\w+:\]|[^]]){0,200}+\]|\\?[(){}+?|]|\\.", re.DOTALL)


def matches(name: str, pattern: str) -> bool | None:
    """Whether a name fits a shell pattern; None if either is too long to tell.

    Extended patterns may be taken too widely.
    """
    if len(name) > PATH_LENGTH or len(pattern) * (1 + pattern.count("|")) > PATH_LENGTH:
        return None
    if "[" in pattern:
        pattern = re.sub(r"\[:(\w+):\]", lambda m: _CLASSES.get(m[1], " -~"), pattern)
        closed, bracket, rest = pattern.rpartition("]")
        # For each `[` that is never closed, fnmatch would search to the end.
        pattern = closed.replace("[^", "[!") + bracket + rest.replace("[", "[[]")
    if not (group := _EXTENDED.search(pattern)):
        return fnmatchcase(name, pattern)
    before, after = pattern[: group.start()], _EXTENDED.sub("*", pattern[group.end() :])
    choices = group[2].split("|") + [""] * (group[1] == "?")
    listed = any(fnmatchcase(name, before + choice + after) for choice in choices)
    if group[1] in "@?":
        return listed
    return fnmatchcase(name, f"{before}*{after}") and not (group[1] == "!" and listed)


def compile_pattern(pattern: str, *, basic: bool, ignore_case: bool = False) -> Any | None:
    """A regular expression; None if it is too long, or uses something that is not understood."""
    import re2  # type: ignore[import-untyped]

    if len(pattern) > PATH_LENGTH:
        return None
    options = re2.Options()
    options.log_errors, options.case_sensitive = False, not ignore_case
    try:
        return re2.compile(_TOKEN.sub(lambda token: _translate(token[0], basic), pattern), options)
    except (re2.error, UnicodeError):
        return None


def _translate(token: str, basic: bool) -> str:
    if token in ("\\<", "\\>"):
        return "\\b"
    if not basic or token[0] == "[" or token[-1] not in "(){}+?|":
        return token
    return token[1] if len(token) == 2 else f"\\{token}"
