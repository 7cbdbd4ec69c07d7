"""Follows a program's output to where it ends up: the agent, a file or the network."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from handrail import Context, Effect, Run, Send, Write

_LOOPBACK = r"(\w+://)?([^/@]*@)?(localhost|127\.[\d.]+|\[?::1\]?|0\.0\.0\.0)([:/?]|$)"


def is_local(send: Send) -> bool:
    return bool(re.match(_LOOPBACK, send.destination))


def downstream(run: Run | None, context: Context) -> list[Run]:
    """The programs that receive its output, including those fed by the script that runs it."""
    if not run:
        return []
    own = context.once(_consumers).get(run, [])
    return [*own, *(outer for outer in downstream(run.origin, context) if outer not in own)]


def _consumers(context: Context) -> dict[Run, list[Run]]:
    consumers: dict[Run, list[Run]] = {}
    for run in context.effects_of(Run):
        for source in run.piped_from:
            consumers.setdefault(source, []).append(run)
    return consumers


def logins(run: Run) -> tuple[str, ...]:
    """The headers and options with which a request authenticates."""
    return run.values("-H", "--header", "-u", "--user", "--oauth2-bearer")


def is_uploaded(source: Run | None, context: Context) -> bool:
    """Whether its output goes to another machine, other than to log in there."""
    for send in context.effects_of(Send):
        sender = send.origin
        if source and sender and source in sender.piped_from and not is_local(send):
            in_login = any(f"({source.program} " in value for value in logins(sender))
            if not (in_login or "login" in sender.args):
                return True
    return False


def written_by(runs: Sequence[Run], context: Context) -> list[Path]:
    return [
        write.path
        for run in runs
        for write in caused_by(run, context)
        if isinstance(write, Write) and write.path and write.mode != "metadata" and not write.remote
    ]


def caused_by(run: Run, context: Context) -> list[Effect]:
    return context.once(_by_origin).get(run, [])


def _by_origin(context: Context) -> dict[Run | None, list[Effect]]:
    effects: dict[Run | None, list[Effect]] = {}
    for effect in context.effects:
        effects.setdefault(effect.origin, []).append(effect)
    return effects
