"""Walks through a script as bash would, and records its effects without causing them."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, reduce
from pathlib import Path
from typing import Any

from handrail import Context, Effect, HandrailError, Opaque, Script, Unknown, lazy_pattern
from handrail.limits import NESTING, too_deep
from handrail_kit.programs import program_table
from handrail_shell import drafts, syntax
from handrail_shell.commands import run_simple, variants
from handrail_shell.disk import Disk
from handrail_shell.drafts import AnyRun, Draft
from handrail_shell.expansion import Expander
from handrail_shell.grammar import parse
from handrail_shell.limits import CHARACTERS, PARSING, Budget, too_large
from handrail_shell.parameters import Unset, lookup, subscript
from handrail_shell.patterns import matches
from handrail_shell.redirects import Redirection
from handrail_shell.state import (
    ALTERNATIVES,
    IN_FILE,
    History,
    Io,
    Outcome,
    State,
    UncertainCwd,
    common_history,
    merge,
    with_runs,
)
from handrail_shell.values import (
    Chosen,
    Stream,
    chosen,
    concatenate,
    drop_repeated_output,
    streams_in,
    unresolved,
)

_ROUNDS = 256
_UNROLLED_STEPS = 2000
_FILE_STEPS = 3000
_STEPS = 20_000
_COUNTING = lazy_pattern(r"(\w++)=(\d{1,9});\1<(=?)(\w{1,9});(?:\1\+\+|\+\+\1|\1\+=1)")


def effects_of(script: Script, context: Context) -> list[Effect]:
    cwd = script.cwd.as_posix() if script.cwd else None
    if cwd and not script.cwd_known:
        cwd = UncertainCwd(cwd)
    origin = script.origin
    history = History(origin.after_success_of, origin.after_errexit_of) if origin else History()
    state = State((cwd,), remote=script.remote, history=history)
    if script.env:
        state = state._replace(exported=frozenset(script.env)).assign(script.env)
    if script.args is not None:
        state = state.assign({"@": script.args})
    shell, io = Shell(context, script), Io([], calls=(IN_FILE,) if script.location else ())
    try:
        with shell.file_limits(script.location, state) if script.location else nullcontext():
            shell.run_to_exit(parse(script.source, script.line_locations), state, io)
    except RecursionError:
        raise too_deep() from None
    if origin is None or origin.shown:
        for stream in io.out:
            stream.show()
    return drafts.build(shell.effects, shell.runs)


class Shell:
    """Reads one script. It has a method for each kind of syntax node."""

    def __init__(self, context: Context, script: Script) -> None:
        self.context = context
        self.origin: AnyRun | None = script.origin
        """The program that runs the commands which are being read."""
        self.location = script.location
        """The file and line of the command that is being read."""
        self.disk, self.budget = Disk(context), context.once(Budget)
        self.programs = program_table(context)
        self.effects: list[Draft] = []
        self.runs: list[Draft] = []
        """Every `Run` in the order of creation, even those that were dropped from `effects`."""
        self.successful_exits = 0
        """How many `exit` commands that may report success have been read."""
        self.steps = 0
        self.traps: list[tuple[str, State, Io, str]] = []
        """The text of each trap, with the state, the `Io` and the location where it was set."""
        self._most_steps = _STEPS + len(script.source)
        self.git_aliases: dict[str, str] = {}
        self.sourced = False
        """Whether a file has been sourced, so that functions may have come from it."""
        self._paths = {script.cwd.as_posix(): script.cwd} if script.cwd else {}

    def path(self, text: str) -> Path:
        return self._paths.get(text) or self._paths.setdefault(text, Path(text))

    def opaque(self, reason: str, text: str, state: State) -> None:
        place = {"remote": state.remote, "location": self.location}
        self.effects.append(Draft(Opaque, reason=reason, text=text, **place))

    @contextmanager
    def caused_by(self, run: Draft) -> Iterator[None]:
        """Make `run` the origin of the programs that are recorded meanwhile."""
        outer, self.origin = self.origin, run
        try:
            yield
        finally:
            self.origin = outer

    @property
    def past_unroll_limit(self) -> bool:
        """Whether so many steps have been read that alternatives are no longer kept apart."""
        return self.steps > _UNROLLED_STEPS

    def step(self) -> None:
        self.steps += 1
        if self.steps > self._most_steps:
            raise too_large(f"{self._most_steps} steps")

    @contextmanager
    def file_limits(self, text: str, state: State) -> Iterator[None]:
        """Apply the limits for script files. Past them, the rest of the file becomes `Opaque`.

        A command past a limit is refused, but the agent cannot split up a file as it can a command.
        """
        before = self._most_steps, self.budget.reserved
        self._most_steps = min(self._most_steps, self.steps + _FILE_STEPS, 3 * _FILE_STEPS)
        self.budget.reserved = CHARACTERS // 2
        try:
            yield
        except (HandrailError, RecursionError):
            self.opaque("the script is too large to follow", text, state)
        finally:
            self._most_steps, self.budget.reserved = before

    def run(self, node: syntax.Node, state: State, io: Io) -> Outcome:
        try:
            return _WALKERS[type(node)](self, node, state, io)
        except Unset:
            return Outcome(None, state)

    def in_subshell(self, start: State, run: Callable[[], Outcome]) -> State | None:
        """Call `run` for a separate shell. Returns `start` as it is if that shell succeeds.

        Only the history can have changed. The result is None if the shell cannot succeed.
        """
        exits = self.successful_exits
        ok = run().ok
        if self.successful_exits > exits:  # After `exit 0`, the later commands have not run.
            return start
        return ok and start._replace(history=ok.history)

    def run_to_exit(self, node: syntax.Node, state: State, io: Io) -> None:
        """Run a script, and then its traps with the variables that it has at its end."""
        end = self.run(node, state, io).either
        for text, when_set, trap_io, location in self.traps:
            self.location = location
            variables = dict(when_set.variables)
            if end and trap_io.wrappers == io.wrappers:
                variables |= end.variables
            self.source(text, when_set._replace(variables=variables), trap_io, "trap")

    def source(
        self, text: str, state: State, io: Io, name: str, file: str | None = None
    ) -> Outcome:
        """Run text that a command hands to a shell. Unknown parts of the text stay unknown."""
        if len(io.calls) >= NESTING:
            raise too_deep()
        if isinstance(text, Unknown):
            self.opaque("the code to run is computed", text, state)
            if getattr(text, "whole", True):
                return Outcome(state, state)
        self.budget.spend(PARSING * len(text))
        locations: tuple[str, ...] = ()
        if file:
            shown = self.context.name(self.path(file))
            locations = tuple(f"{shown}:{line + 1}" for line in range(text.count("\n") + 1))
        return self.run(parse(str(text), locations), state, io._replace(calls=(*io.calls, name)))

    def block(self, node: syntax.Block, state: State, io: Io) -> Outcome:
        outcome = Outcome(state, None)
        for step in node.steps:
            if not (current := outcome.either):
                break
            outcome = self.run(step, current, io)
            if outcome.ok and "errexit" in current.options and type(step) is syntax.Simple:
                going_on = _after_errexit(current, outcome.ok)
                outcome = Outcome(going_on, going_on if outcome.failed else None)
        return outcome

    def chain(self, node: syntax.Chain, state: State, io: Io) -> Outcome:
        ok, failed = Outcome(state, None)
        self.budget.spend(len(node.links))
        has_fallback = any(operator == "||" for operator, _ in node.links)
        skipped_failure, first_output = False, len(io.out)
        for operator, link in node.links:
            if operator == "&&" and ok:
                folders = len(self.disk.folders)
                outcome = self.run(link, ok, io)
                # Making a folder is assumed to work, so `cp -r a b && cd b` ends in one directory.
                prepares = len(self.disk.folders) > folders and link is not node.links[-1][1]
                ok = outcome.ok
                if has_fallback or not (prepares and ok):
                    failed = merge(failed, outcome.failed)
                elif outcome.failed:
                    skipped_failure = True
            elif operator == "||" and failed:
                fallback_output = len(io.out)
                outcome = self.run(link, failed, io)
                if ok:
                    drop_repeated_output(io.out, first_output, fallback_output)
                ok, failed = merge(ok, outcome.ok), outcome.failed
        if skipped_failure and (either := failed or ok):
            # That assumption must not count as proof that the command succeeded.
            failed = either._replace(history=common_history(either.history, state.history))
        return Outcome(ok, failed)

    def pipeline(self, node: syntax.Pipeline, state: State, io: Io) -> Outcome:
        stdin = io.stdin
        for stage in node.stages:
            out: list[Stream] = []
            inner = Io(out, stdin, io.wrappers, (*io.calls, "&"))
            ok = self.in_subshell(state, partial(self.run, stage, state, inner))
            stdin = concatenate(out)
        io.out.extend(out)
        return Outcome(ok or state, state)  # The last stage gives the status.

    def subshell(self, node: syntax.Subshell, state: State, io: Io) -> Outcome:
        calls = (*io.calls, "&") if node.background else io.calls
        inner = Io(io.out, io.stdin, io.wrappers, calls)
        ok = self.in_subshell(state, partial(self.run, node.body, state, inner))
        return Outcome(state if node.background else ok, state)

    def negation(self, node: syntax.Not, state: State, io: Io) -> Outcome:
        ok, failed = self.run(node.body, state, io)
        return Outcome(failed, ok)

    def redirected(self, node: syntax.Redirected, state: State, io: Io) -> Outcome:
        redirection = Redirection(Expander(self, state, io), node.redirects)
        outcome = self.run(node.body, state, redirection.io)
        redirection.finish()
        return outcome

    def branches(self, node: syntax.If, state: State, io: Io) -> Outcome:
        remaining: State | None = state
        ends = []
        for condition, body in node.branches:
            if not remaining:
                break
            taken, remaining = (
                self.run(condition, remaining, io) if condition else (remaining, None)
            )
            ends.append(taken and self.run(body, taken, io).either)
        return _any_of([*ends, remaining])

    def case(self, node: syntax.Case, state: State, io: Io) -> Outcome:
        expander = Expander(self, state, io)
        subject = expander.text(node.subject)
        ends, falls_into = [], False
        for words, body, falls_through in node.arms:
            patterns = [expander.text(word) for word in words]
            unsure = falls_into or any(isinstance(text, Unknown) for text in (subject, *patterns))
            matched = [None] if unsure else [matches(subject, pattern) for pattern in patterns]
            unsure = None in matched
            if unsure or any(matched):
                ends.append(self.run(body, state, io).either)
                falls_into |= falls_through
                if not (unsure or falls_through):
                    return _any_of(ends)
        return _any_of([*ends, state])

    def for_loop(self, node: syntax.For, state: State, io: Io) -> Outcome:
        ends = []
        for variant in variants(state, node.words or ()):
            expander = Expander(self, variant, io)
            given = lookup(expander, "@") if node.words is None else expander.arguments(node.words)
            items: Sequence[str] = [unresolved(f"${node.name}")]
            if isinstance(given, tuple | list):
                items = given
            if not items and any("$(" in word.text for word in node.words or ()):
                items = [Chosen("{}")]  # The list may have grown by the time it runs.
            ends.append(self._unroll(node.name, items, node.body, variant, io))
        return _any_of(ends)

    def count(self, node: syntax.Count, state: State, io: Io) -> Outcome:
        """Unroll a short `for ((i = 0; i < n; i++))` if there is an array that it may index."""
        expander = Expander(self, state, io)
        header = "".join(expander.text(node.header).split())
        name, numbers = header.partition("=")[0], range(0)
        has_array = any(isinstance(values[0], tuple) for values in state.variables.values())
        found = has_array and _COUNTING.fullmatch(header)
        if found and (end := subscript(expander, found[4])).isdecimal():
            last = int(end[:9]) if found[3] == "=" else int(end[:9]) - 1
            numbers = range(int(found[2]), last + 1)
        items = [*map(str, numbers)] if len(numbers) <= ALTERNATIVES else []
        return _any_of(
            [self._unroll(name, items or [unresolved(f"${name}")], node.body, state, io)]
        )

    def _unroll(
        self,
        name: str,
        items: Sequence[str],
        body: syntax.Node,
        state: State,
        io: Io,
        read: syntax.Simple | None = None,
    ) -> State:
        """Run a loop's body once for each item, or once for an unknown if there are too many.

        `read` is the loop's `read` command, if that splits each item into several variables.
        """
        self.budget.spend_on(items)
        if len(items) > (1 if self.past_unroll_limit else _ROUNDS):
            prefix = posixpath.commonprefix(["" if isinstance(i, Unknown) else i for i in items])
            items = [unresolved(f"${name}", prefix, streams_in(items))]
        for item in map(chosen, items):
            left: list[State] = []
            entered = state.assign({name: item})
            if read:
                line = Stream(None, streams_in([item]), names=[item].copy)
                entered = self.run(read, state, io._replace(stdin=line)).ok or state
            end = self.run(body, entered, io._replace(breaks=left)).either
            state = reduce(merge, left, end) or state
        return state

    def while_loop(self, node: syntax.While, state: State, io: Io) -> Outcome:
        if (read := _reads_lines(node.condition)) and io.stdin and (lines := io.stdin.lines()):
            _, name, *more = (word.text for word in read.words if word.text.isidentifier())
            inside, splits = io._replace(stdin=None), read if more else None
            return _any_of([self._unroll(name, lines, node.body, state, inside, splits)])
        # The second round starts from the first one's changes. More follow while they must run.
        ends: list[State | None] = []
        for done in range(_ROUNDS):
            entered, skipped = self.run(node.condition, state, io)
            left: list[State] = []
            end = entered and self.run(node.body, entered, io._replace(breaks=left)).either
            ends += [skipped, *left]
            after = reduce(merge, left, end)
            if (
                not after
                or self.past_unroll_limit
                or (done and skipped)
                or not _has_changed(entered, after)
            ):
                break
            state = after
        return _any_of([*ends, after])

    def function(self, node: syntax.Function, state: State, io: Io) -> Outcome:
        self.budget.spend(len(state.functions) + 1)
        return Outcome(state._replace(functions={**state.functions, node.name: node.body}), None)

    def unparsed(self, node: syntax.Unparsed, state: State, io: Io) -> Outcome:
        self.opaque("it could not be parsed", node.text, state)
        return self.run(node.recovered, state, io)


def _after_errexit(before: State, ok: State) -> State:
    """The state after a statement under `set -e`, which is assumed but not known to succeed."""
    succeeded, under_errexit = before.history
    statement = [run for run in ok.history.succeeded if run not in succeeded]
    return ok._replace(history=History(succeeded, with_runs(under_errexit, statement)))


def _any_of(states: Sequence[State | None]) -> Outcome:
    state = reduce(merge, states, None)
    return Outcome(state, state)


def _has_changed(before: State | None, after: State) -> bool:
    """Whether a round changed the directory, or a variable that it had started with."""
    if before is None or before.cwds != after.cwds:
        return True
    return any(after.variables.get(name) != value for name, value in before.variables.items())


def _reads_lines(condition: syntax.Node) -> syntax.Simple | None:
    """The `read` command, if the condition is like that of `while IFS= read -r line`."""
    if isinstance(condition, syntax.Chain):
        condition = condition.links[0][1]
    if not isinstance(condition, syntax.Simple):
        return None
    words = [word.text for word in condition.words if word.text.isidentifier()]
    return condition if len(words) > 1 and words[0] == "read" else None


_WALKERS: dict[type, Callable[[Shell, Any, State, Io], Outcome]] = {
    syntax.Simple: run_simple,
    syntax.Block: Shell.block,
    syntax.Chain: Shell.chain,
    syntax.Pipeline: Shell.pipeline,
    syntax.Subshell: Shell.subshell,
    syntax.Not: Shell.negation,
    syntax.Redirected: Shell.redirected,
    syntax.If: Shell.branches,
    syntax.Case: Shell.case,
    syntax.For: Shell.for_loop,
    syntax.Count: Shell.count,
    syntax.While: Shell.while_loop,
    syntax.Function: Shell.function,
    syntax.Unparsed: Shell.unparsed,
}
