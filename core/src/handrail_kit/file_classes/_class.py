"""Matches names against a class's patterns with sets and suffix tests, since hooks do it often."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate

from handrail import cached_property
from handrail_kit.file_classes._data import table


def _is_literal(pattern: str) -> bool:
    return not any(wildcard in pattern for wildcard in "*?[")


class _NameMatcher:
    """Patterns for a single name, without any `/`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.names: set[str] = set()
        suffixes, others = [], []
        for pattern in patterns:
            if _is_literal(pattern):
                self.names.add(pattern)
            elif pattern[0] == "*" and _is_literal(pattern[1:]):
                suffixes.append(pattern[1:])
            else:
                others.append(translate(pattern))
        self.suffixes = tuple(suffixes)
        self.others = re.compile("|".join(others)) if others else None

    def matches(self, name: str) -> bool:
        if name in self.names or name.endswith(self.suffixes):
            return True
        return bool(self.others and self.others.match(name))


class _PathMatcher:
    """A class's patterns, sorted by the part of a path to which they apply."""

    def __init__(self, patterns: Sequence[str], *, files_only: bool) -> None:
        def matchers(names: list[str]) -> tuple[_NameMatcher, _NameMatcher]:
            files = [name for name in names if not name.endswith("/")]
            folders = [] if files_only else [name.removesuffix("/") for name in names]
            return _NameMatcher(files), _NameMatcher(folders)

        self.file, self.folder = matchers([p for p in patterns if not p.startswith(("/", "**/"))])
        self.top_file, self.top_folder = matchers([p[1:] for p in patterns if p.startswith("/")])
        self.folder_runs = [p.removeprefix("**") for p in patterns if p.startswith("**/")]

    def matches(self, path: str) -> bool:
        *folders, name = path.split("/")
        if self.file.matches(name):
            return True
        if not folders:
            return self.top_file.matches(name)
        return (
            any(map(self.folder.matches, folders))
            or self.top_folder.matches(folders[0])
            or any(run in f"/{path}" for run in self.folder_runs)
        )


class FileClass:
    """A kind of file that is recognised by its name alone. The disk is never read."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __repr__(self) -> str:
        return f"FileClass({self._key!r})"

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """The class as `.gitignore` patterns, to pass to git or to use as a setting's default."""
        entry = table("classes")[self._key]
        included = (p for key in entry.get("include", ()) for p in FileClass(key).patterns)
        return (*included, *entry["patterns"])

    @cached_property
    def folders(self) -> frozenset[str]:
        """The folder names that belong to the class at any depth, for pruning a walk."""
        names = (pattern[:-1] for pattern in self.patterns if pattern.endswith("/"))
        return frozenset(name for name in names if "/" not in name and _is_literal(name))

    @cached_property
    def _ignores_case(self) -> bool:
        return bool(table("classes")[self._key].get("ignore_case"))

    @cached_property
    def _matcher(self) -> _PathMatcher:
        files_only = table("classes")[self._key].get("files_only", False)
        return _PathMatcher(self.patterns, files_only=files_only)

    def matches(self, path: str) -> bool:
        """Whether a relative path, or a folder above it, belongs to the class.

        Separate the parts with `/`, and end the path with `/` if it names a folder.
        """
        return self._matcher.matches(path.lower() if self._ignores_case else path)
