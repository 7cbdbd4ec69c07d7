"""The tables that say what programs' arguments mean. docs/reading-commands.md gives the format."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from handrail import Unknown
from handrail_shell.values import derived

OPTION_ROLES = ("read", "use", "write", "append", "chdir", "sql", "sql_file", "code", "script")
CONDITIONS = ("described", "unless", "quiet", "recursive", "dry", "given", "ends")
_INHERITED = ("values", "attached", "pairs", "single_dash", "chdir", "use")


class Spec:
    """One program or subcommand."""

    def __init__(self, name: str, entry: dict[str, Any]) -> None:
        def words(key: str) -> list[str]:
            value = entry.get(key, "")
            return ["always"] if value is True else list((value or "").split())

        self.name, self.entry = name, entry
        self.roles = {option: role for role in OPTION_ROLES for option in words(role)}
        self.pairs = set(words("pairs"))
        self.values = {*words("values"), *self.roles, *self.pairs}
        self.attached = set(words("attached"))
        self.switches = set(words("switches"))
        self.operands = words("operands")
        self.conditions = {key: set(words(key)) for key in CONDITIONS}
        self.single_dash: bool = entry.get("single_dash", False)
        self.stops: int = entry.get("stops", 0)
        self.reader: str = entry.get("reader", "")
        self.wrapper: bool = entry.get("wrapper", False)

    def spell_out(self, option: str) -> str:
        """The long option that an abbreviation stands for, where the table lists them."""
        if not self.switches or option in self.switches or option in self.values:
            return option
        fitting = [known for known in self.switches | self.values if known.startswith(option)]
        shortest = min(fitting, key=len, default=option)
        return shortest if all(known.startswith(shortest) for known in fitting) else option


UNLISTED = Spec("", {})


@cache
def entries() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for file in sorted(Path(__file__).with_name("tables").glob("*.toml")):
        for heading, entry in tomllib.loads(file.read_text("utf-8")).items():
            names = [""]
            for level in heading.split(" "):
                for parent in names:
                    found.setdefault(parent, {})
                names = [f"{n} {word}".lstrip() for n in names for word in level.split("|")]
            found.update({each: found.get(each, {}) | entry for each in names})
    return found


@cache
def spec_named(name: str) -> Spec:
    entry = dict(entries()[name])
    if "like" in entry:
        entry = spec_named(entry.pop("like")).entry | entry
    if parent := name.rpartition(" ")[0]:
        above = spec_named(parent).entry
        for key in () if above.get("own_options") else _INHERITED:
            if key in above:
                entry[key] = f"{above[key]} {entry[key]}" if key in entry else above[key]
    return Spec(name, entry)


def find_spec(program: str) -> Spec:
    for name in (program, program.rstrip("0123456789.")):
        if name in entries() and " " not in name:
            return spec_named(name)
    return UNLISTED


class Arguments:
    """A program's arguments, sorted by its table."""

    def __init__(self, spec: Spec, args: Sequence[str]) -> None:
        self.spec = spec
        self.options: list[tuple[Spec, str, str]] = []
        """Each option with a value, in order, with the table that it belongs to."""
        self.subcommands: list[str] = []
        self.operands: list[str] = []
        self.rest: list[str] = []
        """What follows the operand at which its own options stop."""
        self._pending = list(args[::-1])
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
                if any(name in self._given for name in self.spec.conditions["ends"]):
                    self._stop()
            else:
                self._operand(word)

    def _stop(self) -> None:
        self.rest = self._pending[::-1]
        self._pending.clear()

    def _operand(self, word: str) -> None:
        name = "" if self.operands or isinstance(word, Unknown) else f"{self.spec.name} {word}"
        if name and name in entries():
            if self.spec.entry.get("own_options"):  # `git -C dir switch` is no `switch -C`.
                self._given = {k: v for k, v in self._given.items() if k not in self.spec.roles}
            self.subcommands.append(word)
            self.spec = spec_named(name)
            return
        self.operands.append(word)
        if len(self.operands) == self.spec.stops:
            self._stop()

    def _option(self, word: str) -> None:
        spec = self.spec
        name, equals, value = word.partition("=")
        if len(word) == 3 and equals and name in spec.values:  # As in `cut -d=`.
            self._note(name, [equals])
        elif word[1] == "-" or spec.single_dash or name in spec.values or name in spec.switches:
            name = spec.spell_out(name) if word[1] == "-" else name
            self._note(name, [derived(word, value)] if equals else self._following(name))
        elif word[1:].isdigit() or (isinstance(word, Unknown) and word[1] in "$`"):
            self._note(word, [])
        else:
            self._bundle(word)

    def _bundle(self, word: str) -> None:
        for index, letter in enumerate(word[1:], 2):
            name = f"-{letter}"
            if (
                name in self.spec.values
                or name in self.spec.attached
                or word.startswith("=", index)
            ):
                attached = word[index:]
                value = derived(word, attached.removeprefix("=") or attached)
                self._note(name, [value] if attached else self._following(name))
                return
            self._note(name, [])

    def _following(self, name: str) -> list[str]:
        spec = self.spec
        count = 2 if name in spec.pairs else name in spec.values and name not in spec.attached
        return [self._pending.pop() for _ in range(min(count, len(self._pending)))]

    def _note(self, name: str, values: list[str]) -> None:
        self._given.setdefault(name, []).extend(values)
        self.options += [(self.spec, name, value) for value in values[-1:]]
