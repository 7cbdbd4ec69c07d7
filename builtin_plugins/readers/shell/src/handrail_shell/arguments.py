"""Sorts a program's arguments into subcommands, options and operands, by its table entry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from handrail import Unknown
from handrail_kit.programs import Program, ProgramTable
from handrail_shell.values import derived

UNLISTED = Program()
"""The entry of every program that the table does not list."""


class Option(NamedTuple):
    """An option that was given with a value."""

    name: str
    value: str
    role: str | None
    """Its role, such as `write`, in the entry of the command that it was given to."""


class Arguments:
    def __init__(self, table: ProgramTable, entry: Program, args: Sequence[str]) -> None:
        self._table = table
        self.entry = entry
        """The entry of the program, or of its innermost subcommand."""
        self.options: list[Option] = []
        self.subcommands: list[str] = []
        self.operands: list[str] = []
        self.rest: list[str] = []
        """The words that are not the program's own, such as the command after `sudo`."""
        self._pending = list(reversed(args))
        self._given: dict[str, list[str]] = {}
        self._sort()
        self.flags = {name: tuple(values) for name, values in self._given.items()}

    def _sort(self) -> None:
        pending = self._pending
        while pending:
            word = pending.pop()
            if word == "--":
                self._given["--"] = pending[::-1]
                while pending:
                    self._operand(pending.pop())
            elif len(word) > 1 and word[0] == "-":
                self._option(word)
                if any(name in self._given for name in self.entry.ends):
                    self._stop()
            else:
                self._operand(word)

    def _stop(self) -> None:
        self.rest = self._pending[::-1]
        self._pending.clear()

    def _operand(self, word: str) -> None:
        may_be_subcommand = not self.operands and not isinstance(word, Unknown)
        if may_be_subcommand and (entry := self._table.named(f"{self.entry.name} {word}")):
            if self.entry.own_options:  # In `git -C dir switch`, `-C` is not an option of `switch`.
                self._given = {k: v for k, v in self._given.items() if k not in self.entry.roles}
            self.subcommands.append(word)
            self.entry = entry
            return
        self.operands.append(word)
        if len(self.operands) == self.entry.stops:
            self._stop()

    def _option(self, word: str) -> None:
        entry = self.entry
        name, equals, value = word.partition("=")
        is_long, takes_value = word[1] == "-", name in entry.value_options
        if len(word) == 3 and equals and takes_value:  # As in `cut -d=`.
            self._add(name, [equals])
        elif is_long or entry.single_dash or takes_value or name in entry.switches:
            name = entry.full_option(name) if is_long else name
            self._add(name, [derived(word, value)] if equals else self._take_values(name))
        elif word[1:].isdigit() or (isinstance(word, Unknown) and word[1] in "$`"):
            self._add(word, [])
        else:
            self._bundle(word)

    def _bundle(self, word: str) -> None:
        """Read short options that share one dash. The first that takes a value ends them."""
        for end, letter in enumerate(word[1:], 2):
            name = f"-{letter}"
            takes_value = name in self.entry.value_options or name in self.entry.attached
            if takes_value or word.startswith("=", end):
                attached = word[end:]
                value = derived(word, attached.removeprefix("=") or attached)
                self._add(name, [value] if attached else self._take_values(name))
                return
            self._add(name, [])

    def _take_values(self, name: str) -> list[str]:
        """Remove and return the following words that are values of this option."""
        if name in self.entry.pairs:
            count = 2
        elif name in self.entry.value_options and name not in self.entry.attached:
            count = 1
        else:
            return []
        return [self._pending.pop() for _ in range(min(count, len(self._pending)))]

    def _add(self, name: str, values: list[str]) -> None:
        self._given.setdefault(name, []).extend(values)
        if values:
            self.options.append(Option(name, values[-1], self.entry.roles.get(name)))
