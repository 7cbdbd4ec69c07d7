"""Copies what git could not give back into the vault."""

from __future__ import annotations

import os
import re
import stat
import time
from array import array
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from handrail import Context, cached_property
from handrail.git import Entry, GitError, Repository
from handrail.state import digest
from handrail_checkpoints.settings import CheckpointSettings
from handrail_checkpoints.vault import Kept, Tree, Vault

MIB = 1 << 20
MOST_FILES = 10_000
MOST_SKIPS_NAMED = 100
MOST_NESTED = 8
COPY_SECONDS = 4
OTHERS = "."
"""Stands for the skipped files that are not named."""
_INSTALLED = frozenset(
    ("node_modules", "__pycache__", ".venv", ".tox", ".mypy_cache", ".ruff_cache", ".pytest_cache")
)
_OUTPUT = _INSTALLED | {"build", "dist", "target", "out", "coverage", "tmp", ".cache", ".next"}
_LITTER = (".pyc", ".o", ".class", ".log", ".tmp", ".swp", ".DS_Store", ".coverage", "cache")


def is_output(name: str) -> bool:
    """Whether the name says that a tool made it."""
    return name.endswith(_LITTER) or not _OUTPUT.isdisjoint(name.split("/")[:-1])


def repository(context: Context, root: Path) -> Repository | None:
    repo = context.repository_at(root)
    return repo if repo and repo.root == root else None


def _status(context: Context, repo: Repository) -> Iterator[Entry]:
    """Its own entries, then the uncommitted files of its submodules and nested repositories."""
    yield from repo.followed_status.entries
    folders = [
        e.name for e in repo.followed_status.entries if e.staged == "?" and e.name[-1] == "/"
    ]
    if os.path.isfile(modules := repo.root / ".gitmodules"):
        paths = re.findall(r"(?m)^\s*path = (.+?)\s*$", os.fsdecode(modules.read_bytes()))
        folders += [f"{path}/" for path in paths if ".." not in path and path[0] != "/"]
    for folder in [each for each in folders if not is_output(each)][:MOST_NESTED]:
        inner = repository(context, repo.root / folder)
        if inner and inner.root != repo.root and inner.common_dir != repo.common_dir:
            with suppress(GitError):  # A broken one must not prevent the rest.
                for name, staged, unstaged, _ in inner.status.entries:
                    if "D" not in (staged, unstaged):
                        state = "!" if staged == "!" else "?"
                        yield Entry(folder + name, state, state)


class Capture:
    """`named` are files that the call deletes or replaces. They are kept first, even if ignored."""

    def __init__(self, context: Context, vault: Vault, named: Collection[str] = ()) -> None:
        self.context, self.vault, self.named = context, vault, named
        self.repo = repository(context, vault.root)
        settings = context.settings(CheckpointSettings)
        self.room = settings.max_size_mb * MIB // 2
        self.largest = min(settings.max_file_mb * MIB, self.room)
        self.tree = Tree()
        self.stamps: dict[str, Any] = {}
        """Each file's stat and content, so that the next capture need not read it."""
        self.is_late = False
        self._known: dict[str, Any] = {}
        self._deadline = 0.0

    @cached_property
    def _entries(self) -> list[Entry]:
        return list(_status(self.context, self.repo)) if self.repo else []

    def fingerprint(self) -> str:
        """The same only if a capture would be. Empty if that cannot be told without one."""
        if not self.repo or self.named or len(self._entries) > MOST_FILES:
            return ""
        root, stamps = f"{self.vault.root}/", array("q")
        for name, staged, _, _ in self._entries:
            if name[-1] != "/" and not (staged == "!" and name.endswith(_LITTER)):
                try:
                    info = os.lstat(root + name)
                except OSError:
                    continue
                stamps.extend((info.st_size, info.st_ctime_ns))
        newest = max(stamps[1::2], default=0)
        listed = "\0".join(map("".join, self._entries))
        facts = f"{self.repo.followed_status.head} {self.room} {self.largest} {listed}"
        return digest(facts) + digest(stamps.tobytes()) if _has_settled(newest) else ""

    def run(self, known: dict[str, Any]) -> Tree:
        """Raises `GitError` if git cannot look, and `OSError` if the vault cannot be written."""
        entries = self._from_git(self.repo) if self.repo else self._from_disk()
        self._known, self._deadline = known, time.monotonic() + COPY_SECONDS
        for entry in entries[:MOST_FILES]:
            self._keep(entry)
        if len(entries) > MOST_FILES:
            self._skip(OTHERS, f"all files past the first {MOST_FILES:,}")
        return self.tree

    def _from_git(self, repo: Repository) -> list[Entry]:
        self.tree.head = repo.followed_status.head
        wanted = {}
        for entry in self._entries:
            name = entry.name
            if entry.staged == "?":
                if name[-1] != "/" and _INSTALLED.isdisjoint(name.split("/")):
                    wanted[name] = entry
            elif entry.staged == "!":
                if name[-1] == "/":
                    inside = (n for n in self.named if n.startswith(name) and not is_output(n))
                    wanted |= {n: Entry(n, "!", "!") for n in inside}
                elif not name.endswith(_LITTER):
                    wanted[name] = entry
            elif "D" in (entry.staged, entry.unstaged):
                self._keep_staged(repo, entry)
                self.tree.deleted.append(name)
            else:
                self._keep_staged(repo, entry)
                wanted[name] = entry
        self.tree.deleted = [name for name in self.tree.deleted if name not in wanted]
        return sorted(wanted.values(), key=self._rank)

    def _rank(self, entry: Entry) -> tuple[bool, ...]:
        """What matters most is kept first, in case the room or the time runs out."""
        return entry.name not in self.named, is_output(entry.name), entry.staged == "?"

    def _from_disk(self) -> list[Entry]:
        def walk() -> Iterator[str]:
            for folder, folders, files in os.walk(self.vault.root):
                folders[:] = sorted(set(folders) - _OUTPUT - {".git"})
                prefix = os.path.relpath(folder, self.vault.root).replace(os.sep, "/") + "/"
                yield from (prefix.removeprefix("./") + name for name in sorted(files))
                if time.monotonic() > deadline:
                    return

        deadline = time.monotonic() + 1
        names = dict.fromkeys([*self.named, *islice(walk(), MOST_FILES + 1)])
        return [Entry(name, "?", "?") for name in names if not is_output(name)]

    def _keep_staged(self, repo: Repository, entry: Entry) -> None:
        if entry.staged not in "MAT" or entry.unstaged == "." or self._is_folder(entry.name):
            return
        content = entry.blob
        if not self.vault.has(content):
            if int(repo.text("cat-file", "-s", entry.blob)) > self.largest:
                self._skip(entry.name, "too large")
                return
            content = self.vault.put(repo.run("cat-file", "blob", entry.blob))
        self.tree.staged[entry.name] = Kept(content, stat.S_IFREG | 0o644, 0)

    def _is_folder(self, name: str) -> bool:
        return os.path.isdir(self.vault.root / name)

    def _keep(self, entry: Entry) -> None:
        name, ignored = entry.name, entry.staged == "!"
        path = f"{self.vault.root}/{name}"
        try:
            info = os.lstat(path)
        except OSError:
            return
        if not (stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
            return
        largest = MIB if ignored and name not in self.named else self.largest
        stamp = [info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino]
        *known_stamp, content = self._known.get(name, [None])
        if info.st_size > min(largest, self.room):
            self._skip(name, f"too large ({info.st_size / MIB:.1f} MiB)")
        elif content := content if known_stamp == stamp else self._copy(name, path, info):
            self.room -= info.st_size
            self.tree.files[name] = Kept(content, info.st_mode, info.st_size, ignored)
            if _has_settled(info.st_ctime_ns):
                self.stamps[name] = [*stamp, content]

    def _copy(self, name: str, path: str, info: os.stat_result) -> str | None:
        if time.monotonic() > self._deadline:
            self.is_late = True
            self._skip(name, "not reached in time")
            return None
        try:
            is_link = stat.S_ISLNK(info.st_mode)
            data = os.fsencode(os.readlink(path)) if is_link else Path(path).read_bytes()
        except OSError as error:
            self._skip(name, f"cannot be read ({error.strerror})")
            return None
        return self.vault.put(data)

    def _skip(self, name: str, reason: str) -> None:
        if len(self.tree.skipped) < MOST_SKIPS_NAMED:
            self.tree.skipped[name] = reason
        else:
            self.tree.skipped[OTHERS] = "more files than can be named"


def _has_settled(changed_ns: int) -> bool:
    """A file changed within one tick of the filesystem's clock could change again unnoticed."""
    tick = 20_000_000 if changed_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - changed_ns > tick
