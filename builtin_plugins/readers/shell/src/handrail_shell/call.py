"""One run of a program: its arguments, its input and output, and the commands that it starts.

The functions in `programs/`, called readers, each get a `Call` and record its effects.
"""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from handrail import HandrailError, Run, Script, Unknown
from handrail.limits import NESTING, PATH_LENGTH, too_deep
from handrail_kit.paths import is_absolute
from handrail_kit.programs import Condition, Program, ProgramTable
from handrail_shell.arguments import UNLISTED, Arguments
from handrail_shell.drafts import AnyRun, Draft
from handrail_shell.recorder import Recorder, with_fresh_name
from handrail_shell.state import Io, Outcome, State, UncertainCwd
from handrail_shell.values import Stream, concatenate, streams_in, upstream_runs

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell

Reader = Callable[["Call"], Outcome | None]
"""Records a call's effects. It returns None unless it knows more than that the call may fail."""


@cache
def reader_of(entry: Program) -> Reader:
    name = entry.reader or _default_reader(entry)
    try:
        reader: Reader = pkgutil.resolve_name(f"handrail_shell.programs.{name}")
    except (ImportError, AttributeError) as error:
        raise HandrailError(
            "bad_program_table",
            f"The entry for `{entry.name}` names the reader `{name}`, which does not exist.",
            "Correct that entry in the plugin or rule pack that has it.",
        ) from error
    return reader


def _default_reader(entry: Program) -> str:
    if entry is UNLISTED:
        return "unlisted:read"
    if entry.runs_sql:
        return "databases:client"
    return "output_folders:by_table" if entry.empties else "general:by_table"


def program_name(word: str, table: ProgramTable) -> str:
    """The program that the first word of a command names, without its folder or `.exe`."""
    name = word.rpartition("/")[2]
    if isinstance(word, Unknown):
        is_computed = name == word or any(character in name for character in "$`)}")
        return word if is_computed else name
    name = name.rpartition("\\")[2].removeprefix("=")  # zsh expands `=rm` to the path of `rm`.
    if name.lower().endswith((".exe", ".cmd")):
        return name[:-4].lower()
    if name.islower() or table.find(name):
        return name
    # A disk that ignores letter case runs `rm` for `RM`. The shell's own commands are exact.
    entry = table.find(name.lower())
    return name.lower() if entry and not entry.reader.startswith("builtins:") else name


class Call(Recorder):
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
        self.program = program_name(argv[0], shell.programs)
        self.arguments = self.sort(shell.programs.find(self.program) or UNLISTED, argv[1:])
        self.entry, self.flags = self.arguments.entry, self.arguments.flags
        self.operands, self.rest = self.arguments.operands, self.arguments.rest
        self.words = self.operands + self.rest
        """For a program that runs another one: its operands and everything after them."""
        self.output = Stream()
        self.final = self
        """The innermost call, if this one is a wrapper."""
        self.succeeds_with: list[AnyRun] = []
        """The programs that it starts and whose failure would make it fail too."""

    def sort(self, entry: Program, args: Sequence[str]) -> Arguments:
        """Sort words into options and operands by an entry of the table."""
        return Arguments(self.shell.programs, entry, args)

    def has(self, *names: str) -> bool:
        return not self.flags.keys().isdisjoint(names)

    def values(self, *names: str) -> list[str]:
        self.budget.spend(len(self.arguments.options))  # A reader may ask once for each operand.
        return [option.value for option in self.arguments.options if option.name in names]

    def value(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    def values_with_role(self, role: str) -> list[str]:
        """The values of the options that have this role in the table."""
        return [option.value for option in self.arguments.options if option.role == role]

    def holds(self, condition: Condition) -> bool:
        """Whether a key of the entry is `true`, or lists an option that was given."""
        return condition if isinstance(condition, bool) else self.has(*condition)

    def perform(self) -> Outcome:
        """Record the call's effects, and return the states in which it can end."""
        self.shell.step()
        if "xtrace" in self.state.options:  # The trace prints each word after expansion.
            Stream(sources=streams_in([*self.argv, *self.env.values()])).show()
        for folder in self.values_with_role("chdir"):
            self.move_to(folder)
        if not self.entry.wrapper:
            self.record_run()
        outcome = None
        if not self.holds(self.entry.dry) and not self._asks_for_help():
            self._record_option_effects()
            outcome = reader_of(self.entry)(self)
        if self.final is self:
            self.record_run()
            self.io.out.append(self.output)
        ok, failed = outcome or (self.state, self.state)
        if self.run and self.program:
            self.succeeds_with.insert(0, self.run)
        return Outcome(ok and ok.after_success_of(self.succeeds_with), failed)

    def _asks_for_help(self) -> bool:
        return len(self.argv) == 2 and self.argv[1] in ("--help", "--version")

    def move_to(self, folder: str) -> None:
        """Change the directory of this call only, as `git -C` does."""
        moved = self.cwd if folder in ("", ".") else self.locate(with_fresh_name(folder))
        uncertain = moved and isinstance(self.cwd, UncertainCwd) and not is_absolute(folder)
        self.cwd = UncertainCwd(moved) if uncertain else moved

    def record_run(self) -> Draft:
        """Record the `Run` effect, unless that has been done, and return it."""
        if self.run:
            return self.run
        flags, operands = self.flags, [*self.arguments.subcommands, *self.operands]
        if self.rest:
            rest = self.sort(UNLISTED, self.rest)
            flags, operands = rest.flags | flags, operands + rest.operands
        stdin = self.io.stdin
        inputs = streams_in([*self.argv, *self.env.values()])
        if stdin:
            inputs.append(stdin)
            self.budget.spend(len(stdin.text or ""))
        # These start no program and print no variable, so the environment need not be copied.
        ignores_environment = self.program in ("cd", "export") and bool(operands)
        inherited = {} if ignores_environment else self.state.environment()
        piped_from = upstream_runs(inputs)
        self.run = self.record(
            Run,
            origin=self.shell.origin,
            program=self.program,
            family=self.shell.programs.family(self.program),
            args=tuple(self.argv[1:]),
            flags=flags,
            operands=tuple(operands),
            cwd=self.path(self.cwd),
            cwd_known=not isinstance(self.cwd, UncertainCwd),
            env={**inherited, **self.env},
            wrappers=self.io.wrappers,
            stdin=stdin.text if stdin else None,
            piped_from=piped_from,
            shown=False,
            described=self._is_described(),
            text=self.text,
            facts=self._facts(),
            after_success_of=self.state.history.succeeded,
            after_errexit_of=self.state.history.under_errexit,
        )
        self.shell.runs.append(self.run)
        self.output.run, self.output.runs = self.run, (*piped_from, self.run)
        return self.run

    def _is_described(self) -> bool:
        if self._asks_for_help() and "/" not in self.argv[0]:
            return True
        return self.entry.described and not self.holds(self.entry.unless)

    def _facts(self) -> dict[str, str]:
        entry = self.entry
        if entry is UNLISTED:
            return {"unlisted": "true"}
        facts = dict(entry.facts)
        if entry.language:
            facts["language"] = entry.language
        if entry.sql_dialect:
            facts["sql_dialect"] = entry.sql_dialect
        if entry.sql_target:
            facts["sql_target"] = entry.sql_target
        for name, options in entry.option_facts.items():
            if (value := self.value(*options.split())) is not None:
                facts[name] = value
        if entry.prints_secret and self._prints_secret():
            facts["prints_secret"] = "true"
        return facts

    def _prints_secret(self) -> bool:
        entry = self.entry
        if not self.holds(entry.prints_secret) or self.has("--help", "-help", *entry.secret_unless):
            return False
        if not entry.secret_operand:
            return True
        return any(re.search(entry.secret_operand, word[:PATH_LENGTH]) for word in self.words)

    def add_fact(self, name: str, value: str) -> None:
        self.record_run().fields["facts"][name] = value

    def describe(self, described: bool = True) -> None:
        """Say whether the recorded effects are all that the program does to files."""
        self.record_run().update(described=described)

    def _record_option_effects(self) -> None:
        for _, value, role in self.arguments.options:
            if role == "read":
                self.add_to_output(self.input(value))
            elif role == "use":
                self.input(value)
            elif role in ("write", "append") and value != "-":
                self.write(value, mode="append" if role == "append" else "replace")

    def input(self, word: str = "-", **fields: object) -> Stream:
        """Read a file, or the standard input for `-`."""
        if word in ("-", "/dev/stdin"):
            stream = self.io.stdin or Stream()
            self.budget.spend(len(stream.text or ""))
            return stream
        return self.read(word, **fields)

    def inputs(self, words: Sequence[str]) -> list[Stream]:
        """Read these files, or the standard input if there are none."""
        return [self.input(word) for word in words or ["-"]]

    def add_to_output(self, *streams: Stream) -> None:
        """Record that the output contains some of the content of these streams."""
        if not self.holds(self.entry.quiet):
            self.output.sources += streams

    def set_output(self, streams: Sequence[Stream]) -> None:
        """Record that the output is exactly the content of these streams."""
        whole = concatenate(streams)
        self.output.text, self.output.file = whole.text, whole.file
        self.output.names = whole.names
        self.output.sources.append(whole)

    def opaque(self, reason: str) -> None:
        self.shell.opaque(reason, self.text, self.state)

    def script(self, language: str, source: str, **fields: object) -> None:
        """Record code in another language, for the plugin that reads that language."""
        fields = {"env": self.record_run().get("env"), **fields}
        cwd, known = self.path(self.cwd), not isinstance(self.cwd, UncertainCwd)
        self.record(Script, language=language, source=source, cwd=cwd, cwd_known=known, **fields)

    def _inner_io(self, *, stdin: bool) -> Io:
        if len(self.io.wrappers) >= NESTING:
            raise too_deep()
        wrappers = (*self.io.wrappers, self.program)
        return self.io._replace(wrappers=wrappers, stdin=self.io.stdin if stdin else None)

    def execute(
        self, argv: Sequence[str], env: Mapping[str, str] = {}, *, state: State | None = None
    ) -> Outcome:
        """Record a program that this one starts, and whose failure it passes on."""
        if state is None:
            state, env = self.state._replace(cwds=(self.cwd,)), {**self.env, **env}
        self.budget.spend_on([*argv, *env])
        inner = Call(self.shell, state, self._inner_io(stdin=True), argv, env, self.text)
        outcome = inner.perform()
        self.succeeds_with += inner.succeeds_with
        if not self.run:
            self.final = inner.final
        return outcome

    def child(self, arguments: Sequence[str] = (), name: str = "sh") -> State:
        """The state in which a shell that this program starts would begin."""
        variables = {**self.state.environment(), **self.env}
        start = State(
            cwds=(self.cwd,),
            exported=frozenset(variables),
            functions=self.state.functions,
            remote=self.state.remote,
            history=self.state.history,
        )
        return start.assign({**variables, "0": name, "@": tuple(arguments)})

    def shell_out(
        self, text: str, state: State | None = None, *, stdin: bool = True, file: str | None = None
    ) -> Sequence[AnyRun]:
        """Record the commands of a new shell, which come from `file` if that is given.

        Returns the runs that have succeeded if that shell succeeds.
        """
        self.record_run()
        start = state or self.child()
        io = self._inner_io(stdin=stdin)._replace(returns=None, breaks=None)
        ok = self.shell.in_subshell(
            start, lambda: self.shell.source(text, start, io, self.argv[0], file)
        )
        return ok.history.succeeded if ok else ()
