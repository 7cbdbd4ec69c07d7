"""Collects the table from plugins and rule packs.

Validating the plugins' files needs pydantic, which is slow to import. The validated entries are
therefore cached in the state folder, under a hash of the files' content.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from handrail import Context, HandrailError, Registry, as_text, provided_by
from handrail.state import Store, digest
from handrail_kit.programs._table import Fields, ProgramTable, merge_tables

_CACHE_VERSION = 1


@dataclass(frozen=True)
class Entries:
    """The `[programs]` table of one rule pack."""

    key: str
    """A hash of the pack's content. Two objects with the same key count as equal."""
    entries: Mapping[str, Mapping[str, Any]] = field(compare=False)
    """What `validate_entries` returned for the table."""


@provided_by("rules")
class PackPrograms(Protocol):
    """The service through which rule packs add to the table of programs."""

    def tables(self) -> Sequence[Entries]:
        """The tables of the packs in force.

        An entry can hide a program's effects, so a project's pack is included only if a person
        has trusted it.
        """


def program_table(context: Context) -> ProgramTable:
    """The table of programs in force for this request."""
    return context.observe(_table_in_force, context)


def validate_entries(programs: object) -> dict[str, Mapping[str, Any]]:
    """Check a `[programs]` table, and return its entries in a form that JSON can hold.

    Raises `ValueError`, with a text that names the entry and the key.
    """
    from handrail_kit.programs._validation import validate

    return validate(programs)


def _table_in_force(context: Context) -> ProgramTable:
    files = tuple(Registry(context).program_tables())
    packs = context.service(PackPrograms)
    return _merged(files, tuple(packs.tables()) if packs else ())


@lru_cache(maxsize=16)
def _merged(files: tuple[Path, ...], packs: tuple[Entries, ...]) -> ProgramTable:
    return ProgramTable(merge_tables([_from_plugins(files), *(pack.entries for pack in packs)]))


@lru_cache(maxsize=16)
def _from_plugins(files: tuple[Path, ...]) -> dict[str, Fields]:
    contents = {path: _read(path) for path in sorted(files)}
    content_hash = digest(b"\0".join(contents.values()))
    store = Store(f"programs/{digest(str(list(contents)))}", _CACHE_VERSION)
    with suppress(HandrailError):
        cached = store.read()
        if cached.get("hash") == content_hash:
            return dict(cached["entries"])
    parsed = [_parse(path, content) for path, content in contents.items()]
    # The other files are merged after the defaults, so their keys win.
    parsed.sort(key=lambda table: not table[0])
    entries = merge_tables(table for _, table in parsed)
    with suppress(OSError):
        store.write({"hash": content_hash, "entries": entries})
    return entries


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _bad_table(path, error.strerror) from error


def _parse(path: Path, content: bytes) -> tuple[bool, dict[str, Fields]]:
    """Whether the file is marked as holding defaults, and its entries."""
    import tomllib

    try:
        data = tomllib.loads(as_text(content, "strict"))
        if stray := sorted(data.keys() - {"programs", "defaults"}):
            raise ValueError(f"`{stray[0]}` must be inside the table `[programs]`")
        return bool(data.get("defaults")), validate_entries(data.get("programs", {}))
    except ValueError as error:
        raise _bad_table(path, error) from error


def _bad_table(path: Path, problem: object) -> HandrailError:
    return HandrailError(
        "bad_program_table",
        f"The table of programs {path} is not valid: {problem}.",
        "Correct the file, or remove the plugin that it belongs to.",
    )
