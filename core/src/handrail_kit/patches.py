"""Turns an agent's edits into effects: text replacements, `*** Begin Patch` text and unified diffs.

Agents miscount lines and get indentation wrong, and the programs that apply their patches forgive
that. So the readers here ignore line numbers, and find each hunk by its content.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from handrail import Delete, HandrailError, Write, lazy_pattern
from handrail.limits import checked_path
from handrail_kit.diffs import read_diff, unquote_name

__all__ = ["patch_effects", "replacement", "unified_diff_effects"]

_FILE_HEADER = lazy_pattern(r"\*\*\* (Add File|Update File|Delete File|Move to): *(.+)")
_UNIFIED_HEADER = lazy_pattern(r"^--- ([^\t\n]++).*\n\+\+\+ ([^\t\n]++).*\n", re.MULTILINE)
_MAIL_SIGNATURE = lazy_pattern(r"\n-- \n\d+\.\d.*", re.DOTALL)
_NO_FILE = "/dev/null"
_ADD, _UPDATE, _DELETE = "Add File", "Update File", "Delete File"


@dataclass
class _Hunk:
    anchor: str = ""
    """A line, such as a function's signature, after which the hunk is searched for."""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


@dataclass
class _FilePatch:
    action: str
    name: str
    moved_to: str = ""
    lines: list[str] = field(default_factory=list)


def replacement(path: Path, old: str, new: str, *, everywhere: bool = False) -> Write:
    """The effect of replacing `old` with `new` in a file, once or everywhere."""

    def edit(text: str) -> str | None:
        if not old:
            return None if text else new
        if old not in text:
            text = text.replace("\r\n", "\n")
        return text.replace(old, new, -1 if everywhere else 1) if old in text else None

    return Write(path=path, spelled=str(path), mode="edit", text=new, edit=edit)


def patch_effects(patch: str, cwd: Path) -> Iterator[Write | Delete]:
    """The effects of `*** Begin Patch` text. Raises `HandrailError` if it names no file."""
    for file in _read_begin_patch(patch):
        yield from _effects(file, cwd)


def unified_diff_effects(
    diff: str, cwd: Path, *, strip: int = 1, reverse: bool = False, target: str | None = None
) -> Iterator[Write | Delete]:
    """The writes and deletes of a unified diff, as `patch` or `git apply` would apply it.

    `strip` is the number of leading folders to drop from each name (`-p`), `reverse` undoes the
    diff (`-R`), and `target` is the file to patch in place of the one that the diff names. Text
    that names no file has no effects. Raises `HandrailError` if a name is too long.
    """
    for part in re.split(r"(?m)^(?=diff --git )", diff.replace("\r\n", "\n")):
        for old, new, body, renames in _unified_files(_MAIL_SIGNATURE.sub("\n", part)):
            names = (new, old) if reverse else (old, new)
            file = _unified_patch(*names, strip=strip, renames=renames)
            file.name = checked_path(target or file.name)
            file.lines = _unified_lines(body, reverse=reverse)
            yield from _effects(file, cwd)


def _unified_files(part: str) -> Iterator[tuple[str, str, str, bool]]:
    """Each file's old name, new name and hunks, and whether the file is renamed."""
    git_header = next(iter(read_diff(part)), None)
    renames = bool(git_header and git_header.status == "renamed")
    _, *pieces = _UNIFIED_HEADER.split(part)
    for old, new, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        yield unquote_name(old), unquote_name(new), body, renames
    # Git writes no `---` line for a pure rename, an empty file or a binary file.
    if git_header and not pieces:
        old, new = f"a/{git_header.old_name or git_header.name}", f"b/{git_header.name}"
        if renames:
            yield old, new, "", True
        elif git_header.status == "deleted":
            yield old, _NO_FILE, "", False
        elif git_header.status == "added":
            yield _NO_FILE, new, "", False
        else:
            yield old, new, "", False


def _unified_patch(old: str, new: str, *, strip: int, renames: bool) -> _FilePatch:
    old_name, new_name = old.split("/", strip)[-1], new.split("/", strip)[-1]
    if new == _NO_FILE:
        return _FilePatch(_DELETE, old_name)
    if old == _NO_FILE:
        return _FilePatch(_ADD, new_name)
    if renames:
        return _FilePatch(_UPDATE, old_name, moved_to=checked_path(new_name))
    return _FilePatch(_UPDATE, new_name)


def _unified_lines(body: str, *, reverse: bool) -> list[str]:
    signs = {"+": "-", "-": "+"} if reverse else {}
    lines = []
    for line in body.split("\n"):
        sign = line[:1]
        if sign == "@":
            lines.append("@@")
        elif sign in ("", " ", "+", "-"):
            lines.append(signs.get(sign, sign) + line[1:])
    return lines


def _read_begin_patch(patch: str) -> list[_FilePatch]:
    files: list[_FilePatch] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Hosts ignore a header's indentation. Reading too many headers only adds effects.
        header = _FILE_HEADER.fullmatch(line.strip()) if "*** " in line else None
        if header and header[1] != "Move to":
            files.append(_FilePatch(header[1], checked_path(header[2])))
        elif header and files:
            files[-1].moved_to = checked_path(header[2])
        elif files and not line.startswith("*** "):
            files[-1].lines.append(line)
    if not files:
        raise HandrailError(
            "bad_patch",
            "The patch names no file.",
            "Start each file with `*** Add File:`, `*** Update File:` or `*** Delete File:`.",
        )
    return files


def _effects(file: _FilePatch, cwd: Path) -> Iterator[Write | Delete]:
    named = cwd / file.name
    # A write follows a symbolic link, while a delete removes the link itself.
    written = Path(os.path.realpath(named))
    deleted = Path(os.path.realpath(named.parent), named.name)
    added = "".join(f"{line[1:]}\n" for line in file.lines if line.startswith("+"))
    edit = partial(_apply, file.lines)
    if file.action == _ADD:
        yield Write(path=written, spelled=file.name, text=added)
    elif file.action == _DELETE:
        yield Delete(path=deleted, spelled=file.name)
    elif file.moved_to:
        moved = Path(os.path.realpath(cwd / file.moved_to))
        yield Write(path=moved, spelled=file.moved_to, source=written)
        yield Write(path=moved, spelled=file.moved_to, mode="edit", text=added, edit=edit)
        if moved != deleted:
            yield Delete(path=deleted, spelled=file.name, moved_to=moved)
    else:
        yield Write(path=written, spelled=file.name, mode="edit", text=added, edit=edit)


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


def _searchable(lines: list[str]) -> str:
    """Lines without the blanks around them, joined so that one `find` matches whole lines."""
    return "\n" + "".join(f"{line.strip()}\n" for line in lines)


def _apply(patch_lines: list[str], text: str) -> str | None:
    """The patched text, or None if a hunk does not match. Hunks must match in order."""
    if not any(patch_lines):
        return text
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    haystack = _searchable(lines)
    result: list[str] = []
    appended: list[str] = []
    offset = lines_done = 0
    for hunk in _hunks(patch_lines):
        if not hunk.old:
            appended += hunk.new
            continue
        start = offset
        if hunk.anchor:
            start = max(offset, haystack.find(f"\n{hunk.anchor}\n", offset))
        needle = _searchable(hunk.old)
        if (found := haystack.find(needle, start)) < 0:
            return None
        first_line = lines_done + haystack.count("\n", offset, found)
        result += lines[lines_done:first_line] + hunk.new
        offset, lines_done = found + len(needle) - 1, first_line + len(hunk.old)
    return "".join(f"{line}\n" for line in result + lines[lines_done:] + appended)
