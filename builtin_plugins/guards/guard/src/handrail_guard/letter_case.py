"""Finds how a path is spelled on a disk that ignores letter case, as macOS does by default."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class Spellings:
    """Gives each file one spelling, so that paths can be compared with each other and with git's.

    The `anchors`, such as the project and the home, keep the spelling that they are given in.
    """

    def __init__(self, anchors: Iterable[Path]) -> None:
        self._known = {anchor: anchor for anchor in anchors}
        self._anchors = list(self._known)

    def of(self, path: Path) -> Path:
        unknown = []
        while path not in self._known and path != path.parent:
            unknown.append(path)
            path = path.parent
        spelled = self._known.get(path, path)
        for step in reversed(unknown):
            spelled = self._known[step] = self._entry(spelled, step.name)
        return spelled

    def _entry(self, folder: Path, name: str) -> Path:
        path = folder / name
        # On a case-sensitive disk, this one failed look-up is the whole cost.
        if not os.path.lexists(folder / name.swapcase()) or not os.path.lexists(path):
            return path
        with suppress(OSError):
            for anchor in self._anchors:
                if _folded(str(anchor)) == _folded(str(path)) and anchor.samefile(path):
                    return anchor
            stored = os.listdir(folder)
            if name not in stored:
                return folder / next((s for s in stored if _folded(s) == _folded(name)), name)
        return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
