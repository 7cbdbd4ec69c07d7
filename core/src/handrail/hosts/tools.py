"""A host's tools as a table: each entry names the arguments that say what the tool does.

A name may list alternatives, as in `file_path|path`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from handrail import Delete, Effect, Read, Script, Send, ToolCall, Write
from handrail._errors import bad_payload
from handrail.hosts._calls import any_call, path_in
from handrail.limits import checked_path
from handrail.patches import patch_effects, replacement

NATIVE_SHELL = "powershell" if os.name == "nt" else "bash"


@dataclass(frozen=True)
class Arguments:
    values: Mapping[str, Any]
    cwd: Path

    def get(self, names: str) -> Any:
        found = (self.values.get(name) for name in names.split("|") if name)
        return next((value for value in found if value is not None), None)

    def text(self, names: str, default: str | None = None) -> str:
        """Raises `HandrailError` for a value that is no text, or is missing without a default."""
        value = self.get(names)
        if isinstance(value, str):
            return value
        if value is None and default is not None:
            return default
        problem = "missing" if value is None else "not text"
        raise bad_payload(f"the tool's argument '{names.partition('|')[0]}' is {problem}")

    def texts(self, names: str) -> tuple[str, ...]:
        value = self.get(names)
        values = value if isinstance(value, list) else [value]
        return tuple(each for each in values if each and isinstance(each, str))

    def is_on(self, names: str) -> bool:
        return self.get(names) in (True, "true")

    def file(self, names: str, default: str | None = None) -> dict[str, Any]:
        """The `path` and `spelled` of a file effect."""
        spelled = self.text(names, default)
        return {"path": path_in(self.cwd, spelled), "spelled": spelled}


class Tool:
    kind: ClassVar[Literal["shell", "read", "write", "fetch"]]

    def effects(self, given: Arguments) -> Iterator[Effect]:
        raise NotImplementedError


@dataclass(frozen=True)
class Shell(Tool):
    kind = "shell"
    command: str = "command"
    folder: str = ""
    language: str = "bash"
    wanders: bool = False
    """Whether, with no folder given, it runs wherever an earlier call left its shell."""

    def effects(self, given: Arguments) -> Iterator[Effect]:
        folder = given.text(self.folder, "")
        yield Script(
            language=self.language,
            source=given.text(self.command),
            cwd=path_in(given.cwd, folder) if folder else given.cwd,
            cwd_known=bool(folder) or not self.wanders,
        )


@dataclass(frozen=True)
class ReadFile(Tool):
    kind = "read"
    path: str = "file_path"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        yield Read(**given.file(self.path))


@dataclass(frozen=True)
class ReadOutput(Tool):
    """Shows the output of a command that was started earlier."""

    kind = "read"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        return iter(())


@dataclass(frozen=True)
class Search(Tool):
    kind = "read"
    path: str = "path"
    include: str = "glob"
    ignore_case: str | bool = "-i"
    mode: str = ""
    """The argument that must be `content` for lines to be shown; empty if they always are."""
    names_only: str = ""
    pattern: str = "pattern"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        folds = self.ignore_case
        flags = "(?i)" if (given.is_on(folds) if isinstance(folds, str) else folds) else ""
        shown = not self.mode or given.get(self.mode) == "content"
        for spelled in given.texts(self.path) or (".",):
            path = path_in(given.cwd, spelled)
            yield Read(
                path=path,
                spelled=spelled,
                recursive=os.path.isdir(path),
                shown=shown and not given.is_on(self.names_only),
                pattern=flags + given.text(self.pattern, ""),
                include=given.texts(self.include),
            )


@dataclass(frozen=True)
class WriteFile(Tool):
    kind = "write"
    path: str = "file_path"
    content: str = "content"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        yield Write(**given.file(self.path), text=given.text(self.content))


@dataclass(frozen=True)
class EditFile(Tool):
    """Replaces text, once or for each item of `edits`. With no `old`, it puts text in somewhere."""

    kind = "write"
    path: str = "file_path"
    old: str = "old_string"
    new: str = "new_string"
    everywhere: str = "replace_all"
    edits: str = "edits"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        if not self.old:
            yield Write(**given.file(self.path), mode="edit", text=given.text(self.new, ""))
            return
        edits = given.get(self.edits)
        for values in edits if isinstance(edits, list) and edits else [given.values]:
            edit = Arguments(values if isinstance(values, dict) else {}, given.cwd)
            old, new = edit.text(self.old), edit.text(self.new, "")
            file = (edit if edit.get(self.path) else given).file(self.path)
            yield replacement(file["path"], old, new, everywhere=edit.is_on(self.everywhere))


@dataclass(frozen=True)
class DeleteFile(Tool):
    kind = "write"
    path: str = "file_path"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        named = Path(spelled := checked_path(given.text(self.path)))
        folder = path_in(given.cwd, str(named.parent))  # A link itself goes, not its target.
        path = Path(os.path.normpath(folder / named.name))
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        yield Delete(path=path, spelled=spelled, recursive=is_folder)


@dataclass(frozen=True)
class Patch(Tool):
    kind = "write"
    text: str = "patch"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        return patch_effects(given.text(self.text), given.cwd)


@dataclass(frozen=True)
class Fetch(Tool):
    kind = "fetch"
    url: str = "url"
    in_sentence: bool = False
    """Whether the argument is a sentence that holds the addresses."""

    def effects(self, given: Arguments) -> Iterator[Effect]:
        if isinstance(given.get(self.url), list):
            return (Send(destination=url) for url in given.texts(self.url))
        text = given.text(self.url)
        found = re.findall(r"(?i)https?://\S+", text) if self.in_sentence else ()
        return (Send(destination=url) for url in found or [text])


@dataclass(frozen=True)
class Toolbox:
    tools: Mapping[str, Tool]
    internal: str
    """A pattern for the names of tools that touch nothing themselves."""
    generic: tuple[str, ...] = ()
    """The host's own tools that are deliberately read like an unknown tool, by argument names."""

    def knows(self, name: str) -> bool:
        return name in self.tools or name in self.generic or self._is_internal(name)

    def _is_internal(self, name: str) -> bool:
        return bool(re.fullmatch(self.internal, name))

    def call(self, name: str, arguments: Mapping[str, Any], cwd: Path, id: str = "") -> ToolCall:
        if tool := self.tools.get(name):
            effects = tuple(tool.effects(Arguments(arguments, cwd)))
            return ToolCall(name=name, kind=tool.kind, input=arguments, effects=effects, id=id)
        if self._is_internal(name):
            return ToolCall(name=name, kind="internal", input=arguments, id=id)
        return any_call(name, arguments, cwd, id)
