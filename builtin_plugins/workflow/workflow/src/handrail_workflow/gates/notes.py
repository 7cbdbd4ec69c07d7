"""What the hook before a call tells the hook after it.

That one runs only if the call was let through, by a person if need be. Each call has a small
file of its own, as a shared one would cost every command a lock and a rewrite.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail import Context, HandrailError
from handrail.state import Store, digest, private_dir

CLOCK_SLACK_NS = 10_000_000  # File times come from a coarser clock.


def _store(context: Context) -> Store:
    tool = context.event.tool
    assert tool
    files = [effect.spelled for change in context.changes for effect in change.effects]
    key = tool.id or tool.command or json.dumps(files)
    return context.session_store(f"workflow-calls/{digest(f'{context.root} {key}')}")


@dataclass
class Note:
    weakenings: list[str] = field(default_factory=list)
    checkpoint: bool = False
    loosens: bool = False
    """These three are what a person was asked about."""
    began: int = 0
    """When a call began whose writes cannot be foreseen, in nanoseconds."""
    ticket: str = ""
    ticket_text: str = ""
    """The folder name and the text of the session's ticket before such a call."""
    current: str = ""
    """The checkout's ticket, before it was pointed at the session's."""

    def leave(self, context: Context) -> None:
        store = _store(context)
        with suppress(OSError):
            if self == Note():  # A call without an id must not inherit a refused one's note.
                store.path.unlink()
                return
            private_dir(store.path.parent)
            store.path.touch(0o600)
            store.path.write_text(store.text(vars(self)))

    @classmethod
    def take(cls, context: Context) -> Note:
        store, note = _store(context), cls()
        with suppress(OSError, HandrailError, TypeError):
            note = cls(**store.read())
            store.path.unlink()
        return note

    def saw_written(self, path: Path) -> bool:
        """Whether the file, or the folder from which it is gone, has changed during the call."""
        try:
            return 0 < self.began <= os.lstat(path).st_ctime_ns + CLOCK_SLACK_NS
        except OSError:
            return path != path.parent and self.saw_written(path.parent)
