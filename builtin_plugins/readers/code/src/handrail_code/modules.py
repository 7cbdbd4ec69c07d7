"""Finds the files of the project's own modules. Installed libraries are never read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Context, Script
from handrail.limits import PATH_LENGTH
from handrail_kit.file_classes import INSTALLED
from handrail_kit.observing import depend_on
from handrail_kit.pending_files import PendingFiles

DEPTH = 3
"""How many imports deep modules are followed."""
_MOST_FILES = 60
_FILE_BYTES = 256 << 10
_TOTAL_BYTES = 1 << 20
_JAVASCRIPT = (".ts", ".tsx", ".mts", ".cts", ".js", ".mjs", ".cjs", ".jsx")
_SUFFIXES = {"ruby": (".rb",), "php": (".php",), "perl": (".pm", ".pl")}
_SOURCE_SUFFIXES = (".py", ".rb", ".php", ".pm", ".pl", *_JAVASCRIPT)
Stamps = dict[str, tuple[int, ...] | None]


def changed_sources(context: Context) -> list[str]:
    """The source files that the call has written or deleted so far."""
    names = map(str, context.once(PendingFiles).changed)
    return [name for name in names if name.endswith(_SOURCE_SUFFIXES)]


class ModuleFinder:
    def __init__(self, script: Script, context: Context) -> None:
        self._script, self._context, self._root = script, context, context.root
        self._pending = context.once(PendingFiles)
        self._new_files = changed_sources(context)
        self._listings: dict[str, set[str]] = {}
        self._bytes = self._files = 0
        self.stamps: Stamps = {}
        """The files and folders that were looked at. A cached result depends on them."""

    def find(self, specifier: str, importer: Path | None, keyword: str) -> Path | None:
        """The file that an import names, if it belongs to the project."""
        script = self._script
        if script.remote or not script.cwd or len(specifier) > PATH_LENGTH or "\0" in specifier:
            return None
        folder = str(importer.parent if importer else script.cwd)
        if script.language == "python":
            candidates = self._python(specifier, folder)
        elif script.language == "javascript":
            candidates = self._javascript(specifier, folder)
        else:
            candidates = self._included(specifier, folder, keyword)
        for candidate in map(os.path.normpath, candidates):
            if self._exists(candidate):
                is_library = not INSTALLED.folders.isdisjoint(candidate.split(os.sep))
                return None if is_library or "/vendor/" in candidate else Path(candidate)
        return None

    def read(self, file: Path) -> str | None:
        """A file's text, or None once the limits are reached."""
        if self._files >= _MOST_FILES or self._bytes >= _TOTAL_BYTES:
            return None
        self.stamps[str(file)] = depend_on(self._context, str(file))
        text = self._pending.text(file, _FILE_BYTES)
        self._files, self._bytes = self._files + 1, self._bytes + len(text or "")
        return text

    def _search_folders(self) -> list[str]:
        script, root = self._script, self._root
        folders = (script.file and script.file.parent, script.cwd, root, root / "src")
        return list(dict.fromkeys(str(folder) for folder in folders if folder))

    def _python(self, dotted: str, folder: str) -> Iterator[str]:
        name = dotted.lstrip(".")
        dots = len(dotted) - len(name)
        starts = [os.path.join(folder, *[".."] * (dots - 1))] if dots else self._search_folders()
        for start in starts:
            path = os.path.join(start, *name.split("."))
            first = name.partition(".")[0]
            if dots or self._exists(f"{start}/{first}") or self._exists(f"{start}/{first}.py"):
                yield from (f"{path}/__init__.py", f"{path}.py")

    def _javascript(self, specifier: str, folder: str) -> Iterator[str]:
        if specifier.startswith(("@/", "~/")):  # The usual aliases for the source folder.
            paths = [os.path.join(start, specifier[2:]) for start in self._search_folders()[1:]]
        elif specifier.startswith((".", "/")):
            paths = [os.path.join(folder, specifier)]
        else:
            return
        for path in paths:
            stem, suffix = os.path.splitext(path)
            if suffix in _JAVASCRIPT:  # TypeScript imports `a.ts` as `a.js`.
                yield from (path, stem + suffix.replace("js", "ts"))
            yield from (path + each for each in _JAVASCRIPT)
            yield from (f"{path}/index{each}" for each in _JAVASCRIPT)

    def _included(self, specifier: str, folder: str, keyword: str) -> Iterator[str]:
        suffixes = _SUFFIXES[self._script.language]
        starts = [folder]
        if keyword != "require_relative":
            starts += [str(self._script.cwd), f"{self._root}/lib"]
        for start in starts:
            path = os.path.join(start, specifier)
            yield path if path.endswith(suffixes) else path + suffixes[0]

    def _exists(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if folder not in self._listings:
            self.stamps[folder] = depend_on(self._context, folder)
            start = os.path.join(folder, "")
            inside = (name[len(start) :] for name in self._new_files if name.startswith(start))
            self._listings[folder] = {name.partition(os.sep)[0] for name in inside}
            with suppress(OSError):
                self._listings[folder].update(os.listdir(folder))
        return name in self._listings[folder]
