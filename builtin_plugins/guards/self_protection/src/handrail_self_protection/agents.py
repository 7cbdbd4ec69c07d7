"""Stops an agent from starting another agent in a way that skips Handrail's hooks."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from itertools import pairwise

from handrail import Change, Context, Registry, Run, Unknown
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.roles import Protectable
from handrail_self_protection.stops import Violation

_HELP_OPTIONS = frozenset(("--help", "-h", "--version", "-v", "-V"))
_SUBCOMMANDS_WITHOUT_SESSION = frozenset(
    ("auth", "config", "doctor", "extensions", "features", "login", "mcp", "models", "plugin")
)
_hosts_by_program: dict[Hashable, dict[str, Protectable]] = {}


def violations(run: Run, context: Context) -> Iterator[Violation]:
    host = _host_of(run.program.lower(), context)
    if not host:
        return
    words: list[str] = []
    for arg in run.args:
        words += arg.split("=", 1) if arg.startswith("--") else [arg]
    if _only_shows_help(words):
        return
    for switch in _disarming_switches(host, run, words, context):
        yield Violation("unguarded-agent", f"{run.program} {switch}")
    for option, value in pairwise(words):
        if option in host.disarming_values and _value_disarms(host, run, option, value, context):
            yield Violation("unguarded-agent", f"{run.program} {option} {value[:200]}")


def _host_of(program: str, context: Context) -> Protectable | None:
    key = Registry(context).cache_key
    if key not in _hosts_by_program:
        hosts = hosts_with(context, Protectable).values()
        _hosts_by_program[key] = {name: h for h in hosts for name in h.disarming_arguments}
    return _hosts_by_program[key].get(program)


def _only_shows_help(words: list[str]) -> bool:
    """Only the first option counts, because a later `--help` may be another option's value."""
    return next((word for word in words if word.startswith("-")), "") in _HELP_OPTIONS


def _disarming_switches(
    host: Protectable, run: Run, words: list[str], context: Context
) -> Iterator[str]:
    """The options, subcommands and environment variables given that turn the host's hooks off."""
    starts_session = _SUBCOMMANDS_WITHOUT_SESSION.isdisjoint(words[:1]) or "serve" in words
    for switch in host.disarming_arguments[run.program.lower()]:
        if switch.isupper():
            is_changed = switch in run.env and run.env[switch] != context.env.get(switch)
            if starts_session and is_changed:
                yield switch
        elif (starts_session or not switch.startswith("-")) and _contains(words, switch.split()):
            yield switch


def _contains(words: list[str], switch: list[str]) -> bool:
    """Whether the switch is given as arguments of its own, and not just mentioned in a prompt."""
    return any(words[n : n + len(switch)] == switch for n in range(len(words)))


def _value_disarms(host: Protectable, run: Run, option: str, value: str, context: Context) -> bool:
    pattern, file_template = host.disarming_values[option]
    if re.search(pattern, value):
        return True
    name = file_template.format(value=value, folder=host.folder(context))
    return bool(name and re.search(pattern, _future_content(name, run, context)))


def _future_content(name: str, run: Run, context: Context) -> str:
    """What a file will hold when `run` starts.

    If that is not known, the whole command stands in for it, since the command may write the file.
    """
    if "\0" in name:
        return ""
    path = context.resolve(name if name.startswith("~") else (run.cwd or context.cwd) / name)
    change = next((change for change in context.changes if change.path == path), Change(path))
    has_computed_argument = any(isinstance(arg, Unknown) for arg in run.args)
    if change.after is None or (has_computed_argument and not change.after):
        return (context.event.tool and context.event.tool.command) or ""
    return change.after
