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
    return decide(Context(_installed(), Event.for_command(command, cwd), os.environ, dry_run=True))
