"""Reads the unified diffs that git and GitHub produce.

For a patch that an agent wrote, whose line counts may be wrong, use `handrail_kit.patches`.
"""

from __future__ import annotations

import codecs
import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from handrail import HandrailError, cached_property

__all__ = ["DiffLine", "FileDiff", "Hunk", "HunkRange", "hunk_ranges", "read_diff", "unquote_name"]


class DiffLine(NamedTuple):
    """One line of a hunk."""

    kind: str
    """`+` for an added line, `-` for a removed line, and a space for an unchanged line."""
    text: str
    """The line without that sign and without the final `\\n`."""
    number: int
    """Its number in the new file or, for a removed line, in the old file."""


class HunkRange(NamedTuple):
    """The four numbers of a hunk's `@@` line."""

    old_start: int
    old_lines: int
    new_start: int
    new_lines: int


class Hunk(NamedTuple):
    """One changed region of a file."""

    range: HunkRange
    lines: tuple[DiffLine, ...]


@dataclass(frozen=True)
class FileDiff:
    """One file's part of a diff. Build one directly from the `patch` that GitHub's API gives."""

    name: str
    patch: str = ""
    """The text of the hunks, from the first `@@` line on."""
    status: str = "modified"
    """`added`, `deleted`, `modified`, `renamed` or `copied`."""
    old_name: str | None = None
    """The earlier name of a renamed or copied file."""
    binary: bool = False
    old_blob: str = ""
    """The id of the earlier content, which git may have abbreviated. It is empty for a new file."""
    new_mode: str = ""
    """The mode of a new file, or the new mode of a file whose mode changed."""

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        """The parsed hunks. Raises `HandrailError` if they are cut short or miscounted."""
        from unidiff.errors import UnidiffParseError
        from unidiff.patch import PatchSet

        try:
            parsed = PatchSet(f"--- a\n+++ b\n{self.patch}")[0]
        except UnidiffParseError as error:
            message = f"The diff of {self.name} is not valid: {str(error).partition(':')[0]}."
            raise HandrailError("bad_diff", message) from error
        hunks = []
        for hunk in parsed:
            lines = tuple(
                DiffLine(line.line_type, line.value.removesuffix("\n"), number)
                for line in hunk
                if (number := line.target_line_no or line.source_line_no)
            )
            old = (hunk.source_start, hunk.source_length)
            hunks.append(Hunk(HunkRange(*old, hunk.target_start, hunk.target_length), lines))
        return tuple(hunks)

    @property
    def added(self) -> list[DiffLine]:
        """The added lines."""
        return [line for hunk in self.hunks for line in hunk.lines if line.kind == "+"]

    @property
    def old_text(self) -> str:
        """The removed and unchanged lines that the diff shows."""
        lines = (line for hunk in self.hunks for line in hunk.lines)
        return "\n".join(line.text for line in lines if line.kind != "+")

    @property
    def new_text(self) -> str:
        """The added and unchanged lines at their real line numbers, with empty lines between."""
        lines: list[str] = []
        for hunk in self.hunks:
            for line in hunk.lines:
                if line.kind != "-":
                    lines += [""] * (line.number - 1 - len(lines))
                    lines.append(line.text)
        return "\n".join(lines)


def hunk_ranges(patch: str) -> list[HunkRange]:
    """Where each hunk of a patch lies. The hunks' lines are neither read nor checked."""
    from unidiff.constants import RE_HUNK_HEADER

    headers = re.finditer(RE_HUNK_HEADER.pattern, patch, re.MULTILINE)
    return [HunkRange(*(int(number or 1) for number in found.groups()[:4])) for found in headers]


def unquote_name(name: str) -> str:
    """A file's real name. Git prints a name that has special characters as a quoted C string."""
    if len(name) < 2 or name[0] != '"' or name[-1] != '"':
        return name
    try:
        return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])
    except ValueError:
        return name


def read_diff(text: str) -> list[FileDiff]:
    """The files of a diff with `diff --git a/NAME b/NAME` headers. Hunks are parsed on demand."""
    return [_file_diff(part) for part in re.split(r"(?m)^diff --git ", text)[1:]]


def _file_diff(part: str) -> FileDiff:
    """unidiff reads only the hunks, because it misreads the header of a name that has ` b/`."""
    header, first_hunk, hunks = part.partition("\n@@ ")
    both_names, _, header = header.partition("\n")
    keys = "(?:rename|copy) (?:from|to)|(?:new|deleted) file mode|new mode|index"
    facts: dict[str, str] = dict(re.findall(rf"(?m)^({keys}) (.*)", header))
    # Unless the file was renamed or copied, the two halves of the line have the same length.
    name = unquote_name(both_names[len(both_names) // 2 + 1 :]).removeprefix("b/")
    status, old_name = "modified", None
    if "new file mode" in facts:
        status = "added"
    elif "deleted file mode" in facts:
        status = "deleted"
    for verb, participle in (("rename", "renamed"), ("copy", "copied")):
        if f"{verb} to" in facts and f"{verb} from" in facts:
            name, old_name = unquote_name(facts[f"{verb} to"]), unquote_name(facts[f"{verb} from"])
            status = participle
    return FileDiff(
        name=name,
        patch=first_hunk.removeprefix("\n") + hunks,
        status=status,
        old_name=old_name,
        binary=bool(re.search("(?m)^(Binary files |GIT binary patch)", header)),
        old_blob="" if status == "added" else facts.get("index", "").partition("..")[0],
        new_mode=facts.get("new file mode") or facts.get("new mode", ""),
    )
