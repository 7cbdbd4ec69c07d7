"""All the rules that apply to a request, indexed so that a call meets only those near it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from handrail import Context, HandrailError, Run
from handrail.state import config_dir
from handrail_rules.lock import PROJECT_LOCK, USER_LOCK, read_lock, vendored_file
from handrail_rules.packs import Pack, bad_pack, compile_pack, load, until_changed

if TYPE_CHECKING:
    from handrail.settings import Policy
    from handrail_rules.model import Rule

_ORIGINS = ("installed", "user", "project")


class Entry(NamedTuple):
    pack: Pack
    number: int

    @property
    def rule(self) -> Rule:
        return self.pack.rule(self.number)


def _fixed_text(pattern: str) -> str:
    """Text that every match holds. A place on the machine may resolve to any other."""
    if pattern.startswith(("~", "/")) or re.search(r"[\[\\:]", pattern):
        return ""
    return max((part.strip("/ ") for part in re.split(r"[*?]|^\./", pattern)), key=len)


class Book:
    def __init__(self, packs: tuple[Pack, ...]) -> None:
        unique: dict[Path, Pack] = {}
        for pack in sorted(packs, key=lambda pack: _ORIGINS.index(pack.origin)):
            unique.setdefault(pack.path, pack)
        self.packs = list(unique.values())
        self.problems = [(pack, pack.problem) for pack in self.packs if pack.problem]
        self.by_id: dict[str, Entry] = {}
        self.kinds: dict[str, list[Entry]] = {}
        self._programs: dict[str, dict[str, list[Entry]]] = {}
        self._fragments: dict[str, list[tuple[str, Entry]]] = {}
        for pack in self.packs:
            self._add(pack)
        self._prefixes = tuple(name[:-1] for name in self._programs if name.endswith("*"))

    def _add(self, pack: Pack) -> None:
        """A rule with a taken id stays in force: else one pack could put out another's rule."""
        rules = pack.compiled.get("rules", ())
        entries = [Entry(pack, number) for number in range(len(rules))]
        for entry, rule in zip(entries, rules, strict=True):
            first = self.by_id.setdefault(rule["id"], entry)
            if first is not entry:
                taken = f"the id '{rule['id']}' is taken by the pack '{first.pack.name}'"
                self.problems.append((pack, bad_pack(pack.path, taken)))
        for kind, numbers in pack.compiled.get("kinds", {}).items():
            self.kinds.setdefault(kind, []).extend(entries[n] for n in numbers)
        for program, operands in pack.compiled.get("programs", {}).items():
            known = self._programs.setdefault(program, {})
            for operand, numbers in operands.items():
                known.setdefault(operand, []).extend(entries[n] for n in numbers)

    def near_path(self, kind: str, path: Path) -> dict[Entry, None]:
        """The rules of a kind with a pattern whose fixed text is in this path."""
        if kind not in self._fragments:
            self._fragments[kind] = [
                (_fixed_text(pattern), entry)
                for entry in self.kinds.get(kind, ())
                for pattern in entry.pack.compiled["rules"][entry.number].get("paths", ["*"])
            ]
        text = path.as_posix()
        return {entry: None for fragment, entry in self._fragments[kind] if fragment in text}

    def near(self, run: Run) -> dict[Entry, None]:
        """The rules that name this program, and one of its operands or none."""
        names = [run.program] if run.program in self._programs else []
        if run.program.startswith(self._prefixes):
            names += [f"{prefix}*" for prefix in self._prefixes if run.program.startswith(prefix)]
        return {
            entry: None
            for name in names
            for operand in {"", *run.operands}
            for entry in self._programs[name].get(operand, ())
        }


class _Declared(NamedTuple):
    inline: tuple[Pack, ...] = ()
    listed: tuple[tuple[Path, str, str], ...] = ()
    """A policy file's folder, a file or glob that it lists, and its origin."""
    left_out: tuple[str, ...] = ()


@lru_cache(maxsize=64)
def _declared(policy: Policy) -> _Declared:
    if not any(b"rules" in layer.content for layer in policy.layers):
        return _Declared()
    from handrail_rules.model import PackFile, RulesSettings

    inline, listed = [], []
    for layer, given in policy.given(RulesSettings):
        origin = "project" if layer.from_project else "user"
        listed += [(layer.path.parent, name, origin) for name in given.packs]
        if given.rule:
            written = PackFile.model_construct(rule=given.rule)
            inline.append(Pack(layer.path, origin, compile_pack(written), inline=written))
    return _Declared(tuple(inline), tuple(listed), tuple(policy.section(RulesSettings).without))


@lru_cache(maxsize=256)
def _joined(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(name)))


def _listed(folder: Path, name: str) -> list[Path]:
    names = glob.glob(os.path.expanduser(name), root_dir=folder) if "*" in name else [name]
    return [_joined(folder, each) for each in sorted(names) or [name]]


def _pins(lock: Path, origin: str) -> list[Pack | tuple[Path, str | None]]:
    try:
        return [(vendored_file(lock, name), pin.sha256) for name, pin in read_lock(lock).items()]
    except HandrailError as error:  # Rules only add findings, so they can stay unchecked.
        files = [(file, None) for file in sorted(lock.parent.glob("*.toml"))]
        return [Pack(lock, origin, {}, error), *files]


def lock_file(context: Context, origin: str) -> Path:
    if origin == "user":
        return _joined(config_dir(), USER_LOCK)
    return _joined(context.root, PROJECT_LOCK)


def _packs(context: Context) -> Iterator[Pack]:
    inline, listed, left_out = _declared(context.policy)
    for offer in context.ask("handrail_rules"):
        pack = load(offer.path, offer.origin)
        if not (left_out and pack.origin == "installed" and pack.name in left_out):
            yield pack
    enclosing = (layer.path.parent for layer in context.policy.layers if layer.from_project)
    locks = {_joined(folder, PROJECT_LOCK): "project" for folder in (context.root, *enclosing)}
    for lock, origin in (locks | {lock_file(context, "user"): "user"}).items():
        for found in until_changed(_pins, lock, origin):
            yield found if isinstance(found, Pack) else load(found[0], origin, found[1])
    yield from inline
    for folder, name, origin in listed:
        yield from (load(path, origin) for path in _listed(folder, name))


_book = lru_cache(maxsize=32)(Book)


def _open(context: Context) -> Book:
    return _book(tuple(_packs(context)))


def rulebook(context: Context) -> Book:
    return context.once(_open)
