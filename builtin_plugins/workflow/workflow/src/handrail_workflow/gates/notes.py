"""Passes information from the hook before a tool call to the hook after it.

The second hook runs only if the call was let through, so a note that arrives shows that a person
approved any question. Each call has its own small file, because a shared file would need a lock and
a rewrite for every command.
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
class CallNote:
    weakenings: list[str] = field(default_factory=list)
    checkpoint: bool = False
    loosens: bool = False
    """`weakenings`, `checkpoint` and `loosens` record what a person was asked to approve."""
    began: int = 0
    """The start time in nanoseconds, set only for a call whose writes cannot be predicted."""
    ticket: str = ""
    ticket_text: str = ""
    """The folder name and the text of the session's ticket before such a call."""
    current: str = ""
    """The checkout's current ticket before the hook switched it to the session's ticket."""

    def save(self, context: Context) -> None:
        store = _store(context)
        with suppress(OSError):
            if self == CallNote():  # A call without an id must not inherit a refused one's note.
                store.path.unlink()
                return
            private_dir(store.path.parent)
            store.path.touch(0o600)
            store.path.write_text(store.text(vars(self)))

    @classmethod
    def take(cls, context: Context) -> CallNote:
        store, note = _store(context), cls()
        with suppress(OSError, HandrailError, TypeError):
            note = cls(**store.read())
            store.path.unlink()
        return note

    def saw_written(self, path: Path) -> bool:
        """Return whether the file changed during the call. For a deleted file, check its folder."""
        try:
            return 0 < self.began <= os.lstat(path).st_ctime_ns + CLOCK_SLACK_NS
        except OSError:
            return path != path.parent and self.saw_written(path.parent)
