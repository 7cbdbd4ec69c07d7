"""An index of the rules in force, so that a call is tested only against rules that may match."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from handrail import HandrailError, Run
from handrail_rules.packs import Pack

if TYPE_CHECKING:
    from handrail_rules.model import Rule

_ORIGINS = ("installed", "machine", "user", "project")


class Entry(NamedTuple):
    """A rule, as its pack and its position in that pack."""

    pack: Pack
    number: int

    @property
    def id(self) -> str:
        return str(self.pack.compiled["rules"][self.number]["id"])

    @property
    def rule(self) -> Rule:
        return self.pack.rule(self.number)


def _fixed_text(pattern: str) -> str:
    """Text that every path matching the pattern contains.

    An absolute pattern has none, because a symbolic link may lead from it to any other path.
    """
    if pattern.startswith(("~", "/")) or re.search(r"[\[\\:]", pattern):
        return ""
    return max((part.strip("/ ") for part in re.split(r"[*?]|^\./", pattern)), key=len)


def _id_is_taken(earlier: Entry, later: Entry) -> HandrailError:
    message = (
        f"In {later.pack.path}, the id '{later.id}' is taken by {earlier.pack.path}, "
        "so both rules apply."
    )
    hint = "Give the rule another id."
    if later.pack.origin == "project" and earlier.pack.origin in ("installed", "project"):
        hint += " If it is meant to replace the other rule, a person must run `handrail trust`."
    return HandrailError("bad_pack", message, hint)


class RuleIndex:
    """The rules of some packs, by id, by program and by the kind of effect that they match."""

    def __init__(self, packs: Iterable[Pack], replaced: frozenset[Entry] = frozenset()) -> None:
        self.replaced = replaced
        """The rules that are left out, because a later rule with the same id replaces them."""
        self.repeated: list[tuple[Entry, Entry]] = []
        """Each pair of an earlier and a later rule in force that have the same id."""
        unique: dict[Path, Pack] = {}
        for pack in sorted(packs, key=lambda pack: _ORIGINS.index(pack.origin)):
            unique.setdefault(pack.path, pack)
        self.packs = list(unique.values())
        self.problems = [(pack, pack.problem) for pack in self.packs if pack.problem]
        self.with_program_table = [pack for pack in self.packs if pack.program_table]
        self.by_id: dict[str, Entry] = {}
        self.kinds: dict[str, list[Entry]] = {}
        self._programs: dict[str, dict[str, list[Entry]]] = {}
        self._fragments: dict[str, list[tuple[str, Entry]]] = {}
        # The same content counts once: a pack may be both installed and copied into the project.
        added: dict[object, Pack] = {}
        for pack in self.packs:
            if added.setdefault(pack.compiled.get("hash", pack.path), pack) is pack:
                self._add(pack)
        self._prefixes = tuple(name[:-1] for name in self._programs if name.endswith("*"))

    def _add(self, pack: Pack) -> None:
        entries = (Entry(pack, number) for number in range(len(pack.compiled.get("rules", ()))))
        kept = {entry.number: entry for entry in entries if entry not in self.replaced}
        for entry in kept.values():
            first = self.by_id.setdefault(entry.id, entry)
            # A rule that moves from one installed pack to another is in both for a while.
            if first is not entry and pack.origin != "installed":
                self.repeated.append((first, entry))
                self.problems.append((pack, _id_is_taken(first, entry)))
        for kind, numbers in pack.compiled.get("kinds", {}).items():
            self.kinds.setdefault(kind, []).extend(kept[n] for n in numbers if n in kept)
        for program, operands in pack.compiled.get("programs", {}).items():
            known = self._programs.setdefault(program, {})
            for operand, numbers in operands.items():
                known.setdefault(operand, []).extend(kept[n] for n in numbers if n in kept)

    def for_path(self, kind: str, path: Path) -> dict[Entry, None]:
        """The rules of one kind whose path patterns may match this path."""
        if kind not in self._fragments:
            self._fragments[kind] = [
                (_fixed_text(pattern), entry)
                for entry in self.kinds.get(kind, ())
                for pattern in entry.pack.compiled["rules"][entry.number].get("paths", ["*"])
            ]
        text = path.as_posix()
        return {entry: None for fragment, entry in self._fragments[kind] if fragment in text}

    def for_program(self, name: str) -> list[Entry]:
        """The rules that name exactly this program."""
        return [entry for entries in self._programs.get(name, {}).values() for entry in entries]

    def for_run(self, run: Run) -> dict[Entry, None]:
        """The rules that name this program or its family, and one of its operands or none."""
        spellings = (run.program, run.program.lower(), run.family)
        names = [name for name in dict.fromkeys(spellings) if name in self._programs]
        if run.program.startswith(self._prefixes):
            names += [f"{prefix}*" for prefix in self._prefixes if run.program.startswith(prefix)]
        return {
            entry: None
            for name in names
            for operand in {"", *run.operands}
            for entry in self._programs[name].get(operand, ())
        }
