"""Judges how another agent is started: its hooks must run too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from handrail import Change, Context, Run, Unknown

if TYPE_CHECKING:
    from handrail.hosts import Host

_ONLY_SHOWS = frozenset(("--help", "-h", "--version", "-v", "-V"))
_MANAGES = frozenset(
    ("auth", "config", "doctor", "extensions", "features", "login", "mcp", "models", "plugin")
)
"""Subcommands that start no session."""


def unguarded(run: Run, context: Context) -> Iterator[tuple[str, str]]:
    program = run.program.lower()
    if not (host := _by_program(context.plugins).get(program)):
        return
    words = [w for arg in run.args for w in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
    if _only_shows(words):
        return
    starts = _MANAGES.isdisjoint(words[:1]) or "serve" in words
    for switch in host.disarming_arguments[program]:
        if switch.isupper():
            given = starts and switch in run.env and run.env[switch] != context.env.get(switch)
        else:
            given = (starts or switch[0] != "-") and _gives(words, switch.split())
        if given:
            yield "unguarded-agent", f"{run.program} {switch}"
    computed = any(isinstance(arg, Unknown) for arg in run.args)
    for option, value in pairwise(words):
        if option in host.disarming_values:
            pattern, file = host.disarming_values[option]
            name = file.format(value=value, folder=host.folder(context))
            texts = [value, _content(name, run, context, computed)] if file else [value]
            if any(re.search(pattern, text) for text in texts):
                yield "unguarded-agent", f"{run.program} {option} {value[:200]}"


@lru_cache(maxsize=4)
def _by_program(plugins: Any) -> dict[str, Host]:
    hosts = (host for _, host in plugins.collect("handrail_hosts"))
    return {program: host for host in hosts for program in host.disarming_arguments}


def _gives(words: list[str], switch: list[str]) -> bool:
    """Whether it stands as words of its own, and is not just said in a prompt."""
    return any(words[n : n + len(switch)] == switch for n in range(len(words)))


def _only_shows(words: list[str]) -> bool:
    """After another option, the word may be that one's value."""
    return next((word for word in words if word[:1] == "-"), "") in _ONLY_SHOWS


def _content(name: str, run: Run, context: Context, computed: bool) -> str:
    """What a file will hold. If that is not known, the command may show what goes into it."""
    command = (context.event.tool and context.event.tool.command) or ""
    if "\0" in name:
        return ""
    path = context.resolve(name if name[:1] == "~" else (run.cwd or context.cwd) / name)
    change = next((change for change in context.changes if change.path == path), Change(path))
    return command if change.after is None or (computed and not change.after) else change.after
