"""Edits as effects: text replacement, and the `*** Begin Patch` format that several hosts use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from handrail._effects import Delete, Write
from handrail._errors import HandrailError
from handrail.limits import checked_path

_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): *(.+)")


def replacement(path: Path, old: str, new: str, *, everywhere: bool = False) -> Write:
    """The effect of replacing `old` with `new` in a file."""

    def edit(text: str) -> str | None:
        if not old:
            return None if text else new
        if old not in text:
            text = text.replace("\r\n", "\n")
        return text.replace(old, new, -1 if everywhere else 1) if old in text else None

    return Write(path=path, spelled=str(path), mode="edit", text=new, edit=edit)


@dataclass
class _Hunk:
    anchor: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


@dataclass
class _Section:
    action: str
    name: str
    moved_to: str = ""
    lines: list[str] = field(default_factory=list)


def patch_effects(patch: str, cwd: Path) -> Iterator[Write | Delete]:
    """The writes and deletes of a patch. Raises `HandrailError` if it names no file."""
    for section in _sections(patch):
        named = cwd / section.name
        target = Path(os.path.realpath(named))
        entry = Path(os.path.realpath(named.parent), named.name)
        added = "".join(f"{line[1:]}\n" for line in section.lines if line.startswith("+"))
        edit = partial(_apply, section.lines)
        if section.action == "Add File":
            yield Write(path=target, spelled=section.name, text=added)
        elif section.action == "Delete File":
            yield Delete(path=entry, spelled=section.name)
        elif section.moved_to:
            moved = Path(os.path.realpath(cwd / section.moved_to))
            yield Write(path=moved, spelled=section.moved_to, source=target)
            yield Write(path=moved, spelled=section.moved_to, mode="edit", text=added, edit=edit)
            if moved != entry:
                yield Delete(path=entry, spelled=section.name, moved_to=moved)
        else:
            yield Write(path=target, spelled=section.name, mode="edit", text=added, edit=edit)


def _sections(patch: str) -> list[_Section]:
    sections: list[_Section] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Hosts trim a header's indentation; reading too many headers only adds effects.
        header = _HEADER.fullmatch(line.strip()) if "*** " in line else None
        if header and header[1] != "Move to":
            sections.append(_Section(header[1], checked_path(header[2])))
        elif header and sections:
            sections[-1].moved_to = checked_path(header[2])
        elif sections and not line.startswith("*** "):
            sections[-1].lines.append(line)
    if not sections:
        raise HandrailError(
            "bad_patch",
            "The patch names no file.",
            "Start each file with `*** Add File:`, `*** Update File:` or `*** Delete File:`.",
        )
    return sections


def _hunks(lines: list[str]) -> list[_Hunk]:
    hunks = [_Hunk()]
    for line in "\n".join(lines).rstrip("\n").split("\n"):
        if line.startswith("@@"):
            hunks.append(_Hunk(line[2:].strip()))
            continue
        if not line.startswith("+"):
            hunks[-1].old.append(line[1:])
        if not line.startswith("-"):
            hunks[-1].new.append(line[1:])
    return hunks


def _apply(patch_lines: list[str], text: str) -> str | None:
    """Hunks match in order, ignoring the blanks around each line, as the hosts allow."""
    if not any(patch_lines):
        return text
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    haystack = "\n" + "".join(f"{line.strip()}\n" for line in lines)
    result: list[str] = []
    appended: list[str] = []
    offset = done = 0
    for hunk in _hunks(patch_lines):
        start = max(offset, haystack.find(f"\n{hunk.anchor}\n", offset)) if hunk.anchor else offset
        if not hunk.old:
            appended += hunk.new
            continue
        needle = "\n" + "".join(f"{line.strip()}\n" for line in hunk.old)
        if (found := haystack.find(needle, start)) < 0:
            return None
        first = done + haystack.count("\n", offset, found)
        result += lines[done:first] + hunk.new
        offset, done = found + len(needle) - 1, first + len(hunk.old)
    return "".join(f"{line}\n" for line in result + lines[done:] + appended)
