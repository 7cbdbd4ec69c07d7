"""Lists the files of a worktree that git could not give back, without reading them."""

from __future__ import annotations

import marshal
import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Context, cached_property
from handrail.git import Entry, GitError, Repository
from handrail.state import digest, stamp

MOST_FILES = 10_000
MOST_INNER = 8
INSTALLED = frozenset(
    ("node_modules", "__pycache__", ".venv", ".tox", ".mypy_cache", ".ruff_cache", ".pytest_cache")
)
LITTER = (".pyc", ".o", ".class", ".log", ".tmp", ".swp", ".DS_Store", ".coverage", "cache")
JOURNALS = ("-wal", "-journal")
_OUTPUT = INSTALLED | {"build", "dist", "target", "out", "coverage", "tmp", ".cache", ".next"}


def is_output(name: str) -> bool:
    """Whether the name says that a tool made it."""
    return name.endswith(LITTER) or not _OUTPUT.isdisjoint(name.split("/")[:-1])


def is_runtime_file(name: str, size: int) -> bool:
    """Whether a running program owns the file: a journal, a pid file or a lock.

    A lock holds a process id at most, which tells it from a package manager's lock file.
    """
    is_lock = name.lower().endswith((".lock", ".lck", "/lock")) and size <= 128
    return is_lock or name.endswith((*JOURNALS, "-shm", ".pid", ".db.wal", ".duckdb.wal"))


def has_settled(changed_ns: int) -> bool:
    """A file changed within one tick of the filesystem's clock could change again unnoticed."""
    tick = 20_000_000 if changed_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - changed_ns > tick


def repository(context: Context, root: Path) -> Repository | None:
    repo = context.repo if root == context.root else context.repository_at(root)
    return repo if repo and repo.root == root else None


class Worktree:
    def __init__(self, context: Context, root: Path) -> None:
        self.context, self.root, self.repo = context, root, repository(context, root)
        self.inner: dict[str, Repository] = {}
        """The submodules and nested repositories, by folder. `entries` finds them."""
        self.left_out: list[str] = []
        try:
            _ = self.repo and self.repo.followed_status
        except GitError:
            self.repo = None  # Git is slow or damaged, so the files are read from the disk.

    @cached_property
    def entries(self) -> list[Entry]:
        """Its status, with those of its inner repositories. Raises `GitError`."""
        return self._entries(self.repo, "", self.repo.followed_status.entries) if self.repo else []

    def _entries(self, repo: Repository, prefix: str, own: tuple[Entry, ...]) -> list[Entry]:
        entries = [e._replace(name=prefix + e.name) for e in own] if prefix else list(own)
        folders = [e.name for e in entries if e.name[-1] == "/" and e.staged == "?"]
        if os.path.isfile(modules := f"{repo.root}/.gitmodules"):
            paths = re.findall(r"(?m)^\s*path = (.+?)\s*$", os.fsdecode(Path(modules).read_bytes()))
            folders += [f"{prefix}{path}/" for path in paths if ".." not in path and path[0] != "/"]
        for folder in folders:
            inner = None if is_output(folder) else repository(self.context, self.root / folder)
            if not inner or inner.common_dir == repo.common_dir or folder in self.inner:
                continue
            if len(self.inner) == MOST_INNER:
                self.left_out.append(folder)
                continue
            with suppress(GitError):  # A broken one must not prevent the rest.
                status, self.inner[folder] = inner.status, inner
                entries += self._entries(inner, folder, (*status.entries, Entry(".git", "?", "?")))
        return entries

    def fingerprint(self, named: Collection[str]) -> str:
        """The same only while those files are. Empty if that cannot be told without reading."""
        if not self.repo or len(self.entries) > MOST_FILES:
            return ""
        ignored = tuple(entry.name for entry in self.entries if entry.staged == "!")
        if any(name.startswith(ignored) for name in named):
            return ""  # They are kept only when they are named.
        root, stamps = f"{self.root}/", list[int]()
        for name, staged, _, _ in self.entries:
            if name[-1] != "/" and not (staged == "!" and name.endswith(LITTER)):
                try:
                    info = os.lstat(root + name)
                except OSError:
                    continue
                stamps += info.st_mtime_ns, info.st_ctime_ns
        heads = [self.repo.followed_status.head, *(r.status.head for r in self.inner.values())]
        walks = (os.walk(inner.git_dir / "refs") for inner in self.inner.values())
        refs = [stamp(folder) for walk in walks for folder, _, _ in walk]
        facts = "\0".join([str(heads), str(refs), *map("".join, self.entries)])
        is_settled = has_settled(max(stamps[1::2], default=0))
        return digest(facts) + digest(marshal.dumps(stamps, 2)) if is_settled else ""

    def walk(self) -> Iterator[str]:
        """Without git: the files outside output folders, as far as a second allows."""
        deadline = time.monotonic() + 1
        for folder, folders, files in os.walk(self.root):
            folders[:] = sorted(set(folders) - _OUTPUT - {".git"})
            prefix = os.path.relpath(folder, self.root).replace(os.sep, "/") + "/"
            yield from (prefix.removeprefix("./") + name for name in sorted(files))
            if time.monotonic() > deadline:
                return
