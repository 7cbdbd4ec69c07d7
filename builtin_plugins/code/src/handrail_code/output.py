"""Collects what code does, and gives it as effects.

Most of it is handed on as the shell command that does the same, so that globs, links, folders
and other machines are worked out in one place.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from handrail import Effect, Opaque, Read, Run, Script, Send, Unknown, Write
from handrail_code.values import Data, Handle, Source, concatenate, sources_in, word


class Output:
    def __init__(self, script: Script) -> None:
        self.script, self.cwd = script, script.cwd
        self.home = script.origin.env.get("HOME") if script.origin else None
        """Another home than the user's, if the command or the code sets one."""
        self._steps: list[tuple[Effect | Source | Handle, Path | None]] = []

    def add(self, step: Effect | Source | Handle) -> None:
        self._steps.append((step, self.cwd))

    def code(self, language: str, source: str) -> None:
        self.add(replace(self.script, language=language, source=source, cwd=self.cwd))

    def opaque(self, reason: str) -> None:
        script = self.script
        self.add(
            Opaque(origin=script.origin, remote=script.remote, reason=reason, text=script.source)
        )

    def send(self, url: str, method: str, body: Sequence[object]) -> None:
        paths = (self._located(source.path, self.cwd) for source in sources_in(body))
        self.add(
            Send(
                origin=self.script.origin,
                remote=self.script.remote,
                destination=url,
                method=method,
                files=tuple(path for path in paths if path),
            )
        )

    def move_to(self, folder: str) -> None:
        self.cwd = self._located(folder, self.cwd)

    def _located(self, name: str | None, cwd: Path | None) -> Path | None:
        """None for all that is left to the shell's reader."""
        if not name or isinstance(name, Unknown) or self.script.remote or "\0" in name:
            return None
        if name.startswith("/dev/") or name[1:2] == ":" or not (cwd or os.path.isabs(name)):
            return None
        try:
            path = Path(os.path.realpath(os.path.join(cwd or "", name)))
        except ValueError:
            return None
        return (
            path if self.script.cwd_known or os.path.isabs(name) or os.path.exists(path) else None
        )

    def effects(self) -> Iterator[Effect]:
        """Only at the end is it known what was printed, and what was written to each file."""
        read: set[str | None] = set()
        own: set[str | None] = set()
        for step, cwd in self._steps:
            if isinstance(step, Source):
                read.add(step.path)
                yield from () if step.path in own else self._taken(step, cwd)
            elif isinstance(step, Handle):
                if not (step.appends or step.path in read):
                    own.add(step.path)
                yield self._written(step, cwd, edits=step.path in read)
            else:
                yield step

    def _taken(self, source: Source, cwd: Path | None) -> Iterator[Effect]:
        origin = self.script.origin
        shown = source.shown and (origin is None or origin.shown)
        if source.path is None:
            names = (source.variable,) if source.variable else source.only
            if shown:
                remote, text = self.script.remote, origin.text if origin else ""
                yield Run(
                    origin=origin,
                    remote=remote,
                    program="printenv",
                    args=names,
                    operands=names,
                    described=True,
                    text=text,
                )
        elif path := self._located(source.path, cwd):
            yield Read(origin=origin, path=path, spelled=source.path, shown=shown)
        elif word(source.path) != Data.word:
            command = f"cat -- {word(source.path)}{'' if shown else ' >/dev/null'}"
            yield replace(self.script, language="bash", source=command, cwd=cwd)

    def _written(self, handle: Handle, cwd: Path | None, *, edits: bool) -> Effect:
        content = concatenate(handle.written)
        if not (path := self._located(handle.path, cwd)):
            command = "sed -i -f -" if edits else "tee -a" if handle.appends else "tee"
            source = f"{command} -- {word(handle.path)}"
            return replace(self.script, language="bash", source=source, cwd=cwd)
        write = partial(Write, origin=self.script.origin, path=path, spelled=handle.path)
        known = None if content == "${unknown}" else content
        if handle.appends or not edits:
            return write(mode="append" if handle.appends else "replace", text=known)
        from_itself = [source.path for source in sources_in([content])] == [handle.path]
        if from_itself and (swaps := getattr(content, "swaps", None)):
            added = "\n".join(new for _, new, _ in swaps)
            return write(mode="edit", text=added, edit=partial(_swapped, swaps))
        return write(mode="edit", text=known)


def _swapped(swaps: Sequence[tuple[str, str, bool]], text: str) -> str:
    for old, new, everywhere in swaps:
        text = text.replace(old, new, -1 if everywhere else 1)
    return text
