"""The file tree as a command will find it.

This is the real tree with the changes of the script's earlier commands laid over it. Those
changes exist only in memory.
"""

from __future__ import annotations

import os
import stat
from collections import defaultdict, deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

from handrail import Context, as_utf8, cached_property
from handrail.limits import PATH_LENGTH
from handrail_kit.file_classes import NOT_SEARCHED
from handrail_kit.observing import forbid_reuse
from handrail_kit.paths import portable, split_root
from handrail_shell.limits import MATCHES, TooMany
from handrail_shell.patterns import MAGIC, matches
from handrail_shell.values import Stream

ENTRIES = 150_000
_FOLDERS = 3000
_FILE_BYTES = 1 << 20
_LINKS = 40


class Disk:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.files: dict[str, Stream] = {}
        self.links: dict[str, str] = {}
        self.folders: set[str] = set()
        self.removed: set[str] = set()
        self._made: defaultdict[str, set[str]] = defaultdict(set)
        self._listings: dict[str, dict[str, str]] = {}
        self._moved_from: dict[str, str] = {}
        self._listed = 0
        """How many folder entries this request has looked at."""

    def resolve(self, cwd: str, name: str, *, follow: bool = True) -> str:
        """The real path of `name`. Without `follow`, a final symlink is not resolved."""
        root, rest = split_root(portable(name, self.context.env))
        if root is None:
            root, path = split_root(cwd)[0] or "", cwd.rstrip("/")
        else:
            path = root
        parts, hops = rest.split("/")[::-1], 0
        while parts:
            part = parts.pop()
            if part == "..":
                path = path if path == root else path.rpartition("/")[0]
            elif part not in ("", "."):
                entry = f"{path}/{part}"
                if (parts or follow) and hops < _LINKS and (target := self._link(entry)):
                    target_root, target = split_root(portable(target))
                    parts += target.split("/")[::-1]
                    hops += 1
                    if target_root is not None:
                        path = root = target_root
                else:
                    path = entry
        return f"{root}/" if path == root else path

    def _link(self, path: str) -> str | None:
        if path in self.links or path in self.removed:
            return self.links.get(path)
        if self._listed_kind(path):
            return None
        return self.context.observe(_link_target, path)

    def make(self, path: str, content: Stream | None = None, link: str | None = None) -> None:
        """Add a file with this content, a link to this target, or else a folder."""
        if link:
            self.links[path] = link
        elif content:
            self.files[path] = content
        else:
            self.folders.add(path)
        folder, name = os.path.split(path)
        self._made[folder].add(name)

    def remove(self, path: str) -> None:
        self.removed.add(path)
        self.files.pop(path, None)
        self.links.pop(path, None)
        self.folders.discard(path)
        folder, name = os.path.split(path)
        self._made[folder].discard(name)

    def move_folder(self, old: str, new: str) -> None:
        self._moved_from[new] = self._real_location(old)
        self.removed.discard(new)

    def _real_location(self, path: str) -> str:
        """Where a path is on the real disk, before the script has moved any folder."""
        folder = path
        while self._moved_from and folder:
            if folder in self._moved_from:
                return self._moved_from[folder] + path[len(folder) :]
            folder = folder.rpartition("/")[0]
        return path

    def _gone(self, path: str) -> bool:
        while self.removed and path:
            if path in self.removed:
                return True
            path = path.rpartition("/")[0]
        return False

    def is_folder(self, path: str) -> bool:
        if path in self.folders:
            return True
        real = self._real_location(path)
        kind = self._listed_kind(real)
        is_on_disk = kind == "d" if kind else self.context.observe(os.path.isdir, real)
        return is_on_disk and not self._gone(path)

    def kind(self, path: str) -> str:
        """The path's type, as the letter that `find -type` takes."""
        if path in self.links or path in self.folders:
            return "l" if path in self.links else "d"
        path = self._real_location(path)
        return self._listed_kind(path) or self.context.observe(_kind, path)

    def _listed_kind(self, path: str) -> str:
        """`f` or `d` if the path's folder has been listed and has such an entry, or else empty."""
        folder, _, name = path.rpartition("/")
        return self._listings[folder].get(name, "") if folder in self._listings else ""

    def exists(self, path: str) -> bool:
        if path in self.files or path in self.links or path in self.folders:
            return True
        real = self._real_location(path)
        is_on_disk = self._listed_kind(real) or self.context.observe(os.path.lexists, real)
        return bool(is_on_disk) and not self._gone(path)

    def allows(self, path: str, mode: int) -> bool:
        """Whether the user has this kind of access to a real file, as `os.access` tells."""
        return self.context.observe(os.access, path, mode)

    def text(self, stream: Stream | None) -> str | None:
        """A stream's text, which is read from the disk if the stream is a copy of a file."""
        if stream is None or stream.text is not None or stream.file is None:
            return stream.text if stream else None
        return self.context.observe(_text, self._real_location(stream.file))

    def content(self, path: str) -> Stream:
        """What reading a file would give."""
        if written := self.files.get(path):
            return Stream(written.text, [written], file=written.file, names=written.names)
        return Stream(file=path)

    def names(self, folder: str, most: int = ENTRIES) -> list[str]:
        """A folder's entries. Raises `TooMany` once the request has listed `most` in all."""
        if folder == "/proc":  # Its entries will have changed by the time the command runs.
            raise TooMany
        names = set(self._made.get(folder, ()))
        self._listed += len(names)
        if self._listed > most and names:
            raise TooMany
        real, room = self._real_location(folder), max(0, most - self._listed)
        entries = self._listings.get(real)
        if entries is None:
            entries = self.context.observe(_entries, real, room + 1)
        self._listed += len(entries)
        if len(entries) > room:
            raise TooMany
        self._listings[real] = entries
        return sorted(names.union(entries))

    def glob(self, cwd: str, pattern: str, options: frozenset[str] = frozenset()) -> list[str]:
        """The names that a pattern expands to. Raises `TooMany`."""
        if len(pattern) > PATH_LENGTH:
            raise TooMany
        found = ["/" if pattern.startswith("/") else ""]
        parts = pattern.lstrip("/").split("/")
        for number, part in enumerate(parts, 1):
            slash = "/" if number < len(parts) else ""
            if part == "**":  # Recursive in zsh, and in bash with globstar.
                below = [name for base in found for name in self._below(cwd, base, options)]
                if slash:
                    found += [f"{n}/" for n in below if self.is_folder(self.resolve(cwd, n))]
                else:
                    found = below
            elif MAGIC.search(part):
                found = [n + slash for b in found for n in self._matching(cwd, b, part, options)]
            else:
                found = [base + part + slash for base in found]
            if len(found) > MATCHES:
                raise TooMany
        return [name for name in found if name and self._is_there(cwd, name)]

    def _is_there(self, cwd: str, name: str) -> bool:
        path = self.resolve(cwd, name, follow=False)
        return self.is_folder(path) if name.endswith("/") else self.exists(path)

    def _matching(self, cwd: str, base: str, part: str, options: frozenset[str]) -> list[str]:
        hidden = part.startswith(".") or "dotglob" in options
        fold = str.lower if "nocaseglob" in options else str
        names = (name for name in self.names(self.resolve(cwd, base)) if hidden or name[0] != ".")
        return [base + name for name in names if matches(fold(name), fold(part)) is not False]

    def _below(self, cwd: str, base: str, options: frozenset[str]) -> list[str]:
        found = self._matching(cwd, base, "*", options)
        for name in found:
            if len(found) > MATCHES:
                raise TooMany
            if not self._link(self.resolve(cwd, name, follow=False)):
                found += self._matching(cwd, f"{name}/", "*", options)
        return found

    @cached_property
    def candidate_folders(self) -> list[str]:
        """The folders of the worktrees in which a command may be run, shallowest first."""
        forbid_reuse(self.context)
        found: dict[str, None] = {}
        pending = deque(map(portable, self.context.repo.worktrees if self.context.repo else ()))
        while pending and len(found) < _FOLDERS:
            folder = pending.popleft()
            found[folder] = None
            with suppress(OSError), os.scandir(folder) as entries:
                inner = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
                pending += sorted(
                    portable(entry.path)
                    for entry in inner
                    if entry.name not in NOT_SEARCHED.folders
                )
        return list(found)

    def elsewhere(self, name: str, *, follow: bool = True) -> list[str]:
        """The existing paths that a relative name could mean, in any of the candidate folders."""
        there = (f for f in self.candidate_folders if os.path.lexists(f"{f}/{name}"))
        return list(dict.fromkeys(self.resolve(folder, name, follow=follow) for folder in there))


def _link_target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return None


def _kind(path: str) -> str:
    try:
        return stat.filemode(os.lstat(path).st_mode)[0].replace("-", "f")
    except (OSError, ValueError):
        return "f"


def _text(path: str) -> str | None:
    file = Path(path)
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _FILE_BYTES:
            data = as_utf8(file.read_bytes())
            return None if data is None else data.decode(errors="replace")
    return None


def _entries(folder: str, most: int) -> dict[str, str]:
    """The kind of each entry by its name. It is empty for links and for special files."""
    kinds = {}
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        for entry in islice(entries, most):
            if entry.is_file(follow_symlinks=False):
                kinds[entry.name] = "f"
            else:
                kinds[entry.name] = "d" if entry.is_dir(follow_symlinks=False) else ""
    return kinds
