"""Keeps each worktree's `git status` current from Linux's file events.

The kernel queues an event before the call that caused it returns, so an empty queue proves that
nothing has changed. Whatever is not plainly a change to some files leads to a whole new status.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from select import select

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from handrail.git import Repository, Status
from handrail.state import stamp

MOST_WORKTREES = 12
MOST_FOLDERS = 4000
"""Editors need watches too, from the same allowance."""
MOST_FILES = 50
WAIT_SECONDS = 0.02
"""A request does not wait longer for another's look at the same worktree."""
TRUSTED_SECONDS = 60
"""Bounds what raises no event: a write through a memory map or through a link from outside."""
_LOCAL = frozenset(("ext4", "xfs", "f2fs", "zfs", "tmpfs", "overlay"))
_CHANGES = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
_MOVES = flags.MOVED_FROM | flags.MOVED_TO
_LOST_TRACK = flags.Q_OVERFLOW | flags.MOVE_SELF | flags.DELETE_SELF | flags.UNMOUNT
_WATCHED = _CHANGES | _MOVES | flags.MOVE_SELF | flags.DELETE_SELF | flags.DONT_FOLLOW

_followers: dict[Path, Follower] = {}
_choosing = threading.Lock()


def followed_status(repo: Repository) -> Status:
    with _choosing:
        follower = _followers.pop(repo.root) if repo.root in _followers else Follower()
        _followers[repo.root] = follower
        if len(_followers) > MOST_WORKTREES:
            del _followers[next(iter(_followers))]
    if not follower.busy.acquire(timeout=WAIT_SECONDS):
        return repo.status
    try:
        return follower.status(repo)
    except OSError:
        return repo.status
    finally:
        follower.busy.release()


def catch_up(folder: Path) -> None:
    """Take in a tool's changes while the agent thinks, so that its next call need not."""
    for root, follower in list(_followers.items()):
        queue = follower.known and folder.is_relative_to(root) and follower.queue
        if queue and select([queue], [], [], 0)[0] and (repo := Repository.find(root)):
            followed_status(repo)


class Follower:
    def __init__(self) -> None:
        self.busy = threading.Lock()
        self.queue: INotify | None = None
        self.folders: dict[int, str] = {}
        """Each watch's folder, as a prefix of git's names."""
        self.unwatched: set[str] = set()
        self.known: Status | None = None
        self.marks: object = None
        self.inode = 0
        self.expires = self.next_try = 0.0

    def status(self, repo: Repository) -> Status:
        # Events and marks are taken first, so a change during git's run shows at the next call.
        known, self.known = self.known, None
        changed, marks = self._changed_files(repo), _marks(repo)
        if known and changed is not None and marks == self.marks and time.time() < self.expires:
            self.known = _updated(known, changed, repo) if changed else known
            return self.known
        status = repo.status
        self.marks, self.expires = marks, time.time() + TRUSTED_SECONDS
        if time.time() >= self.next_try:
            try:
                self.known = None if self._watch_more(repo, status) else status
            except OSError:
                self._forget()
                self.next_try = self.expires
        return status

    def _changed_files(self, repo: Repository) -> set[str] | None:
        """None if more than the files that it could name may have changed."""
        if not self.queue or repo.root.stat().st_ino != self.inode:
            self._forget()
            return None
        files, only_files = set(), True
        for watch, mask, _, name in self.queue.read(timeout=0):
            folder = self.folders.get(watch)
            is_folder = mask & flags.ISDIR
            is_unsure = (folder == "" and mask & _LOST_TRACK) or (folder and name == ".git")
            if is_unsure or mask & flags.Q_OVERFLOW or (is_folder and mask & _MOVES):
                self._forget()
                return None
            if mask & flags.IGNORED:
                self.folders.pop(watch, None)
            elif folder is not None and name != ".git":
                files.add(folder + name)
                only_files &= not (is_folder or mask & _LOST_TRACK or name.startswith(".git"))
                if is_folder and name:
                    self.unwatched.add(f"{folder}{name}/")
        return files if only_files and len(files) <= MOST_FILES else None

    def _forget(self) -> None:
        if self.queue:
            self.queue.close()
        self.queue, self.folders, self.unwatched = None, {}, set()

    def _watch_more(self, repo: Repository, status: Status) -> bool:
        """Runner every folder that git looks into. True if `status` is older than some watch."""
        if not self.queue:
            if not _is_local(repo.root):
                raise OSError("others can change its files without an event")
            self.queue, self.unwatched = INotify(), {""}
            self.inode = repo.root.stat().st_ino
        ignored = {entry.name for entry in status.entries if entry.staged == "!"}
        waiting, self.unwatched = list(self.unwatched - ignored), self.unwatched & ignored
        device, added = repo.root.stat().st_dev, False
        while waiting:
            folder = waiting.pop()
            with suppress(FileNotFoundError, NotADirectoryError):
                watch = self.queue.add_watch(
                    f"{repo.root}/{folder}".rstrip("/"), _WATCHED | flags.ONLYDIR
                )
                self.folders[watch], added = folder, True
                inner = set(_folders_in(repo.root, folder, device))
                waiting += inner - ignored
                self.unwatched |= inner & ignored
            if len(self.folders) + len(waiting) > MOST_FOLDERS:
                raise OSError("too many folders")
        return added


def _folders_in(root: Path, folder: str, device: int) -> Iterable[str]:
    with os.scandir(root / folder) as entries:
        for entry in entries:
            if entry.name == ".git":
                if folder:
                    raise OSError("an inner repository changes without an event")
            elif entry.is_dir(follow_symlinks=False):
                if entry.stat(follow_symlinks=False).st_dev != device:
                    raise OSError("another file system is mounted inside")
                yield f"{folder}{entry.name}/"


def _updated(known: Status, changed: set[str], repo: Repository) -> Status:
    fresh = repo.look(*changed).entries
    below = tuple(f"{name}/" for name in changed)  # A file may stand where the index has a folder.
    kept = (e for e in known.entries if e.name not in changed and not e.name.startswith(below))
    groups = {"?": 1, "!": 2}
    entries = sorted({*kept, *fresh}, key=lambda e: (groups.get(e.staged, 0), os.fsencode(e.name)))
    return known._replace(entries=tuple(entries))


def _marks(repo: Repository) -> object:
    """All that a status depends on outside the worktree."""
    own, common, home = repo.git_dir, repo.common_dir, os.path.expanduser("~")
    config = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    branch = os.fsdecode((own / "HEAD").read_bytes()).strip().removeprefix("ref: ")
    shared = ("config", "info/exclude", "info/attributes", "packed-refs", "reftable", branch)
    files = [
        *(f"{own}/{name}" for name in ("index", "HEAD", "config.worktree", "reftable")),
        *(f"{common}/{name}" for name in shared),
        *(f"{home}/.gitconfig", f"{config}/git/config", f"{config}/git/ignore"),
    ]
    return own, [stamp(file) for file in files]


def _is_local(root: Path) -> bool:
    device = root.stat().st_dev
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    ours = (line for line in mounts if line.split()[2] == f"{os.major(device)}:{os.minor(device)}")
    return any(line.partition(" - ")[2].split()[0] in _LOCAL for line in ours)
