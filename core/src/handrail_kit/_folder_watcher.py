"""A watcher on Linux's inotify, which reports on one folder at a time.

The kernel queues an event before the system call that caused it returns. An empty queue therefore
proves that nothing has changed.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from select import select

_LOCAL_FILE_SYSTEMS = frozenset(("ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs", "overlay"))
_SHARE_OF_WATCHES = 4
"""One watcher takes at most a quarter of the user's watches, since editors need them too."""


class FolderWatcher:
    def __init__(self, root: Path) -> None:
        if sys.platform != "linux" or not _is_local(root):
            raise OSError("files here can change without an event")
        from inotify_simple import INotify, flags  # type: ignore[import-untyped]

        self.root = root
        self._identity = _identity(root)
        self._queue = INotify()
        self._folders: dict[int, str] = {}
        allowed = Path("/proc/sys/fs/inotify/max_user_watches").read_text()
        self._most_folders = int(allowed) // _SHARE_OF_WATCHES
        content = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._wanted = content | entries | flags.DONT_FOLLOW | flags.ONLYDIR
        self._lost_track = int(flags.Q_OVERFLOW | flags.UNMOUNT)
        self._removed, self._is_folder = int(flags.IGNORED), int(flags.ISDIR)

    def add(self, folder: str) -> None:
        path = f"{self.root}/{folder}" if folder else str(self.root)
        try:
            if os.lstat(path).st_dev != self._identity[0]:
                raise OSError("another file system is mounted inside")
            watch = self._queue.add_watch(path, self._wanted)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return  # The parent folder reports when this one comes back or becomes readable.
        self._folders.pop(watch, None)  # A folder that was moved keeps its watch.
        self._folders[watch] = f"{folder}/" if folder else ""
        if len(self._folders) > self._most_folders:
            raise OSError("too many folders")

    def remove(self, folder: str) -> None:
        watch = next(reversed(self._folders), None)
        if watch is not None and self._folders[watch] == f"{folder}/":
            del self._folders[watch]
            with suppress(OSError):
                self._queue.rm_watch(watch)

    def changes(self) -> set[str] | None:
        if _identity(self.root) != self._identity:
            return None
        names = set()
        for watch, mask, _, name in self._queue.read(timeout=0):
            folder = self._folders.get(watch)
            if mask & self._lost_track or (mask & self._removed and folder == ""):
                return None
            if mask & self._removed:
                self._folders.pop(watch, None)
            elif folder is not None and name:
                names.add(f"{folder}{name}/" if mask & self._is_folder else folder + name)
        return names

    def has_changes(self) -> bool:
        return bool(select([self._queue], [], [], 0)[0])

    def close(self) -> None:
        self._queue.close()


def _identity(root: Path) -> tuple[int, int]:
    try:
        info = os.stat(root)
    except OSError:
        return 0, 0
    return info.st_dev, info.st_ino


def _is_local(root: Path) -> bool:
    device = root.stat().st_dev
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    ours = (line for line in mounts if line.split()[2] == f"{os.major(device)}:{os.minor(device)}")
    return any(line.partition(" - ")[2].split()[0] in _LOCAL_FILE_SYSTEMS for line in ours)
