"""Reads files as a later command of the same tool call will find them."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from handrail import Change, Context, Delete, Effect, Write, read_text
from handrail_kit.observing import depend_on, forbid_reuse, resolved

__all__ = ["PendingFiles"]


class PendingFiles:
    """The files on disk, with the changes that the call has made so far.

    Get it with `context.once(PendingFiles)` in a `handrail_effects` hook, and pass every effect to
    `note`. That hook is called in the order of execution, so in `cp a.mk Makefile && make` the
    copy is known by the time `make` is read.
    """

    def __init__(self, context: Context) -> None:
        self.changed: dict[Path, dict[Write | Delete, None]] = {}
        """The writes and deletes of each file so far, in order."""
        self._context = context
        self._read = cache(_read)  # A chain of scripts asks for the same few files again and again.

    def note(self, effect: Effect) -> None:
        """Take an effect into account. Noting the same effect again changes nothing."""
        if not isinstance(effect, Write | Delete) or effect.remote or not effect.path:
            return
        if isinstance(effect, Delete) or effect.mode != "metadata":
            self.changed.setdefault(effect.path, {})[effect] = None

    def text(self, path: Path, most_bytes: int) -> str | None:
        """A file's text with `\\n` line endings, or None if it is missing, binary or too large.

        After an edit whose result is not known, it is the text before that edit.
        """
        real = resolved(self._context, str(path)) if self.changed else None
        if real and (effects := self.changed.get(real)):
            forbid_reuse(self._context)
            change = Change(path)
            change.effects = list(effects)
            if change.deleted:
                return None
            if change.after is not None:
                return _usable(change.after, most_bytes)
        return self._read(path, most_bytes) if depend_on(self._context, str(path)) else None


def _read(path: Path, most_bytes: int) -> str | None:
    try:
        text = read_text(path) if os.path.getsize(path) <= most_bytes else None
    except (OSError, ValueError):
        return None
    return None if text is None else _usable(text, most_bytes)


def _usable(text: str, most_bytes: int) -> str | None:
    return None if len(text) > most_bytes or "\0" in text else text.replace("\r\n", "\n")
