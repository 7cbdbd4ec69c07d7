"""Remembers the paths that the agent's own calls made, so that it may clear them away."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from handrail import HandrailError, Write
from handrail_guard import names
from handrail_guard.places import Places

KEPT_SECONDS = 2 * 3600
UNTOUCHED_SECONDS = 30
MOST_KEPT = 500


class Scratch:
    def __init__(self, places: Places) -> None:
        self.places, self.context = places, places.context

    @cached_property
    def _made(self) -> dict[str, float]:
        try:
            stored = self.context.session_store("guard").read()
        except HandrailError:
            return {}
        return {path: when for path, when in stored.items() if time.time() - when < KEPT_SECONDS}

    def holds(self, path: Path) -> bool:
        made = max(self._made.get(str(place), 0) for place in (path, *path.parents))
        if made and names.is_secret(path.name) and os.path.isfile(path):
            # A person may since have put real values in it.
            return os.path.getmtime(path) - made < UNTOUCHED_SECONDS
        return bool(made)

    def remember(self, writes: list[Write]) -> None:
        """Note what is about to be created. What is authored in the project is work instead."""
        made, authored = [], set()
        for path in (write.path for write in writes[:MOST_KEPT] if write.path):
            if self._is_authored(path):
                authored |= {str(place) for place in (path, *path.parents)}
            elif (new := _first_missing(path)) and not self.places.is_disposable(new):
                made.append(str(new))
        if made or (authored and authored & self._made.keys()):
            store = self.context.session_store("guard")
            with suppress(OSError, HandrailError), store.edit() as stored:
                kept = stored | dict.fromkeys(made, time.time())
                stored.clear()
                stored.update(
                    [item for item in kept.items() if item[0] not in authored][-MOST_KEPT:]
                )

    def _is_authored(self, path: Path) -> bool:
        root, tool = self.places.project_of(path), self.context.event.tool
        if not root or names.is_secret(path.name):
            return False
        parts = path.parts[len(root.parts) :]
        if any(map(names.is_scratch, parts)):
            return False
        return bool(tool and tool.kind == "write") or path.suffix in names.AUTHORED_SUFFIXES


def _first_missing(path: Path) -> Path | None:
    missing = None
    while not os.path.lexists(path):
        missing, path = path, path.parent
    return missing
