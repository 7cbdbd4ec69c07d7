"""Copies what git could not give back into the vault."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

from handrail.git import Entry, Repository
from handrail_checkpoints.settings import MIB, CheckpointSettings
from handrail_checkpoints.vault import Kept, Tree, Vault, content_of
from handrail_checkpoints.worktree import (
    INSTALLED,
    LITTER,
    MOST_FILES,
    MOST_INNER,
    Worktree,
    has_settled,
    is_output,
)

MOST_SKIPS_NAMED = 100
MOST_GIT_FILES = 3000
COPY_SECONDS = 4
OTHERS = "."
"""Stands for the skipped files that are not named."""


class _Unkept(Exception):
    """Why a file cannot be kept."""


class Capture:
    """`named` are files that the call deletes or replaces. They are kept first, even if ignored."""

    def __init__(self, worktree: Worktree, vault: Vault, named: Collection[str] = ()) -> None:
        self.worktree, self.vault, self.named = worktree, vault, named
        settings = worktree.context.settings(CheckpointSettings)
        self.room = settings.max_size_mb * MIB // 2
        self.largest = min(settings.max_file_mb * MIB, self.room)
        self.tree = Tree()
        self.stamps: dict[str, Any] = {}
        """Each file's stat and content, so that the next capture need not read it."""
        self.is_late = False
        self._known: dict[str, Any] = {}
        self._deadline = 0.0

    def run(self, known: dict[str, Any]) -> Tree:
        """Raises `GitError` if git cannot look, and `OSError` if the vault cannot be written."""
        repo = self.worktree.repo
        entries = self._from_git(repo) if repo else self._from_disk()
        self._known, self._deadline = known, time.monotonic() + COPY_SECONDS
        for entry in entries[:MOST_FILES]:
            try:
                self._keep(entry.name, ignored=entry.staged == "!")
            except _Unkept as reason:
                self._skip(entry.name, str(reason))
        if len(entries) > MOST_FILES:
            self._skip(OTHERS, f"all files past the first {MOST_FILES:,}")
        for folder in self.worktree.left_out:
            self._skip(folder, f"only {MOST_INNER} inner repositories are kept")
        return self.tree

    def _from_git(self, repo: Repository) -> list[Entry]:
        tree, entries, inner = self.tree, self.worktree.entries, self.worktree.inner
        tree.head = repo.followed_status.head
        tree.inner = {folder: (r.status.head, str(r.git_dir)) for folder, r in inner.items()}
        wanted = {}
        for entry in entries:
            name = entry.name
            if entry.staged == "?":
                if name[-1] != "/" and INSTALLED.isdisjoint(name.split("/")):
                    wanted[name] = entry
            elif entry.staged == "!":
                if name[-1] == "/":
                    inside = (n for n in self.named if n.startswith(name) and not is_output(n))
                    wanted |= {n: Entry(n, "!", "!") for n in inside}
                elif not name.endswith(LITTER):
                    wanted[name] = entry
            else:
                self._keep_staged(inner.get(tree.holder(name), repo), entry)
                if "D" in (entry.staged, entry.unstaged):
                    tree.deleted.append(name)
                else:
                    wanted[name] = entry
        tree.deleted = [name for name in tree.deleted if name not in wanted]
        return sorted(wanted.values(), key=self._rank)

    def _rank(self, entry: Entry) -> tuple[bool, ...]:
        """What matters most is kept first, in case the room or the time runs out."""
        name = entry.name
        return name not in self.named, is_output(name), name.endswith("/.git"), entry.staged == "?"

    def _from_disk(self) -> list[Entry]:
        names = dict.fromkeys([*self.named, *islice(self.worktree.walk(), MOST_FILES + 1)])
        return [Entry(name, "?", "?") for name in names if not is_output(name)]

    def _keep_staged(self, repo: Repository, entry: Entry) -> None:
        name, content = entry.name, entry.blob
        if entry.staged not in "MAT" or entry.unstaged == ".":
            return
        if not self.vault.has(content):
            if not (size := repo.text("cat-file", "-s", f"{content}^{{blob}}", ok=(0, 128))):
                return  # It is the commit of a submodule.
            if int(size) > self.largest:
                self._skip(name, "too large")
                return
            content = self.vault.put(repo.run("cat-file", "blob", content))
        self.tree.staged[name] = Kept(content, stat.S_IFREG | 0o644, 0)

    def _keep(self, name: str, *, ignored: bool) -> None:
        if not (info := self._stat(name)):
            return
        largest = min(MIB if ignored and name not in self.named else self.largest, self.room)
        if stat.S_ISDIR(info.st_mode) and name.removesuffix(".git") in self.tree.inner:
            content, size = self._git_folder(name, largest)
        elif not (stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
            return
        elif (size := info.st_size) > largest:
            raise _Unkept(f"too large ({size / MIB:.1f} MiB)")
        else:
            content = self._content(name, info, self.stamps)
        self.room -= size
        self.tree.files[name] = Kept(content, info.st_mode, size, ignored)

    def _git_folder(self, name: str, largest: int) -> tuple[str, int]:
        """A nested repository's commits would go with its folder, so they are kept, all or none."""
        files, size, top = {}, 0, f"{self.vault.root}/{name}"
        for folder, _, names in os.walk(top):
            for each in (f"{folder}/{n}"[len(top) + 1 :] for n in names):
                info = None if each.endswith((".lock", ".sample")) else self._stat(f"{name}/{each}")
                if info and (stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
                    files[each], size = info, size + info.st_size
            if size > largest or len(files) > MOST_GIT_FILES:
                raise _Unkept("too large; it holds that repository's commits and committed files")
        stamps: dict[str, Any] = {}
        table = {
            each: Kept(self._content(f"{name}/{each}", info, stamps), info.st_mode, info.st_size)
            for each, info in files.items()
        }
        self.stamps |= stamps  # Only now: pruning may remove the content of an unfinished one.
        return self.vault.put_json(table), size

    def _stat(self, name: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self.vault.root}/{name}")
        except OSError:
            return None

    def _content(self, name: str, info: os.stat_result, stamps: dict[str, Any]) -> str:
        stamp = [info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino]
        *known_stamp, known = self._known.get(name, [None])
        content: str = known if known_stamp == stamp else self._copy(self.vault.root / name)
        if has_settled(info.st_ctime_ns):
            stamps[name] = [*stamp, content]
        return content

    def _copy(self, path: Path) -> str:
        if time.monotonic() > self._deadline:
            self.is_late = True
            raise _Unkept("not reached in time")
        try:
            data = content_of(path)
        except OSError as error:
            raise _Unkept(f"cannot be read ({error.strerror})") from error
        return self.vault.put(data)

    def _skip(self, name: str, reason: str) -> None:
        if len(self.tree.skipped) < MOST_SKIPS_NAMED:
            self.tree.skipped[name] = reason
        else:
            self.tree.skipped[OTHERS] = "more files than can be named"
