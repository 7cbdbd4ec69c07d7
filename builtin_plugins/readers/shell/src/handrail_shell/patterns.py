"""Matches shell patterns and the regular expressions of grep, sed and find, in bounded time."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from handrail import lazy_pattern
from handrail.limits import PATH_LENGTH
from handrail_kit.safe_regex import compile_re2

MAGIC = lazy_pattern(r"[*?]|\[[^]]{1,80}\]|[+@!]\(")
_CLASSES = {"digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}
_EXTENDED = lazy_pattern(r"([?*+@!])\(([^()]*)\)")
_TOKEN = lazy_pattern(r"\[\^?\]?(?:\[:\w+:\]|[^]]){0,200}+\]|\\?[(){}+?|]|\\.", re.DOTALL)


def matches(name: str, pattern: str) -> bool | None:
    """Whether a name matches a shell pattern, or None if either is too long to tell.

    An extended pattern such as `+(a|b)` may match more names here than it does in bash.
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
    choices = group[2].split("|")
    if group[1] == "?":
        choices.append("")
    listed = any(fnmatchcase(name, before + choice + after) for choice in choices)
    if group[1] in "@?":
        return listed
    return fnmatchcase(name, f"{before}*{after}") and not (group[1] == "!" and listed)


def compile_pattern(
    pattern: str, *, basic: bool, ignore_case: bool = False
) -> re.Pattern[str] | None:
    """Compile a POSIX regular expression. Returns None if it is too long or not understood."""
    if len(pattern) > PATH_LENGTH:
        return None
    translated = _TOKEN.sub(lambda token: _translate(token[0], basic), pattern)
    try:
        return compile_re2(translated, ignore_case=ignore_case)
    except ValueError:
        return None


def _translate(token: str, basic: bool) -> str:
    """A token in RE2's syntax. In a basic expression, `\\(` is special and `(` is literal."""
    if token in ("\\<", "\\>"):
        return "\\b"
    if not basic or token[0] == "[" or token[-1] not in "(){}+?|":
        return token
    return token[1] if len(token) == 2 else f"\\{token}"
