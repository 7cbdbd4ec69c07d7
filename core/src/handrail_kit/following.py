"""Keeps each worktree's `git status` current from file events, so that it is cheap in the engine.

Git is asked only about the files and folders that changed, unless even that answer is plain. A
change to anything else, such as the index, leads to a whole new status. The engine takes that one
after its reply, while the agent thinks.
"""

from __future__ import annotations

import os
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from handrail import after_each_reply, is_long_lived
from handrail.git import Entry, Repository, Status
from handrail.state import stamp
from handrail_kit._git_index import StagedFile, is_unknown, staged_file
from handrail_kit.watching import Watcher, is_nearly_due, next_full_scan, watcher_for

__all__ = ["followed_status"]

_MOST_WORKTREES = 12
_MOST_FILES = 50
_WAIT_SECONDS = 0.02
"""A request waits this much longer for another's look than a look of its own would take."""

_followers: dict[Path, _Follower] = {}
_followers_lock = threading.Lock()
_answers: WeakKeyDictionary[Repository, Status] = WeakKeyDictionary()


def followed_status(repo: Repository) -> Status:
    """Like `repo.status`, but the engine may derive it from file events without running git.

    Use it for checks that run at every edit. A proof that nothing would be lost needs `status`.
    """
    if not is_long_lived() or "status" in vars(repo):
        return repo.status
    if repo not in _answers:
        _answers[repo] = _follow(repo)
    return _answers[repo]


def _follow(repo: Repository) -> Status:
    with _followers_lock:
        follower = _followers.pop(repo.root) if repo.root in _followers else _Follower()
        _followers[repo.root] = follower
        if len(_followers) > _MOST_WORKTREES:
            del _followers[next(iter(_followers))]
    if not follower.busy.acquire(timeout=_WAIT_SECONDS + follower.status_seconds):
        return repo.status
    try:
        return follower.status(repo)
    except OSError:
        return repo.status
    finally:
        follower.busy.release()


def _catch_up(folder: Path) -> None:
    """Take in a tool's changes while the agent thinks, so that its next call need not."""
    for root, follower in list(_followers.items()):
        repo = Repository.find(root) if follower.known and folder.is_relative_to(root) else None
        if repo and follower.busy.acquire(blocking=False):
            try:
                follower.catch_up(repo)
            finally:
                follower.busy.release()


after_each_reply(_catch_up)


class _Follower:
    def __init__(self) -> None:
        self.busy = threading.Lock()
        self.watcher: Watcher | None = None
        self.unwatched: set[str] = set()
        """New and ignored folders, as git names them."""
        self.inner: set[str] = set()
        """The folders of submodules and nested repositories. Their HEAD is part of the status."""
        self.known: Status | None = None
        self.watched_late: set[str] = set()
        """The folders that git looked into before they were watched. `""` is the worktree."""
        self.staged: dict[str, StagedFile | None] = {}
        """The entries that were looked up in the present index."""
        self.marks: object = None
        self.expires = self.next_try = self.status_seconds = 0.0

    def catch_up(self, repo: Repository) -> None:
        if not (self.known and self.watcher):
            return
        if is_nearly_due(self.expires):
            self.expires = 0
        is_behind = not self.expires or self.watched_late or self.watcher.has_changes()
        if is_behind or self._marks(repo) != self.marks:
            self.status(repo)

    def status(self, repo: Repository) -> Status:
        # Events and marks are taken first, so a change during git's run shows at the next call.
        known, self.known = self.known, None
        changed, marks = self._changed_names(), self._marks(repo)
        started = time.monotonic()
        if known and changed is not None and marks == self.marks and started < self.expires:
            status = self._updated(known, changed, repo) if changed else known
            if not any(name.endswith("/") for name in changed):
                self.known = status
                return status
        else:
            status = repo.status
            self.marks, self.expires, self.staged = marks, next_full_scan(started), {}
            self.status_seconds = time.monotonic() - started
        if started >= self.next_try:
            try:
                self.watched_late, self.known = self._watch_more(repo, status), status
            except OSError:
                self._forget()
                self.next_try = self.expires
        return status

    def _changed_names(self) -> set[str] | None:
        """None if more may have changed than a few files and folders."""
        names = self.watcher.changes() if self.watcher else None
        if names is None:
            self._forget()
            return None
        names -= {".git", ".git/"}
        bases = {name: name.rstrip("/").rpartition("/")[2] for name in names}
        self.unwatched |= {name for name in names if name.endswith("/") and bases[name] != ".git"}
        self.unwatched |= {name[: name.rindex(".git")] for name in names if bases[name] == ".git"}
        names |= self.watched_late
        self.watched_late = set()
        needs_all = "" in names or any(base.startswith(".git") for base in bases.values())
        is_inner = any(name.startswith(tuple(self.inner)) for name in names)
        return None if needs_all or is_inner or len(names) > _MOST_FILES else names

    def _updated(self, known: Status, changed: set[str], repo: Repository) -> Status:
        names = {name.rstrip("/") for name in changed}
        below = tuple(f"{name}/" for name in names)  # A file may stand where git has a folder.
        old: dict[str, list[Entry]] = {name: [] for name in names if not name.startswith(below)}
        entries = set()
        for entry in known.entries:
            if entry.name in old:
                old[entry.name].append(entry)
            elif not entry.name.startswith(below):
                entries.add(entry)
        plain = {
            name: self._plain_entries(repo, name, old[name], known.head)
            for name in old
            if f"{name}/" not in changed
        }
        entries.update(entry for found in plain.values() for entry in found or ())
        if unclear := [name for name in old if plain.get(name) is None]:
            entries.update(repo.look(*unclear).entries)
        return known._replace(entries=tuple(sorted(entries, key=_in_gits_order)))

    def _plain_entries(
        self, repo: Repository, name: str, old: list[Entry], head: str | None
    ) -> list[Entry] | None:
        """What git would say about a file that has changed, or None if git has to be asked."""
        try:
            info = os.lstat(f"{repo.root}/{name}")
        except OSError:  # Many programs write a file under a temporary name first.
            is_untracked = all(entry.staged in "?!" for entry in old)
            return [] if is_untracked and is_unknown(repo.git_dir, name) else None
        if not (stat.S_ISREG(info.st_mode) and head):
            return None
        if any(entry.staged in "?!" for entry in old):
            return old  # Writing to a file that git does not track leaves its entry as it is.
        if name not in self.staged:
            self.staged[name] = staged_file(repo.git_dir, name, len(head) // 2)
        staged = self.staged[name]
        # Git calls a file modified without reading it if its size differs from that in the index.
        if staged and staged.size not in (0, info.st_size & 0xFFFF_FFFF):
            return [Entry(name, old[0].staged if old else ".", "M", staged.blob)]
        return None

    def _forget(self) -> None:
        if self.watcher:
            self.watcher.close()
        self.watcher, self.unwatched, self.inner = None, set(), set()

    def _watch_more(self, repo: Repository, status: Status) -> set[str]:
        """Watch every folder that git looks into, and return those that `status` may lag behind."""
        if not self.watcher:
            self.watcher, self.unwatched = watcher_for(repo.root), {""}
        ignored = {entry.name for entry in status.entries if entry.staged == "!"}
        added, self.unwatched = self.unwatched - ignored, self.unwatched & ignored
        waiting = list(added)
        while waiting:
            folder = waiting.pop()
            self.watcher.add(folder.rstrip("/"))
            self.inner.discard(folder)
            subfolders = self._subfolders(repo.root, folder)
            waiting += subfolders - ignored
            self.unwatched |= subfolders & ignored
        return added

    def _subfolders(self, root: Path, folder: str) -> set[str]:
        found = set()
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(root / folder) as entries:
            for entry in entries:
                if entry.name == ".git" and folder:
                    self.inner.add(folder)
                elif entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                    found.add(f"{folder}{entry.name}/")
        return found

    def _marks(self, repo: Repository) -> object:
        """The stamps of all that a status depends on outside the worktree's own files."""
        home = os.path.expanduser("~")
        config = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
        files = [
            *_head_files(repo),
            *(f"{repo.git_dir}/{name}" for name in ("index", "config.worktree")),
            *(
                f"{repo.common_dir}/{name}"
                for name in ("config", "info/exclude", "info/attributes")
            ),
            *(f"{home}/.gitconfig", f"{config}/git/config", f"{config}/git/ignore"),
        ]
        for folder in sorted(self.inner):
            if inner := Repository.find(repo.root / folder):
                files += _head_files(inner)
        return repo.git_dir, [stamp(file) for file in files]


def _head_files(repo: Repository) -> list[str]:
    """The files of which one changes whenever HEAD does."""
    own, common = repo.git_dir, repo.common_dir
    branch = os.fsdecode((own / "HEAD").read_bytes()).strip().removeprefix("ref: ")
    shared = ("packed-refs", "reftable", branch)
    return [f"{own}/HEAD", f"{own}/reftable", *(f"{common}/{name}" for name in shared)]


def _in_gits_order(entry: Entry) -> tuple[int, bytes]:
    return {"?": 1, "!": 2}.get(entry.staged, 0), os.fsencode(entry.name)
