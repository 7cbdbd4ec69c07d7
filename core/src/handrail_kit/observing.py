"""Helps a reader to use `Context.observe`, so that the effects of a call can be reused."""

from __future__ import annotations

import os
import stat
import time
from pathlib import Path

from handrail import Context
from handrail.state import stamp
from handrail_kit.paths import IS_WINDOWS

__all__ = ["depend_on", "forbid_reuse", "has_settled", "is_lasting", "resolved"]
_DEEPEST = 20


def forbid_reuse(context: Context) -> None:
    """Have the next request read this call anew, because its effects depend on unobserved state."""
    context.observe(object)  # No later object equals this one.


def depend_on(context: Context, path: str) -> tuple[int, ...] | None:
    """Observe and return the stamp of a file or folder. The reader may then read it directly."""
    observed = context.observe(stamp, path)
    if not is_lasting(observed):
        forbid_reuse(context)
    return observed


def is_lasting(observed: tuple[int, ...] | None) -> bool:
    """Return whether any further change of a file would change this stamp of it."""
    return observed is None or has_settled(max(observed[-2:]))


def has_settled(changed_ns: int) -> bool:
    """Return whether a further change would give a file another time than `changed_ns`.

    Two changes within one tick of the file system's clock get the same time.
    """
    tick = 20_000_000 if changed_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - changed_ns > tick


def resolved(context: Context, path: str) -> Path | None:
    """Observe a path with its symlinks resolved. It is None if no file can have such a name."""
    folder, name = os.path.split(path)
    if IS_WINDOWS or name in ("", ".", "..") or context.observe(_may_be_link, path):
        return context.observe(_real_path, path)
    # Many paths share the folders above them, so each of those is looked at only once.
    is_deep = folder.count(os.sep) > _DEEPEST
    parent = context.observe(_real_path, folder) if is_deep else resolved(context, folder)
    return parent and parent / name


def _may_be_link(path: str) -> bool:
    try:
        return stat.S_ISLNK(os.lstat(path).st_mode)
    except OSError:
        return False
    except ValueError:
        return True


def _real_path(path: str) -> Path | None:
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        return None
