"""Collects what a piece of code does, and turns that into effects.

Most calls become the shell command that does the same. Globs, links, working directories and
remote machines are then resolved in one place, the shell plugin.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from handrail import (
    Context,
    Effect,
    Opaque,
    Read,
    Run,
    Script,
    Send,
    Unknown,
    Write,
    cached_property,
)
from handrail.limits import PATH_LENGTH
from handrail_code.limits import PARSING, Budget
from handrail_code.values import Data, Handle, Source, concatenate, sources_in, word

_MOST_GROWTH = 1 << 24


class Output:
    def __init__(self, script: Script, context: Context) -> None:
        self.script, self.context, self.cwd = script, context, script.cwd
        self.budget = context.once(Budget)
        self.budget.spend(PARSING * len(script.source))
        self._place: dict[str, Any] = {"origin": script.origin, "remote": script.remote}
        self.home = script.origin.env.get("HOME") if script.origin else None
        """The value of HOME, if the command or the code sets it."""
        self._steps: list[tuple[Effect | Source | Handle, Path | None]] = []

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.script.source))

    def add(self, step: Effect | Source | Handle) -> None:
        self._steps.append((step, self.cwd))

    def code(self, language: str, source: str) -> None:
        self.budget.spend(PARSING * len(source))
        self.add(replace(self.script, language=language, source=source, cwd=self.cwd))

    def opaque(self, reason: str) -> None:
        self.add(Opaque(**self._place, reason=reason, text=self.script.source))

    def send(self, url: str, method: str, body: Sequence[object]) -> None:
        paths = (self._located(source.path, self.cwd) for source in sources_in(body))
        files = tuple(filter(None, paths))
        self.add(Send(**self._place, destination=url, method=method, files=files))

    def move_to(self, folder: str) -> None:
        self.budget.spend(PARSING * len(str(self.cwd)))
        self.cwd = self._located(folder, self.cwd)

    def _located(self, name: str | None, cwd: Path | None) -> Path | None:
        """The path of a plain local name. For any other it is None, and the shell resolves it."""
        if not name or isinstance(name, Unknown) or self.script.remote or "\0" in name:
            return None
        if name.startswith("/dev/") or name[1:2] == ":" or not (cwd or os.path.isabs(name)):
            return None
        joined = os.path.join(cwd or "", name)
        with suppress(ValueError):  # No file can have such a name.
            path = Path(os.path.realpath(joined)) if len(joined) <= PATH_LENGTH else None
            if self.script.cwd_known or os.path.isabs(name) or os.path.exists(joined):
                return path
        return None

    def effects(self) -> Iterator[Effect]:
        """The effects. Call it last, when it is known what was printed and what was written."""
        read: set[str | None] = set()
        own: set[str | None] = set()
        for step, cwd in self._steps:
            if isinstance(step, Source):
                read.add(step.path)
                if step.path not in own:
                    yield from self._read(step, cwd)
            elif isinstance(step, Handle):
                if not (step.appends or step.path in read):
                    own.add(step.path)
                yield self._written(step, cwd, edits=step.path in read)
            else:
                yield step

    def _read(self, source: Source, cwd: Path | None) -> Iterator[Effect]:
        origin = self.script.origin
        shown = source.shown and (origin is None or origin.shown)
        if source.path is None:
            names = (source.variable,) if source.variable else source.only
            if shown:
                run = Run(**self._place, program="printenv", args=names, operands=names)
                yield replace(run, described=True, text=origin.text if origin else "")
        elif path := self._located(source.path, cwd):
            yield Read(origin=origin, path=path, spelled=source.path, shown=shown)
        elif word(source.path) != Data.word:
            command = f"cat -- {word(source.path)}{'' if shown else ' >/dev/null'}"
            yield replace(self.script, language="bash", source=command, cwd=cwd)

    def _written(self, handle: Handle, cwd: Path | None, *, edits: bool) -> Effect:
        content = concatenate(handle.written)
        if not (path := self._located(handle.path, cwd)):
            command = "tee -a" if handle.appends else "tee"
            if edits:
                command = "sed -i -f -"
            source = f"{command} -- {word(handle.path)}"
            return replace(self.script, language="bash", source=source, cwd=cwd)
        write = partial(Write, origin=self.script.origin, path=path, spelled=handle.path)
        known = None if content == "${unknown}" else content
        if handle.appends or not edits:
            return write(mode="append" if handle.appends else "replace", text=known)
        from_itself = [source.path for source in sources_in([content])] == [handle.path]
        if from_itself and (replacements := getattr(content, "replacements", None)):
            added = "\n".join(new for _, new, _ in replacements)
            return write(mode="edit", text=added, edit=partial(apply_replacements, replacements))
        return write(mode="edit", text=known)


def apply_replacements(replacements: Sequence[tuple[str, str, bool]], text: str) -> str | None:
    """The text after the replacements, or None if it would grow too large."""
    most = len(text) + _MOST_GROWTH
    for old, new, everywhere in replacements:
        if len(text) + (text.count(old) if everywhere else 1) * len(new) > most:
            return None
        text = text.replace(old, new, -1 if everywhere else 1)
    return text
