"""Looks programs up, and resolves families, `like` and inheritance from parent commands."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from handrail import HandrailError
from handrail_kit.programs._program import Program

Fields = Mapping[str, Any]
"""The validated keys of one entry, as JSON holds them."""
_INHERITED = (
    *("values", "attached", "pairs", "single_dash", "chdir", "use"),
    *("facts", "option_facts"),
)


def combine(earlier: Fields, later: Fields) -> Fields:
    """Merge two entries. Lists and tables add up, and for any other key the later entry wins."""
    if not earlier:
        return later
    combined = dict(earlier)
    for key, value in later.items():
        old = earlier.get(key)
        if isinstance(value, list) and isinstance(old, list) and key != "operands":
            combined[key] = list(dict.fromkeys(old + value))
        elif isinstance(value, dict) and isinstance(old, dict):
            combined[key] = old | value
        else:
            combined[key] = value
    return combined


def merge_tables(tables: Iterable[Mapping[str, Fields]]) -> dict[str, Fields]:
    """The entries of several tables as one table."""
    merged: dict[str, Fields] = {}
    for table in tables:
        for name, fields in table.items():
            merged[name] = combine(merged.get(name, {}), fields)
    return merged


class ProgramTable:
    """All the entries in force. Get it from `program_table`."""

    def __init__(self, entries: Mapping[str, Fields]) -> None:
        self._entries = entries
        self._heads = {
            member: name for name, fields in entries.items() for member in fields.get("family", ())
        }
        self._programs: dict[str, Program] = {}

    def find(self, program: str) -> Program | None:
        """The entry of a program. A version suffix is ignored, so `python3.12` finds `python`."""
        if " " in program:
            return None
        return self.named(program) or self.named(program.rstrip("0123456789.") or program)

    def family(self, program: str) -> str:
        """The first program of this program's family, or the program itself if it has no entry."""
        found = self.find(program)
        return self._heads.get(found.name, found.name) if found else program

    def named(self, name: str) -> Program | None:
        """The entry with exactly this name, such as `git stash push`."""
        if name not in self._programs:
            if self._written(name) is None:
                return None
            fields = self._resolved(name, ())
            frozen = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
            self._programs[name] = Program(name=name, **frozen)  # type: ignore[arg-type]
        return self._programs[name]

    def names(self) -> list[str]:
        """The name of every entry, without the entries that a family's members only share."""
        return sorted({*self._entries, *self._heads})

    def _written(self, name: str) -> Fields | None:
        """The keys written for this name, on top of those written for the head of its family."""
        program, space, subcommands = name.partition(" ")
        own = self._entries.get(name)
        head = self._heads.get(program)
        shared = self._entries.get(head + space + subcommands) if head else None
        return own if shared is None else combine(shared, own or {})

    def _resolved(self, name: str, asked_by: tuple[str, ...]) -> Fields:
        fields = self._written(name)
        if fields is None or name in asked_by:
            problem = "has no entry" if fields is None else "leads back to it"
            raise HandrailError(
                "bad_program_table",
                f"The entry for `{asked_by[0]}` is `like` `{name}`, which {problem}.",
                "Correct that entry in the plugin or rule pack that has it.",
            )
        asked_by = (*asked_by, name)
        if "like" in fields:
            fields = {**self._resolved(fields["like"], asked_by), "family": [], **fields}
        if parent_name := name.rpartition(" ")[0]:
            parent = self._resolved(parent_name, asked_by)
            if not parent.get("own_options"):
                fields = combine({key: parent[key] for key in _INHERITED if key in parent}, fields)
        return fields
