"""What the shell knows at one point of a script. Branches make copies, and merge them after."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple, TypeVar

from handrail_shell.syntax import Node
from handrail_shell.values import Stream, streams_in, unresolved

T = TypeVar("T")
ALTERNATIVES = 16
IN_FILE = "in a file"
"""Among `Io.calls`, marks text that the agent may never have seen."""
LOCALS = "local names"
"""Among the variables, the names of those that the running function has made local."""
LETTER_OPTIONS = {"e": "errexit", "f": "noglob", "v": "verbose", "x": "xtrace"}
OPTIONS = frozenset({*LETTER_OPTIONS.values(), "dotglob", "nocaseglob", "nullglob"})
"""The shell's options that are followed."""
_VARIABLES = 256
Value = str | tuple[str, ...]
"""A string or an array."""


class Anywhere(str):
    """A working directory that may really be any folder of its repository's worktrees."""


class State(NamedTuple):
    cwds: tuple[str | None, ...]
    """The directories that it may be in. None is one that is not known."""
    variables: Mapping[str, tuple[Value, ...]] = {}
    """The values that each may have. `@` holds the arguments."""
    exported: frozenset[str] = frozenset()
    functions: Mapping[str, Node] = {}
    aliases: Mapping[str, str] = {}
    options: frozenset[str] = frozenset()
    remote: str | None = None

    def assign(self, values: Mapping[str, Value]) -> State:
        variables = {**self.variables, **{name: (value,) for name, value in values.items()}}
        if len(variables) <= _VARIABLES:
            return self._replace(variables=variables)
        forgotten = list(islice(variables, len(variables) - _VARIABLES))
        for name in forgotten:
            del variables[name]
        return self._replace(variables=variables, exported=self.exported.difference(forgotten))

    def environment(self) -> dict[str, str]:
        if not self.exported:
            return {}
        found = ((name, self.variables.get(name, ())) for name in sorted(self.exported))
        return {
            name: values[0] if len(values) == 1 else unresolved(f"${name}")
            for name, values in found
            if values and isinstance(values[0], str)
        }


class Outcome(NamedTuple):
    """The state if a command succeeds and if it fails; None for what cannot happen."""

    ok: State | None
    failed: State | None

    @property
    def either(self) -> State | None:
        return merge(self.ok, self.failed)


def merge(first: State | None, second: State | None) -> State | None:
    if first is None or second is None or first is second:
        return first or second
    cwds = tuple(dict.fromkeys(first.cwds + second.cwds))
    variables, exported = first.variables, first.exported | second.exported
    if second.variables is not variables:
        variables = {
            name: _either(name, first.variables.get(name), second.variables.get(name))
            for name in list({**first.variables, **second.variables})[-_VARIABLES:]
        }
    return State(
        cwds if len(cwds) <= ALTERNATIVES else (*cwds[: ALTERNATIVES - 1], None),
        variables,
        exported if len(exported) <= _VARIABLES else exported.intersection(variables),
        _united(first.functions, second.functions),
        _united(first.aliases, second.aliases),
        first.options | second.options,
        first.remote,
    )


def _united(first: Mapping[str, T], second: Mapping[str, T]) -> Mapping[str, T]:
    return first if first is second else {**first, **second}


def _either(
    name: str, first: tuple[Value, ...] | None, second: tuple[Value, ...] | None
) -> tuple[Value, ...]:
    if first is second and first:
        return first
    unset = (unresolved(f"${name}"),)
    values = tuple(dict.fromkeys((first or unset) + (second or unset)))
    if len(values) <= ALTERNATIVES:
        return values
    return (unresolved(f"${name}", streams=streams_in(values)),)


class Io(NamedTuple):
    """Where a command stands: its input, its output, and what encloses it."""

    out: list[Stream]
    stdin: Stream | None = None
    wrappers: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    """The functions, aliases and scripts under way. `&` marks a fork."""
    returns: list[State] | None = None
    """Collects the states in which a function or a sourced file is left."""
    breaks: list[State] | None = None
    """The same for a round of a loop."""
