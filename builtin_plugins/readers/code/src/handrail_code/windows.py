"""Turns the paths of PowerShell and cmd into bash words."""

from __future__ import annotations

import re
import shlex

from handrail import lazy_pattern
from handrail_code.values import Data, pattern, word
from handrail_kit.paths import IS_WINDOWS, is_absolute, portable

_VARIABLE = lazy_pattern(r"\$[A-Za-z_]\w*", re.ASCII)
_ELSEWHERE = lazy_pattern(r"[A-Za-z]:|\\\\\w|%\w+%|\$env:", re.IGNORECASE)


def path_word(name: str) -> str:
    """A path as a bash word. A path that this machine cannot look at keeps its spelling."""
    if isinstance(name, Data):
        return name.word
    start, backslash, rest = name.partition("\\")
    if backslash and _VARIABLE.fullmatch(start):  # PowerShell has put it into a line for cmd.
        return f'"{start}"/{rest and path_word(rest)}'
    if IS_WINDOWS and is_absolute(name):
        name = portable(f"{name}/" if len(name) == 2 else name)
    elif _ELSEWHERE.match(name):
        return shlex.quote(f"{name}\\" if len(name) == 2 else name)
    name = name.replace("\\", "/")
    home, name = ("~/", name[2:]) if name.partition("/")[0] == "~" else ("", name)
    if re.search(r"[*?]", name):
        return home + pattern(name.replace("*.*", "*")).word
    return home + (word(name) if name or not home else "")
