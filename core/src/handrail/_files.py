"""Files as gates see them: a change that a call proposes, and a file in a scan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from handrail._caching import cached_property
from handrail._effects import Delete, Effect, Write
from handrail._text import read_text


class Change:
    """What one tool call would do to the content of one file. The file is read on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        """The file's real path."""
        self.effects: list[Write | Delete] = []
        """The call's writes and deletes of this file, in order."""

    @property
    def deleted(self) -> bool:
        """Whether the file would be gone after the call."""
        return isinstance(self.effects[-1], Delete)

    @property
    def is_copy(self) -> bool:
        """Whether the call only copies or moves another file's content to this path."""
        return all(isinstance(e, Write) and e.source and e.text is None for e in self.effects)

    @cached_property
    def before(self) -> str:
        """The content on disk, or "" for a new file. After the tool has run, it is the new one."""
        return read_text(self.path) or ""

    @cached_property
    def after(self) -> str | None:
        """The content that would result, or None if only running the call would tell."""
        keeps = all(isinstance(e, Write) and (e.mode == "append" or e.edit) for e in self.effects)
        text: str | None = self.before if keeps else ""
        for effect in self.effects:
            text = "" if isinstance(effect, Delete) else _apply(text, effect)
        return text

    @cached_property
    def added(self) -> list[tuple[int | None, str]]:
        """The new lines with their numbers. If `after` is unknown, the known ones with None."""
        if self.after is None:
            texts = (e.text for e in self.effects if isinstance(e, Write) and e.text)
            return [(None, line) for text in texts for line in _lines(text)]
        return list(_new_lines(self.before, self.after))


def _new_lines(before: str, after: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that `after` adds, with their numbers. A line that only moved is not new."""
    old = Counter(_lines(before))
    for number, line in enumerate(_lines(after), 1):
        if old.get(line):
            old[line] -= 1
        else:
            yield number, line


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _apply(old: str | None, write: Write) -> str | None:
    """Return the content after one write. None stands for unknown content."""
    if write.mode == "edit":
        return write.edit(old) if write.edit and old is not None else None
    text = read_text(write.source) if write.text is None and write.source else write.text
    if write.mode == "append":
        return None if old is None or text is None else old + text
    return text


def collect_changes(effects: Iterable[Effect]) -> list[Change]:
    """Group the effects that change a known local file's content by that file."""
    changes: dict[Path, Change] = {}
    for effect in effects:
        if not isinstance(effect, Write | Delete) or effect.remote or not effect.path:
            continue
        if isinstance(effect, Delete) or effect.mode != "metadata":
            changes.setdefault(effect.path, Change(effect.path)).effects.append(effect)
    return list(changes.values())


@dataclass(frozen=True, kw_only=True)
class SourceFile:
    """One text file in a scan. It comes from the working tree, the index or a commit."""

    name: str
    """The path relative to the project or the scanned folder, with `/`."""
    data: bytes
    """The content in UTF-8."""
    added: frozenset[int] | None = None
    """In a diff, the numbers of the added lines. None means the whole file."""
    before: bytes | None = None
    """In a diff, the earlier content."""
    commit: str | None = None
    """In a scan of history, the commit that holds this version."""

    @cached_property
    def text(self) -> str:
        """The content as text."""
        return self.data.decode("utf-8-sig", "replace")

    def since(self, before: bytes) -> SourceFile:
        """Return this file as a diff from its earlier content."""
        lines = _new_lines(before.decode("utf-8-sig", "replace"), self.text)
        return replace(self, before=before, added=frozenset(number for number, _ in lines))
