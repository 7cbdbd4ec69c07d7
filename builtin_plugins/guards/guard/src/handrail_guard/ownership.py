"""Remembers the paths that the agent's own calls made, so that it may clear them away."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from handrail import Delete, HandrailError, Write, cached_property
from handrail.state import Store
from handrail_guard import names
from handrail_guard.places import Places, is_under
from handrail_kit.file_classes import SOURCE_CODE

KEPT_SECONDS = 2 * 3600
UNTOUCHED_SECONDS = 30
MOST_KEPT = 500


class Ownership:
    def __init__(self, places: Places) -> None:
        self.places, self.context = places, places.context

    @property
    def _store(self) -> Store:
        return self.context.session_store("guard")

    @cached_property
    def _made(self) -> dict[str, float]:
        try:
            stored = self._store.read()
        except HandrailError:
            return {}
        return {path: when for path, when in stored.items() if time.time() - when < KEPT_SECONDS}

    def is_own(self, path: Path) -> bool:
        made = max(self._made.get(str(place), 0) for place in (path, *path.parents))
        if made and names.may_be_secret(path) and os.path.isfile(path):
            # A person may since have put real values in it.
            return os.path.getmtime(path) - made < UNTOUCHED_SECONDS
        return bool(made)

    def remember(self) -> None:
        """Note what the call creates. A folder that gets authored or moved files is work."""
        made, precious = [], set()
        written = (write.path for write in self.context.effects_of(Write) if not write.remote)
        for path in islice(filter(None, written), MOST_KEPT):
            if self._is_authored(path):
                precious |= set(map(str, path.parents))
                if not (self.places.project_of(path) or os.path.lexists(path)):
                    made.append(path)
            elif new := _first_missing(path):
                made.append(new)
        for move in self.context.effects_of(Delete):
            if move.moved_to and not (move.path and self.is_own(move.path)):
                precious |= set(map(str, (move.moved_to, *move.moved_to.parents)))
        made = [path for path in made if not self.places.is_disposable(path)]
        if made or (precious and precious & self._made.keys()):
            with suppress(OSError, HandrailError), self._store.edit() as stored:
                kept = (stored | dict.fromkeys(map(str, made), time.time())).items()
                latest = [item for item in kept if item[0] not in precious][-MOST_KEPT:]
                stored.clear()
                stored.update(latest)

    def _is_authored(self, path: Path) -> bool:
        tool, root = self.context.event.tool, self.places.project_of(path) or self.context.home
        parts = path.parts[len(root.parts) :] if is_under(path, root) else path.parts
        if names.may_be_secret(path) or any(map(names.is_scratch, parts)):
            return False
        is_source = SOURCE_CODE.matches(path.name) or path.suffix == ".md"
        return bool(tool and tool.kind == "write") or is_source


def _first_missing(path: Path) -> Path | None:
    missing = None
    while not os.path.lexists(path):
        missing, path = path, path.parent
    return missing
