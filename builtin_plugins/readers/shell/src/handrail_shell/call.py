"""One run of a program, and the effects that its table gives it."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from handrail import Run, Script, Unknown
from handrail.limits import NESTING, too_deep
from handrail_shell.actor import Actor, folder_name
from handrail_shell.state import Anywhere, Io, Outcome, State
from handrail_shell.table import UNLISTED, Arguments, find_spec
from handrail_shell.values import Stream, amend, concatenate, runs_behind, streams_in

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell


@cache
def _reader(name: str) -> Callable[[Call], Outcome | None]:
    reader: Callable[[Call], Outcome | None] = pkgutil.resolve_name(
        f"handrail_shell.programs.{name}"
    )
    return reader


def _program(word: str) -> str:
    name = word.rpartition("/")[2]
    if isinstance(word, Unknown):
        return word if name == word or any(sign in name for sign in "$`)}") else name
    name = name.rpartition("\\")[2]
    if name.lower().endswith((".exe", ".cmd")):
        return name[:-4].lower()
    if name.islower() or find_spec(name) is not UNLISTED:
        return name
    # A disk that ignores letter case runs `rm` for `RM`. The shell's own commands are exact.
    spec = find_spec(name.lower())
    is_builtin = spec.entry.get("reader", "").startswith("builtins:")
    return name if spec is UNLISTED or is_builtin else name.lower()


class Call(Actor):
    def __init__(
        self,
        shell: Shell,
        state: State,
        io: Io,
        argv: Sequence[str],
        env: Mapping[str, str],
        text: str,
    ) -> None:
        super().__init__(shell, state)
        self.io, self.argv, self.env, self.text = io, argv, env, text
        self.program = _program(argv[0])
        self.arguments = Arguments(find_spec(self.program), argv[1:])
        self.spec, self.flags = self.arguments.spec, self.arguments.flags
        self.operands, self.rest = self.arguments.operands, self.arguments.rest
        self.words = self.operands + self.rest
        """For a program that runs another: its operands, and all that follows them."""
        self.output = Stream()
        self.final = self
        """The call that a wrapper comes down to."""

    def has(self, *names: str) -> bool:
        return not self.flags.keys().isdisjoint(names)

    def values(self, *names: str) -> list[str]:
        self.budget.spend(len(self.arguments.options))  # Readers may ask for each operand.
        return [value for _, name, value in self.arguments.options if name in names]

    def value(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    def given_as(self, role: str) -> list[str]:
        """The values of the options that the table gives this role."""
        return [v for spec, name, v in self.arguments.options if spec.roles.get(name) == role]

    def holds(self, condition: str) -> bool:
        """Whether a table's key is true, or names an option that was given."""
        names = self.spec.conditions[condition]
        return "always" in names or not self.flags.keys().isdisjoint(names)

    def perform(self) -> Outcome:
        self.shell.step()
        if "xtrace" in self.state.options:  # The trace prints each word as expanded.
            Stream(sources=streams_in([*self.argv, *self.env.values()])).show()
        for folder in self.given_as("chdir"):
            self.move_to(folder)
        if not self.spec.wrapper:
            self.announce()
        outcome = None
        if not self.holds("dry") and not self._asks_for_help():
            self._option_effects()
            outcome = _reader(self.spec.reader or "general:by_table")(self)
        if self.final is self:
            self.announce()
            self.io.out.append(self.output)
        return outcome or Outcome(self.state, self.state)

    def _asks_for_help(self) -> bool:
        return len(self.argv) == 2 and self.argv[1] in ("--help", "--version")

    def move_to(self, folder: str) -> None:
        moved = self.cwd if folder in ("", ".") else self.locate(folder_name(folder))
        relative = moved and isinstance(self.cwd, Anywhere) and not folder.startswith("/")
        self.cwd = Anywhere(moved) if relative else moved

    def announce(self) -> None:
        """Note the `Run`, unless that is done."""
        if self.run:
            return
        flags, operands = self.flags, [*self.arguments.subcommands, *self.operands]
        if self.rest:
            rest = Arguments(UNLISTED, self.rest)
            flags, operands = rest.flags | flags, operands + rest.operands
        stdin = self.io.stdin
        inputs = streams_in([*self.argv, *self.env.values()]) + ([stdin] if stdin else [])
        self.budget.spend(len(stdin.text or "") if stdin else 0)
        informs = self._asks_for_help() and "/" not in self.argv[0]
        # These start nothing and print no variable, so a long line need not copy them all.
        stays_inside = self.program in ("cd", "export") and bool(operands)
        inherited = {} if stays_inside else self.state.environment()
        self.run = self.note(
            Run,
            origin=self.shell.origin,
            program=self.program,
            args=tuple(self.argv[1:]),
            flags=flags,
            operands=tuple(operands),
            cwd=self.path(self.cwd),
            cwd_known=not isinstance(self.cwd, Anywhere),
            env={**inherited, **self.env},
            wrappers=self.io.wrappers,
            stdin=stdin.text if stdin else None,
            piped_from=runs_behind(inputs),
            shown=False,
            described=informs or (self.holds("described") and not self.holds("unless")),
            text=self.text,
        )
        self.output.run, self.output.runs = self.run, (*self.run.piped_from, self.run)

    def describe(self, described: bool = True) -> None:
        """Say whether the effects noted are all that it does to files."""
        amend(self.run, described=described)

    def _option_effects(self) -> None:
        for spec, name, value in self.arguments.options:
            role = spec.roles.get(name)
            if role == "read":
                self.pass_on(self.input(value))
            elif role == "use":
                self.input(value)
            elif role in ("write", "append") and value != "-":
                self.write(value, mode="append" if role == "append" else "replace")

    def input(self, word: str = "-", **fields: object) -> Stream:
        """Read a file, or for `-` the standard input."""
        if word in ("-", "/dev/stdin"):
            stream = self.io.stdin or Stream()
            self.budget.spend(len(stream.text or ""))
            return stream
        return self.read(word, **fields)

    def inputs(self, words: Sequence[str]) -> list[Stream]:
        """Read these files, or without any the standard input."""
        return [self.input(word) for word in words or ["-"]]

    def pass_on(self, *streams: Stream) -> None:
        """Its output carries what these streams hold."""
        if not self.holds("quiet"):
            self.output.sources += streams

    def copy_out(self, streams: Sequence[Stream]) -> None:
        """Its output is just what these streams hold."""
        whole = concatenate(streams)
        self.output.text, self.output.file = whole.text, whole.file
        self.output.names = whole.names
        self.output.sources.append(whole)

    def opaque(self, reason: str) -> None:
        self.shell.opaque(reason, self.text, self.state)

    def script(self, language: str, source: str) -> None:
        """Hand code in another language to the plugin that reads it."""
        cwd, known = self.path(self.cwd), not isinstance(self.cwd, Anywhere)
        self.note(Script, language=language, source=source, cwd=cwd, cwd_known=known)

    def _inside(self, stdin: bool) -> Io:
        if len(self.io.wrappers) >= NESTING:
            raise too_deep()
        wrappers = (*self.io.wrappers, self.program)
        return self.io._replace(wrappers=wrappers, stdin=self.io.stdin if stdin else None)

    def execute(
        self, argv: Sequence[str], env: Mapping[str, str] = {}, *, state: State | None = None
    ) -> Outcome:
        """Run another program on this one's behalf."""
        if state is None:
            state, env = self.state._replace(cwds=(self.cwd,)), {**self.env, **env}
        self.budget.spend_on([*argv, *env])
        inner = Call(self.shell, state, self._inside(stdin=True), argv, env, self.text)
        outcome = inner.perform()
        if not self.run:
            self.final = inner.final
        return outcome

    def child(self, arguments: Sequence[str] = (), name: str = "sh") -> State:
        """The state in which a shell that this program starts would begin."""
        variables = {**self.state.environment(), **self.env}
        start = State((self.cwd,), {}, frozenset(variables), self.state.functions)
        start = start._replace(remote=self.state.remote)
        return start.assign({**variables, "0": name, "@": tuple(arguments)})

    def shell_out(self, text: str, state: State | None = None, *, stdin: bool = True) -> None:
        """Run text in a new shell."""
        self.announce()
        io = self._inside(stdin)._replace(returns=None, breaks=None)
        self.shell.source(text, state or self.child(), io, self.argv[0])
