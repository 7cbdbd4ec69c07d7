"""Stores the times until which stops only warn, for one repository or for all projects."""

from __future__ import annotations

import time
from datetime import UTC, datetime

from handrail import Context
from handrail.state import Store

_EVERYWHERE = "*"


def _store() -> Store:
    return Store("approvals/paused")


def _project_key(context: Context) -> str:
    """All worktrees of a repository share a pause."""
    return str(context.repo.common_dir if context.repo else context.root)


def paused_until(context: Context) -> datetime | None:
    ends = _store().read()
    end = max(ends.get(_EVERYWHERE, 0), ends.get(_project_key(context), 0))
    return datetime.fromtimestamp(end, UTC) if end > time.time() else None


def start(context: Context, until: datetime, everywhere: bool) -> None:
    with _store().edit() as ends:
        for expired in [key for key, end in ends.items() if end <= time.time()]:
            del ends[expired]
        ends[_EVERYWHERE if everywhere else _project_key(context)] = until.timestamp()


def end_all() -> bool:
    """End every pause, and return whether one was in force."""
    with _store().edit() as ends:
        was_paused = any(end > time.time() for end in ends.values())
        ends.clear()
    return was_paused
