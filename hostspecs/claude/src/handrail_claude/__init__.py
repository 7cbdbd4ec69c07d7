"""The hostspec for Claude Code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import EventKind, Gate, hookimpl, lazy

if TYPE_CHECKING:
    from handrail.hosts import Adapter


@hookimpl
def handrail_hosts() -> list[Adapter]:
    from handrail_claude.host import Claude

    return [Claude()]


@hookimpl
def handrail_gates() -> list[Gate]:
    set_trap = lazy("handrail_claude.exit_trap:set_for_session")
    return [Gate("failed output", set_trap, (EventKind.SESSION_START,))]
