"""Keeps each worktree's `git status` current from file events, so that it is cheap in the engine.

Git is asked only about the files that changed. Anything that is not plainly a change to some files,
such as a new folder or a new index, leads to a whole new status.
"""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from handrail import after_each_reply, is_long_lived
from handrail.git import Repository, Status
from handrail.state import stamp
from handrail_kit.watching import Watcher, next_full_scan, watcher_for

__all__ = ["followed_status"]

_MOST_WORKTREES = 12
_MOST_FILES = 50
_WAIT_SECONDS = 0.02
"""A request does not wait longer than this for another request's look at the same worktree."""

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
    if not follower.busy.acquire(timeout=_WAIT_SECONDS):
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
        watcher = follower.watcher if follower.known and folder.is_relative_to(root) else None
        if watcher and watcher.has_changes() and (repo := Repository.find(root)):
            _follow(repo)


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
        self.marks: object = None
        self.expires = self.next_try = 0.0

    def status(self, repo: Repository) -> Status:
        # Events and marks are taken first, so a change during git's run shows at the next call.
        known, self.known = self.known, None
        changed, marks = self._changed_files(), self._marks(repo)
        started = time.monotonic()
        if known and changed is not None and marks == self.marks and started < self.expires:
            self.known = _updated(known, changed, repo) if changed else known
            return self.known
        status = repo.status
        self.marks, self.expires = marks, next_full_scan(started)
        if started >= self.next_try:
            try:
                self.known = None if self._watch_more(repo, status) else status
            except OSError:
                self._forget()
                self.next_try = self.expires
        return status

    def _changed_files(self) -> set[str] | None:
        """None if more may have changed than a few files."""
        names = self.watcher.changes() if self.watcher else None
        if names is None:
            self._forget()
            return None
        names -= {".git", ".git/"}
        bases = {name: name.rstrip("/").rpartition("/")[2] for name in names}
        self.unwatched |= {name for name in names if name.endswith("/") and bases[name] != ".git"}
        self.unwatched |= {name[: name.rindex(".git")] for name in names if bases[name] == ".git"}
        needs_all = any(name.endswith("/") or bases[name].startswith(".git") for name in names)
        is_inner = any(name.startswith(tuple(self.inner)) for name in names)
        return None if needs_all or is_inner or len(names) > _MOST_FILES else names

    def _forget(self) -> None:
        if self.watcher:
            self.watcher.close()
        self.watcher, self.unwatched, self.inner = None, set(), set()

    def _watch_more(self, repo: Repository, status: Status) -> bool:
        """Watch every folder that git looks into. True if `status` is older than some watch."""
        if not self.watcher:
            self.watcher, self.unwatched = watcher_for(repo.root), {""}
        ignored = {entry.name for entry in status.entries if entry.staged == "!"}
        waiting, self.unwatched = list(self.unwatched - ignored), self.unwatched & ignored
        has_added = bool(waiting)
        while waiting:
            folder = waiting.pop()
            self.watcher.add(folder.rstrip("/"))
            self.inner.discard(folder)
            subfolders = self._subfolders(repo.root, folder)
            waiting += subfolders - ignored
            self.unwatched |= subfolders & ignored
        return has_added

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


def _is_file(repo: Repository, name: str) -> bool:
    return os.path.isfile(f"{repo.root}/{name}")


def _updated(known: Status, changed: set[str], repo: Repository) -> Status:
    # Writing to a file that git does not track, such as a server's log, leaves its entry as it is.
    untracked = (entry.name for entry in known.entries if entry.staged in "?!")
    changed = changed - {name for name in changed.intersection(untracked) if _is_file(repo, name)}
    if not changed:
        return known
    fresh = repo.look(*changed).entries
    below = tuple(f"{name}/" for name in changed)  # A file may stand where the index has a folder.
    kept = (e for e in known.entries if e.name not in changed and not e.name.startswith(below))
    groups = {"?": 1, "!": 2}
    entries = sorted({*kept, *fresh}, key=lambda e: (groups.get(e.staged, 0), os.fsencode(e.name)))
    return known._replace(entries=tuple(entries))
