"""Finds the file that a paused call names, as the kernel is going to find it.

The caller may have another working folder, root or mount namespace than the supervisor, so a path
is followed one part at a time from the caller's own folders in `/proc`.
"""

from __future__ import annotations

import errno
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from handrail_run.caller import Caller, NotInspectable
from handrail_run.linux import AT_FDCWD, open_folder_without_links

_MAX_LINKS = 40
_FOLDER = os.O_PATH | os.O_DIRECTORY
# After any of these errors, the caller's own lookup is going to fail in the same way.
_BAD_PATH = (
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EACCES,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ESRCH,
)


class Target(NamedTuple):
    """A file under the name that it has for the supervisor and the user."""

    path: str
    status: os.stat_result | None
    """None if the file does not exist yet."""


class _Lookup:
    """One walk along a path. It owns the descriptor of the folder that it has reached."""

    def __init__(self, caller: Caller, start: str, root: str) -> None:
        self.caller, self.root = caller, root
        self.folder = os.open(start, _FOLDER)

    def _move_to(self, name: str, flags: int = 0) -> None:
        following = os.open(name, _FOLDER | flags, dir_fd=self.folder)
        os.close(self.folder)
        self.folder = following

    def find(self, path: str, *, follow: bool) -> Target | None:
        for _ in range(_MAX_LINKS):
            *folders, name = path.rstrip("/").split("/")
            link, rest = self._enter(folders)
            if link:
                rest.append(name)
            elif not os.access(name, os.F_OK, dir_fd=self.folder, follow_symlinks=False):
                folder = _visible(self.caller, self.folder)
                return Target(f"{folder.path.rstrip('/')}/{name}", None) if folder else None
            elif follow and self._is_link(name):
                if self._in_proc():  # As in `/dev/stdout`. Only the kernel can follow such a link.
                    return _opened(self.caller, name, self.folder)
                link = os.readlink(name, dir_fd=self.folder)
            else:
                return _opened(self.caller, name, self.folder, os.O_NOFOLLOW)
            if link.startswith("/"):
                self._move_to(self.root)
            path = "/".join([link, *rest])
        return None

    def _enter(self, folders: list[str]) -> tuple[str, list[str]]:
        """Descends until it meets a symbolic link. Returns its target and the parts after it."""
        if not any(folders):
            return "", []
        # Most paths contain no link, and one system call is much faster than one for each part.
        path = "/".join(folders).lstrip("/")
        if ".." not in folders and (reached := open_folder_without_links(self.folder, path)):
            os.close(self.folder)
            self.folder = reached
            return "", []
        for position, name in enumerate(folders):
            if not name or (name == ".." and self._at_root()):
                continue
            try:
                self._move_to(name, os.O_NOFOLLOW)
            except NotADirectoryError:
                if not self._is_link(name):
                    raise
                if not self._in_proc():
                    return os.readlink(name, dir_fd=self.folder), folders[position + 1 :]
                self._move_to(self.caller.folder if name in ("self", "thread-self") else name)
        return "", []

    def _is_link(self, name: str) -> bool:
        return stat.S_ISLNK(os.lstat(name, dir_fd=self.folder).st_mode)

    def _at_root(self) -> bool:
        return os.path.samestat(os.fstat(self.folder), os.stat(self.root))

    def _in_proc(self) -> bool:
        return f"{_name_of(self.folder)}/".startswith("/proc/")


def find(
    caller: Caller, folder: int, path: str, *, follow: bool = False, folder_is_root: bool = False
) -> Target | None:
    """The file at `path`, relative to the caller's descriptor `folder`.

    Returns None if the path is invalid, or if it leads into a file system that only the caller
    has, such as a sandbox's private `/tmp`. `follow` follows a symbolic link in the last part.
    """
    if not path.strip("/"):
        return None
    start = f"{caller.folder}/cwd" if folder == AT_FDCWD else f"{caller.folder}/fd/{folder}"
    root = start if folder_is_root else f"{caller.folder}/root"
    try:
        lookup = _Lookup(caller, root if path.startswith("/") else start, root)
        try:
            return lookup.find(path, follow=follow)
        finally:
            os.close(lookup.folder)
    except OSError as error:
        if error.errno in _BAD_PATH:
            return None
        raise


def find_open_file(caller: Caller, descriptor: int) -> Target | None:
    """The file that the caller has open, or None if it has no name."""
    try:
        return _opened(caller, f"{caller.folder}/fd/{descriptor}")
    except FileNotFoundError:
        return None
    except PermissionError as error:
        raise NotInspectable from error


def _name_of(descriptor: int) -> str:
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _opened(caller: Caller, name: str, folder: int | None = None, flags: int = 0) -> Target | None:
    descriptor = os.open(name, os.O_PATH | flags, dir_fd=folder)
    try:
        return _visible(caller, descriptor)
    finally:
        os.close(descriptor)


def _visible(caller: Caller, descriptor: int) -> Target | None:
    """The same file in the supervisor's mount namespace."""
    path, status = _name_of(descriptor), os.fstat(descriptor)
    if not (status.st_nlink and path.startswith("/")):  # A deleted file, a pipe or a socket.
        return None
    if _is_same(path, status):
        return Target(path, status)
    found = next((each for each in _other_names(caller, path) if _is_same(each, status)), None)
    return Target(found, status) if found else None


def _is_same(path: str, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.lstat(path), status)
    except OSError:
        return False


class _Mount(NamedTuple):
    device: str
    source: Path
    """The folder within the file system that is mounted."""
    mount_point: Path


def _mounts(process_folder: str) -> list[_Mount]:
    def unescaped(field: str) -> Path:
        return Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field))

    table = os.fsdecode(Path(process_folder, "mountinfo").read_bytes())
    rows = (line.split(" ") for line in table.split("\n") if line)
    return [_Mount(row[2], unescaped(row[3]), unescaped(row[4])) for row in rows]


def _other_names(caller: Caller, path: str) -> list[str]:
    """The names that the supervisor may have for a path inside one of the caller's bind mounts."""
    names, ours = [], _mounts("/proc/self")
    for theirs in _mounts(caller.folder):
        if not Path(path).is_relative_to(theirs.mount_point):
            continue
        inside = theirs.source / Path(path).relative_to(theirs.mount_point)
        for mount in ours:
            if mount.device == theirs.device and inside.is_relative_to(mount.source):
                names.append(str(mount.mount_point / inside.relative_to(mount.source)))
    return names
