"""zsh's glob qualifiers, as in `**/*(.D)` and `*.log(om[2,-1])`."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable

from handrail import lazy_pattern

_ONE = r"[.@/DN^-]|[oO][nLm]|m[Mwhms]?[+-]?\d{1,9}|\[-?\d{1,9}(?:,-?\d{1,9})?\]"
QUALIFIERS = lazy_pattern(rf"\(((?:{_ONE}){{1,16}})\)(?=[\s;&|)]|\Z)")
_KINDS = {".": "f", "/": "d", "@": "l"}
_SECONDS = {"M": 30 * 86400, "w": 7 * 86400, "": 86400, "h": 3600, "m": 60, "s": 1}


def split_qualifiers(pattern: str) -> tuple[str, list[str]]:
    """A glob without its qualifiers, and the qualifiers."""
    start = pattern.rfind("(")
    found = QUALIFIERS.fullmatch(pattern, start) if start > 0 else None
    return (pattern[:start], re.findall(_ONE, found[1])) if found else (pattern, [])


def select(paths: dict[str, str], qualifiers: list[str], kind: Callable[[str], str]) -> list[str]:
    """The names that the qualifiers select. `paths` gives the real path of each name."""
    names, wanted = list(paths), True
    for qualifier in qualifiers:
        if qualifier == "^":
            wanted = not wanted
        elif qualifier in _KINDS:
            names = [n for n in names if (kind(paths[n]) == _KINDS[qualifier]) == wanted]
        elif qualifier[0] == "m":
            names = [n for n in names if _has_age(paths[n], qualifier) == wanted]
        elif qualifier[0] in "oO":
            keys = {name: _sort_key(paths[name], qualifier[1]) for name in names}
            names.sort(key=keys.__getitem__, reverse=qualifier[0] == "O")
    for bounds in (qualifier[1:-1] for qualifier in qualifiers if qualifier[0] == "["):
        first, _, last = bounds.partition(",")
        start, end = int(first), int(last or first)
        names = names[start - 1 if start > 0 else start : end if end >= 0 else end + 1 or None]
    return names


def _age(path: str) -> float:
    return time.time() - os.lstat(path).st_mtime if os.path.lexists(path) else 0


def _has_age(path: str, qualifier: str) -> bool:
    unit, sign, limit = re.findall(r"m([A-Za-z]?)([+-]?)(\d+)", qualifier)[0]
    age = int(_age(path) // _SECONDS[unit])
    return {"+": age > int(limit), "-": age < int(limit), "": age == int(limit)}[str(sign)]


def _sort_key(path: str, order: str) -> tuple[float, str]:
    if order == "L" and os.path.lexists(path):
        return os.lstat(path).st_size, path
    return _age(path) if order == "m" else 0, path
