"""The file tree as it will be when a command runs: the real one, under what the line did to it."""

from __future__ import annotations

import os
import re
import stat
from collections import defaultdict, deque
from fnmatch import fnmatchcase, translate

from handrail import Context, cached_property, lazy_pattern
from handrail_shell.values import Stream

MATCHES = 2000
ENTRIES = 150_000
_FOLDERS = 3000
_FILE_BYTES = 1 << 20
_LINKS = 40
VENDORED = {".git", "node_modules", ".venv", "venv", "__pycache__", ".tox", "target"}
_CLASSES = {"digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}
MAGIC = lazy_pattern(r"[*?]|\[[^]]{1,80}\]|[+@!]\(")
_EXTENDED = lazy_pattern(r"([?*+@!])\(([^()]*)\)")


class TooMany(Exception):
    """A search of the tree ran past its budget."""


def matches(name: str, pattern: str) -> bool:
    """Whether a name fits a shell pattern. Extended patterns may be taken too widely."""
    if "[" in pattern:
        pattern = re.sub(r"\[:(\w+):\]", lambda m: _CLASSES.get(m[1], " -~"), pattern)
        pattern = pattern.replace("[^", "[!")
    if not (group := _EXTENDED.search(pattern)):
        return fnmatchcase(name, pattern)
    before, after = pattern[: group.start()], _EXTENDED.sub("*", pattern[group.end() :])
    choices = group[2].split("|") + [""] * (group[1] == "?")
    listed = any(re.match(translate(before + choice + after), name) for choice in choices)
    if group[1] in "@?":
        return listed
    return fnmatchcase(name, f"{before}*{after}") and not (group[1] == "!" and listed)


class Disk:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.files: dict[str, Stream] = {}
        self.links: dict[str, str] = {}
        self.folders: set[str] = set()
        self.removed: set[str] = set()
        self._made: defaultdict[str, set[str]] = defaultdict(set)
        self._kinds: dict[str, str] = {}
        self._moved_from: dict[str, str] = {}
        self.listed = 0
        """How many folder entries this request has looked at."""

    def resolve(self, cwd: str, name: str, *, follow: bool = True) -> str:
        """The real path of `name`. Without `follow`, a last part that is a link stays."""
        path = "" if name.startswith("/") else cwd.rstrip("/")
        parts, hops = name.split("/")[::-1], 0
        while parts:
            part = parts.pop()
            if part == "..":
                path = path.rpartition("/")[0]
            elif part not in ("", "."):
                entry = f"{path}/{part}"
                if (parts or follow) and hops < _LINKS and (target := self._link(entry)):
                    parts += target.split("/")[::-1]
                    path, hops = "" if target.startswith("/") else path, hops + 1
                else:
                    path = entry
        return path or "/"

    def _link(self, path: str) -> str | None:
        if path in self.links or path in self.removed:
            return self.links.get(path)
        try:
            return os.readlink(path)
        except (OSError, ValueError):
            return None

    def make(self, path: str, content: Stream | None = None, link: str | None = None) -> None:
        """Note a new file, link or (given neither) folder."""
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
        self._moved_from[new] = self._now(old)
        self.removed.discard(new)

    def _now(self, path: str) -> str:
        """Where it is before the line has run."""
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
        return path in self.folders or (os.path.isdir(self._now(path)) and not self._gone(path))

    def kind(self, path: str) -> str:
        """The letter that `find -type` has for it."""
        if path in self.links or path in self.folders:
            return "l" if path in self.links else "d"
        if (path := self._now(path)) in self._kinds:
            return self._kinds[path]
        try:
            return stat.filemode(os.lstat(path).st_mode)[0].replace("-", "f")
        except (OSError, ValueError):
            return "f"

    def exists(self, path: str) -> bool:
        made = path in self.files or path in self.links or path in self.folders
        return made or (os.path.lexists(self._now(path)) and not self._gone(path))

    def text(self, stream: Stream | None) -> str | None:
        """A stream's text, from the file that it copies if need be."""
        if stream is None or stream.text is not None or stream.file is None:
            return stream.text if stream else None
        try:
            if not os.path.isfile(stream.file) or os.path.getsize(stream.file) > _FILE_BYTES:
                return None
            with open(stream.file, "rb") as file:
                data = file.read()
        except OSError:
            return None
        return None if b"\0" in data else data.decode("utf-8-sig", "replace")

    def content(self, path: str) -> Stream:
        """What reading a file would give."""
        stream = Stream(sources=[self.files[path]] if path in self.files else ())
        stream.file = path
        if path in self.files:
            stream.text, stream.file = self.files[path].text, self.files[path].file
            stream.names = self.files[path].names
        return stream

    def names(self, folder: str, most: int = ENTRIES) -> list[str]:
        """A folder's entries. Raises `TooMany` once the request has listed its share."""
        if folder == "/proc":  # Other processes will be there by then.
            raise TooMany
        names = set(self._made.get(folder, ()))
        try:
            with os.scandir(self._now(folder)) as entries:
                for entry in entries:
                    self.listed += 1
                    if self.listed > most:
                        raise TooMany
                    if not entry.is_symlink() and (entry.is_dir() or entry.is_file()):
                        self._kinds[entry.path] = "d" if entry.is_dir() else "f"
                    names.add(entry.name)
        except (OSError, ValueError):
            pass
        return sorted(names)

    def glob(self, cwd: str, pattern: str, options: frozenset[str] = frozenset()) -> list[str]:
        """The names that a pattern expands to. Raises `TooMany`."""
        found = ["/" if pattern.startswith("/") else ""]
        parts = pattern.lstrip("/").split("/")
        for number, part in enumerate(parts, 1):
            slash = "/" * (number < len(parts))
            if part == "**":  # Recursive in zsh, and in bash with globstar.
                below = [name for base in found for name in self._below(cwd, base, options)]
                if slash:
                    below = [f"{n}/" for n in below if self.is_folder(self.resolve(cwd, n))]
                found = found * bool(slash) + below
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
        names = self.names(self.resolve(cwd, base))
        return [base + n for n in names if (hidden or n[0] != ".") and matches(fold(n), fold(part))]

    def _below(self, cwd: str, base: str, options: frozenset[str]) -> list[str]:
        found = self._matching(cwd, base, "*", options)
        for name in found:
            if len(found) > MATCHES:
                raise TooMany
            if not self._link(self.resolve(cwd, name, follow=False)):
                found += self._matching(cwd, f"{name}/", "*", options)
        return found

    @property
    def worktrees(self) -> list[str]:
        repo = self.context.repo
        return [str(root) for root in repo.worktrees] if repo else []

    @cached_property
    def workplaces(self) -> list[str]:
        """The folders of the worktrees in which a command may be run, shallowest first."""
        found: dict[str, None] = {}
        pending = deque(self.worktrees)
        while pending and len(found) < _FOLDERS:
            folder = pending.popleft()
            found[folder] = None
            try:
                with os.scandir(folder) as entries:
                    inner = [e for e in entries if e.is_dir(follow_symlinks=False)]
            except OSError:
                continue
            pending += sorted(e.path for e in inner if e.name not in VENDORED)
        return list(found)

    def elsewhere(self, name: str, *, follow: bool = True) -> list[str]:
        """The existing paths that a relative name could mean, from any of the workplaces."""
        there = (f for f in self.workplaces if os.path.lexists(f"{f}/{name}"))
        return list(dict.fromkeys(self.resolve(folder, name, follow=follow) for folder in there))
