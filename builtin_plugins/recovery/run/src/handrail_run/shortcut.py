"""Recognises a call inside a disposable folder that has been seen before.

Installs and test suites make tens of thousands of such calls. Comparing a folder's identity takes
two system calls, and following a path as the kernel does takes over ten.
"""

from __future__ import annotations

import os

from handrail_run.caller import Caller
from handrail_run.calls import NamedPath
from handrail_run.linux import AT_FDCWD
from handrail_run.paths import Target
from handrail_run.places import Places

_MAX_REMEMBERED = 4096


class DisposableFolders:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._paths: dict[tuple[int, int], str] = {}
        """The path of each known folder, by its device and inode."""

    def learn_from(self, target: Target) -> None:
        folder = target.path.rpartition("/")[0]
        if not self._places.holds_nothing_to_keep(folder):
            return
        if len(self._paths) >= _MAX_REMEMBERED:
            self._paths.clear()
        if identity := _identity(folder, follow=False):
            self._paths[identity] = folder

    def hold(self, caller: Caller, named: NamedPath) -> bool:
        """Whether the path certainly leads to an entry of a known disposable folder."""
        head, _, name = named.path.rpartition("/")
        if name in ("", ".", ".."):
            return False
        if named.path[0] == "/":
            folder = f"{caller.folder}/root{head}"
        elif named.folder == AT_FDCWD:
            folder = f"{caller.folder}/cwd/{head}"
        else:
            folder = f"{caller.folder}/fd/{named.folder}/{head}"
        identity = _identity(folder, follow=True)
        if identity is None or (path := self._paths.get(identity)) is None:
            return False
        # The folder may have been moved since, or another folder may have been given its inode.
        if _identity(path, follow=False) != identity:
            return False
        entry = f"{path}/{name}"
        is_link = named.follows_link and _exists(entry) and os.path.islink(entry)
        return not is_link


def _identity(path: str, *, follow: bool) -> tuple[int, int] | None:
    try:
        status = os.stat(path, follow_symlinks=follow)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _exists(path: str) -> bool:
    """Like `os.path.lexists`, but faster for a missing file, because no exception is raised."""
    return os.access(path, os.F_OK, follow_symlinks=False)
