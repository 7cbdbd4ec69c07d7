"""The entry point for Python programs that use Handrail as a library."""

from __future__ import annotations

import os
from functools import cache

from handrail._context import Context
from handrail._decisions import Decision
from handrail._dispatch import decide
from handrail._events import Event
from handrail._loading import load_plugins

_installed = cache(load_plugins)


def check(command: str, cwd: str | os.PathLike[str] = ".") -> Decision:
    """Return what the hook would decide about a shell command. Nothing is run or stored."""
    return decide(context_for(Event.for_command(command, cwd), dry_run=True))


def context_for(event: Event, *, dry_run: bool = False) -> Context:
    """Return the context for an event, with the installed plugins and this process's environment.

    `decide(context_for(event))` judges the event as a hook would, checkpoint and log included.
    """
    return Context(_installed(), event, os.environ, dry_run=dry_run)
