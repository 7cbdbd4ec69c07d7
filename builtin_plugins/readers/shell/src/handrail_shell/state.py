"""What is known about the shell at one point of a script.

Each branch of a script works on its own copy of the state, and the copies are merged where the
branches meet.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from handrail_shell.drafts import AnyRun
from handrail_shell.syntax import Node
from handrail_shell.values import Stream, streams_in, unresolved

T = TypeVar("T")
ALTERNATIVES = 16
"""How many possible values of a variable, or possible directories, are kept apart."""
IN_FILE = "in a file"
"""An item of `Io.calls` that marks text from a file, which the agent may never have seen."""
LOCALS = "local names"
"""A pseudo-variable that lists the variables which the running function has declared local."""
LETTER_OPTIONS = {"e": "errexit", "f": "noglob", "v": "verbose", "x": "xtrace"}
OPTIONS = frozenset({*LETTER_OPTIONS.values(), "dotglob", "extendedglob", "nocaseglob", "nullglob"})
"""The shell options that the reader takes into account."""
_MOST_VARIABLES = 256
_MOST_EARLIER_RUNS = 128
Value = str | tuple[str, ...]
"""A string or an array."""


class UncertainCwd(str):
    """A working directory that may really be any folder in the worktrees of its repository."""


class History(NamedTuple):
    """The earlier programs that are known to have run, on every path to this point."""

    succeeded: tuple[AnyRun, ...] = ()
    under_errexit: tuple[AnyRun, ...] = ()
    """The programs that ran as statements of their own under `set -e`."""


def with_runs(earlier: tuple[AnyRun, ...], runs: Sequence[AnyRun]) -> tuple[AnyRun, ...]:
    """One list of a `History`, with more runs at its end."""
    added = [run for run in runs[-_MOST_EARLIER_RUNS:] if run not in earlier]
    return (*earlier, *added)[-_MOST_EARLIER_RUNS:]


class State(NamedTuple):
    cwds: tuple[str | None, ...]
    """The directories that the shell may be in. None stands for an unknown one."""
    variables: Mapping[str, tuple[Value, ...]] = {}
    """The values that each variable may have. `@` holds the positional arguments."""
    exported: frozenset[str] = frozenset()
    functions: Mapping[str, Node] = {}
    aliases: Mapping[str, str] = {}
    options: frozenset[str] = frozenset()
    remote: str | None = None
    history: History = History()

    def assign(self, values: Mapping[str, Value]) -> State:
        """The state with these variables set. Past the limit, the oldest become unknown."""
        variables = {**self.variables, **{name: (value,) for name, value in values.items()}}
        if len(variables) <= _MOST_VARIABLES:
            return self._replace(variables=variables)
        forgotten = list(islice(variables, len(variables) - _MOST_VARIABLES))
        for name in forgotten:
            del variables[name]
        return self._replace(variables=variables, exported=self.exported.difference(forgotten))

    def after_success_of(self, runs: Sequence[AnyRun]) -> State:
        """The state with these runs added to those that are known to have succeeded."""
        if not runs:
            return self
        succeeded = with_runs(self.history.succeeded, runs)
        return self._replace(history=History(succeeded, self.history.under_errexit))

    def environment(self) -> dict[str, str]:
        """The variables that the script has exported."""
        if not self.exported:
            return {}
        found = ((name, self.variables.get(name, ())) for name in sorted(self.exported))
        return {
            name: values[0] if len(values) == 1 else unresolved(f"${name}")
            for name, values in found
            if values and isinstance(values[0], str)
        }


class Outcome(NamedTuple):
    """The states after a command succeeds and after it fails. None means that it cannot."""

    ok: State | None
    failed: State | None

    @property
    def either(self) -> State | None:
        return merge(self.ok, self.failed)


def merge(first: State | None, second: State | None) -> State | None:
    """A state that allows for both of these states."""
    if first is None or second is None or first is second:
        return first or second
    cwds = tuple(dict.fromkeys(first.cwds + second.cwds))
    variables, exported = first.variables, first.exported | second.exported
    if second.variables is not variables:
        variables = {
            name: _merge_values(name, first.variables.get(name), second.variables.get(name))
            for name in list({**first.variables, **second.variables})[-_MOST_VARIABLES:]
        }
    return State(
        cwds if len(cwds) <= ALTERNATIVES else (*cwds[: ALTERNATIVES - 1], None),
        variables,
        exported if len(exported) <= _MOST_VARIABLES else exported.intersection(variables),
        _union(first.functions, second.functions),
        _union(first.aliases, second.aliases),
        first.options | second.options,
        first.remote,
        common_history(first.history, second.history),
    )


def common_history(first: History, second: History) -> History:
    """What is known to have run whichever of two paths was taken."""
    return first if first is second else History(*map(_in_both, first, second))


def _in_both(first: tuple[AnyRun, ...], second: tuple[AnyRun, ...]) -> tuple[AnyRun, ...]:
    if first[: len(second)] == second:
        return second
    return tuple(filter(set(second).__contains__, first))


def _union(first: Mapping[str, T], second: Mapping[str, T]) -> Mapping[str, T]:
    return first if first is second else {**first, **second}


def _merge_values(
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
    """A command's surroundings: its input, its output, and the constructs that enclose it."""

    out: list[Stream]
    stdin: Stream | None = None
    wrappers: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    """The functions, aliases and scripts that are running. `&` marks a fork."""
    returns: list[State] | None = None
    """Collects the state at each `return` of the enclosing function or sourced file."""
    breaks: list[State] | None = None
    """Collects the state at each `break` and `continue` of the enclosing loop."""
