"""Works out which files the path arguments of a git command select."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from handrail import Unknown, lazy_pattern
from handrail.git import Repository
from handrail_guard.git_call import GitCall
from handrail_kit.paths import is_absolute, portable, real_path

_MAGIC = lazy_pattern(r":(?:\(([^)]*)\)|([/!^]*):?)(.*)", re.DOTALL)
"""Git's pathspec prefixes, in the long form `:(top,exclude)` and the short form `:/!`."""


def is_sweeping(git: GitCall, specs: Sequence[str]) -> bool:
    """Whether the pathspecs mean "everything here" instead of naming files or folders."""
    tool = git.context.event.tool
    call_text = f"{git.run.text} {tool and tool.command}"
    named = []
    for spec in specs:
        magic = _MAGIC.fullmatch(spec)
        words, signs, pattern = magic.groups("") if magic else ("", "", spec)
        if "exclude" not in words and not signs.strip("/"):
            # A name that a glob or a listing chose does not appear in the call's text.
            is_typed = posixpath.basename(pattern.rstrip("/")) in call_text
            folder = real_path(git.cwd or git.context.root, pattern)
            is_everything = not pattern.strip("./*") or folder == git.context.root
            named.append(is_typed and not is_everything and not isinstance(spec, Unknown))
    return not named or not all(named)


class Pathspecs:
    """The patterns, relative to the root. One that is not known is taken to select everything."""

    def __init__(self, git: GitCall, repo: Repository, specs: Sequence[str]) -> None:
        self._git, self._root = git, repo.root
        self.included: list[str] = []
        self.excluded: list[str] = []
        for spec in specs:
            self._add(spec)
        self.included = self.included or ["."]

    def _add(self, spec: str) -> None:
        magic = _MAGIC.fullmatch(spec)
        words, signs, pattern = magic.groups("") if magic else ("", "", spec)
        is_from_root = "/" in signs or "top" in words
        if is_absolute(pattern):
            parent, name = os.path.split(portable(pattern))
            path = Path(os.path.realpath(parent), name)
            is_same_drive = path.drive.lower() == self._root.drive.lower()
            pattern = portable(os.path.relpath(path, self._root) if is_same_drive else path)
            is_from_root = True
        start = "" if is_from_root else self._working_folder()
        rooted = posixpath.normpath(posixpath.join(start, pattern))
        if "exclude" in words or signs.strip("/"):
            self.excluded.append(rooted)
        elif isinstance(spec, Unknown) or "icase" in words or "attr" in words:
            self.included.append(".")
        elif is_from_root or self._git.run.cwd_known:
            self.included.append(rooted.replace("**/", "*"))
        else:  # The command may run in any folder of the worktree.
            tail = posixpath.normpath(pattern).replace("../", "").replace("..", ".")
            self.included += [tail, f"*/{tail}"]

    def _working_folder(self) -> str:
        cwd = self._git.cwd or self._root
        return cwd.relative_to(self._root).as_posix() if cwd.is_relative_to(self._root) else "."

    def selects(self, name: str) -> bool:
        return _matches(name, self.included) and not _matches(name, self.excluded)

    def written_earlier(self) -> list[Path]:
        """The selected files that earlier commands of the call write."""
        written: dict[Path, None] = {}
        for pattern in self.included:
            top = self._root if re.search(r"[*?\[]", pattern) else self._root / pattern
            written |= dict.fromkeys(self._git.earlier.written.get(top, ()))
        return [path for path in written if self.selects(path.relative_to(self._root).as_posix())]


def _matches(name: str, patterns: list[str]) -> bool:
    return any(
        pattern == "."
        or f"{name}/".startswith(f"{pattern}/")
        or fnmatchcase(name, pattern)
        or fnmatchcase(name, f"{pattern}/*")
        for pattern in patterns
    )
