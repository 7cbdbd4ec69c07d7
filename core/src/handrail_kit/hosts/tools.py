"""Describes a host's tools as a table.

Each entry is a kind of tool, whose fields name the arguments that say what a call does. A field
may list alternative names, as in `file_path|path`:

    Toolbox({"bash": Shell(), "read": ReadFile("file_path|path")}, internal="glob|todo")
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from handrail import Delete, Effect, Read, Script, Send, ToolCall, Write
from handrail.git import Repository
from handrail.hosts import bad_payload
from handrail.limits import checked_path
from handrail_kit.hosts._guessing import any_call, path_in
from handrail_kit.json_data import table_in
from handrail_kit.patches import patch_effects, replacement
from handrail_kit.paths import portable

__all__ = [
    "NATIVE_SHELL",
    "Arguments",
    "DeleteFile",
    "EditFile",
    "Fetch",
    "Patch",
    "ReadFile",
    "ReadOutput",
    "RemoveWorktree",
    "Search",
    "Shell",
    "Tool",
    "Toolbox",
    "WriteFile",
]

NATIVE_SHELL = "powershell" if os.name == "nt" else "bash"
"""The language of a shell tool that uses the platform's own shell."""


@dataclass(frozen=True)
class Arguments:
    """The arguments of one call, and the folder to which its paths are relative."""

    values: Mapping[str, Any]
    cwd: Path

    def get(self, names: str) -> Any:
        """The value of the first of these arguments that is given, or None."""
        found = (self.values.get(name) for name in names.split("|") if name)
        return next((value for value in found if value is not None), None)

    def text(self, names: str, default: str | None = None) -> str:
        """A text argument. Raises `HandrailError` for another type, or if it is required."""
        value = self.get(names)
        if isinstance(value, str):
            return value
        if value is None and default is not None:
            return default
        problem = "missing" if value is None else "not text"
        raise bad_payload(f"the tool's argument '{names.partition('|')[0]}' is {problem}")

    def texts(self, names: str) -> tuple[str, ...]:
        """The texts of an argument that may be one text or a list."""
        value = self.get(names)
        values = value if isinstance(value, list) else [value]
        return tuple(each for each in values if each and isinstance(each, str))

    def is_on(self, names: str) -> bool:
        """Whether a boolean argument is true."""
        return self.get(names) in (True, "true")

    def file(self, names: str, default: str | None = None) -> dict[str, Any]:
        """A path argument as the `path` and `spelled` fields of a file effect."""
        spelled = self.text(names, default)
        return {"path": path_in(self.cwd, spelled), "spelled": spelled}


class Tool:
    """A kind of tool. Subclass it for a tool that none of the kinds here describes."""

    kind: ClassVar[Literal["shell", "read", "write", "fetch"]]

    def effects(self, given: Arguments) -> Iterator[Effect]:
        """What a call with these arguments would do."""
        raise NotImplementedError


@dataclass(frozen=True)
class Shell(Tool):
    """Runs a command line, or code in another language."""

    kind = "shell"
    command: str = "command"
    folder: str = ""
    language: str = "bash"
    keeps_directory: bool = False
    """Whether a call that names no folder runs wherever an earlier call left the shell."""
    optional: bool = False
    """Whether the tool has other uses, in which it is given no command."""

    def effects(self, given: Arguments) -> Iterator[Effect]:
        if self.optional and given.get(self.command) is None:
            return
        folder = given.text(self.folder, "")
        yield Script(
            language=self.language,
            source=given.text(self.command),
            cwd=path_in(given.cwd, folder) if folder else given.cwd,
            cwd_known=bool(folder) or not self.keeps_directory,
        )


@dataclass(frozen=True)
class ReadFile(Tool):
    """Shows the content of a file."""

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
    """Searches the content of files, like grep."""

    kind = "read"
    path: str = "path"
    include: str = "glob"
    ignore_case: str | bool = "-i"
    """The argument that makes the search ignore case, or True if it always does."""
    mode: str = ""
    """The argument that must be `content` for lines to be shown. If empty, they always are."""
    names_only: str = ""
    """The argument that makes the tool list only the names of files."""
    pattern: str = "pattern"
    names_only_when: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For arguments that choose what is shown: the values with which no lines are shown."""

    def effects(self, given: Arguments) -> Iterator[Effect]:
        ignores_case = self.ignore_case
        if isinstance(ignores_case, str):
            ignores_case = given.is_on(ignores_case)
        flags = "(?i)" if ignores_case else ""
        shown = not self.mode or given.get(self.mode) == "content"
        if any(given.get(name) in values for name, values in self.names_only_when.items()):
            shown = False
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
    """Writes a whole file, or adds to it if the argument `mode` is `append`."""

    kind = "write"
    path: str = "file_path"
    content: str = "content"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        file, text = given.file(self.path), given.text(self.content)
        yield Write(
            **file, text=text, mode="append" if given.get("mode") == "append" else "replace"
        )


@dataclass(frozen=True)
class EditFile(Tool):
    """Replaces text in a file, once or for each item in the list `edits`.

    If `old` is empty, the tool inserts its text at a place that is not known.
    """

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
        if not isinstance(edits, list) or not edits:
            edits = [given.values]
        for values in edits:
            edit = Arguments(table_in(values), given.cwd)
            old, new = edit.text(self.old), edit.text(self.new, "")
            file = (edit if edit.get(self.path) else given).file(self.path)
            yield replacement(file["path"], old, new, everywhere=edit.is_on(self.everywhere))


@dataclass(frozen=True)
class DeleteFile(Tool):
    """Deletes a file or a folder."""

    kind = "write"
    path: str = "file_path"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        spelled = checked_path(given.text(self.path))
        named = Path(portable(spelled))
        # Only the parent is resolved, because deleting a link leaves its target alone.
        folder = path_in(given.cwd, str(named.parent))
        path = Path(os.path.normpath(folder / named.name))
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        yield Delete(path=path, spelled=spelled, recursive=is_folder)


@dataclass(frozen=True)
class Patch(Tool):
    """Applies a patch in the `*** Begin Patch` format."""

    kind = "write"
    text: str = "patch"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        return patch_effects(given.text(self.text), given.cwd)


@dataclass(frozen=True)
class Fetch(Tool):
    """Fetches one or more URLs."""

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
class RemoveWorktree(Tool):
    """Leaves a git worktree. A removal is judged as the git commands that do the same.

    The worktree is the one in the argument `name`, or else the one in which the session is.
    """

    kind = "shell"

    def effects(self, given: Arguments) -> Iterator[Effect]:
        if given.get("action") != "remove":
            return
        name = worktree = given.text("name", "")
        repo = Repository.find(given.cwd)
        if not name and repo and repo.git_dir != repo.common_dir:
            name, worktree = repo.root.name, repo.root.as_posix()
        # If the session's shell has left the worktree, the call could mean any of them.
        source = "git worktree remove " + (shlex.quote(worktree) if name else '"$WORKTREE"')
        if given.is_on("discard_changes"):
            source += " --force"
            if name:
                source += f" && git branch -D {shlex.quote(f'worktree-{name}')}"
        yield Script(language="bash", source=source, cwd=given.cwd)


@dataclass(frozen=True)
class Toolbox:
    """All of a host's own tools. Any other tool's effects are guessed with `any_call`."""

    tools: Mapping[str, Tool]
    internal: str = ""
    """A regular expression for the names of tools that touch nothing, such as a to-do list."""
    generic: tuple[str, ...] = ()
    """The host's own tools that are deliberately read like an unknown tool, by argument names."""

    def main_shell(self) -> tuple[str, Shell]:
        """The name and entry of the first shell tool in the table."""
        return next((name, tool) for name, tool in self.tools.items() if isinstance(tool, Shell))

    def is_shell(self, name: str) -> bool:
        """Whether this tool runs commands."""
        return isinstance(self.tools.get(name), Shell)

    def knows(self, name: str) -> bool:
        """Whether the table classifies this tool."""
        return name in self.tools or name in self.generic or self._is_internal(name)

    def _is_internal(self, name: str) -> bool:
        return bool(re.fullmatch(self.internal, name))

    def call(self, name: str, arguments: Mapping[str, Any], cwd: Path, id: str = "") -> ToolCall:
        """A call of the named tool, with its effects."""
        if tool := self.tools.get(name):
            effects = tuple(tool.effects(Arguments(arguments, cwd)))
            return ToolCall(name=name, kind=tool.kind, input=arguments, effects=effects, id=id)
        if self._is_internal(name):
            return ToolCall(name=name, kind="internal", input=arguments, id=id)
        return any_call(name, arguments, cwd, id)
