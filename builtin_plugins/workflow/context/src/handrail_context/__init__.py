"""Gives the agent nested instruction files, and a brief about its ticket, at the right moments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Command, EventKind, Gate, Recorder, hookimpl, lazy

if TYPE_CHECKING:
    from handrail.settings import Section


@hookimpl
def handrail_gates() -> list[Gate]:
    quiet = (EventKind.STOP, EventKind.SESSION_END, EventKind.OTHER)
    events = tuple(kind for kind in EventKind if kind not in quiet)
    return [Gate("context", lazy("handrail_context.delivery:deliver"), events, timeout=15)]


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("context", lazy("handrail_context.delivery:requeue_if_undelivered"))]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_context.settings import ContextSettings

    return [ContextSettings]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "context",
            "handrail_context.cli:context_group",
            "Find the nested instructions for a path, or show the agent's brief.",
            (
                "handrail context discover src/api/app.py --include-content",
                "handrail context touched-paths src/api/app.py --session-id s1",
                "handrail context brief",
            ),
            area="Project knowledge",
        ),
        Command(
            "references",
            "handrail_context.references:references",
            "Choose the guides to read for the paths that a change touches.",
            ("handrail references", "handrail references src/auth/login.py --json"),
            area="Project knowledge",
        ),
        Command(
            "session",
            "handrail_context.sessions:session",
            "Show, render or clean up what Handrail remembers of agents' sessions.",
            (
                "handrail session list",
                "handrail session show",
                "handrail session render-compaction",
                "handrail session cleanup --older-than-days 30",
            ),
            area="For programs",
            people_only=("session cleanup",),  # It would delete a session's locks too.
        ),
    ]
