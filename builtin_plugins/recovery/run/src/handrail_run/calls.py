"""Reduces the many system calls that destroy files to a few operations."""

from __future__ import annotations

import ctypes
import os
import stat
from typing import NamedTuple

from handrail_run import paths
from handrail_run.caller import Caller
from handrail_run.linux import AT_FDCWD, OPEN_HOW
from handrail_run.paths import Target

_AT_REMOVEDIR = 0x200
_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2
_RESOLVE_IN_ROOT = 0x10


class NamedPath(NamedTuple):
    folder: int
    """The descriptor of the folder from which a relative path starts."""
    path: str
    follows_link: bool = False


class Create(NamedTuple):
    target: Target


class Remove(NamedTuple):
    target: Target


class Truncate(NamedTuple):
    target: Target


class Rename(NamedTuple):
    source: Target
    target: Target
    exchanges: bool
    """Whether the target gets the source's name, in place of being removed."""


class Execute(NamedTuple):
    target: Target


Operation = Create | Remove | Truncate | Rename | Execute


def decode(caller: Caller, name: str, arguments: list[int]) -> Operation | None:
    """What a system call is about to do, or None if it can have no effect on a visible file."""
    match _modern_form(name, arguments):
        case "openat", [folder, path, flags, *_]:
            return _open(caller, folder, path, flags)
        case "openat2", [folder, path, how, *_]:
            flags, _, resolve = OPEN_HOW.unpack(_read_padded(caller, how, OPEN_HOW.size))
            return _open(caller, folder, path, flags, in_root=bool(resolve & _RESOLVE_IN_ROOT))
        case "unlinkat", [folder, path, flags, *_]:
            return _remove(_find(caller, folder, path), wants_folder=bool(flags & _AT_REMOVEDIR))
        case "renameat2", [old_folder, old, new_folder, new, flags, *_]:
            return _rename(_find(caller, old_folder, old), _find(caller, new_folder, new), flags)
        case "truncate", [path, length, *_]:
            return _truncate(_find(caller, AT_FDCWD, path, follow=True), length)
        case "ftruncate", [descriptor, length, *_]:
            return _truncate(paths.find_open_file(caller, _as_int(descriptor)), length)
        case "symlinkat", [_, folder, path, *_]:
            target = _find(caller, folder, path)
            return Create(target) if target and not target.status else None
        case "execve", [path, *_]:
            target = _find(caller, AT_FDCWD, path, follow=True)
            return Execute(target) if target else None
    return None


def named_paths(caller: Caller, name: str, arguments: list[int]) -> list[NamedPath]:
    """The paths of the commonest calls, as the caller spells them. Other calls give none."""
    match _modern_form(name, arguments):
        case "openat", [folder, path, flags, *_]:
            return [NamedPath(_as_int(folder), caller.read_path(path), _follows_link(flags))]
        case "unlinkat", [folder, path, *_]:
            return [NamedPath(_as_int(folder), caller.read_path(path))]
        case "renameat2", [old_folder, old, new_folder, new, *_]:
            pairs = (old_folder, old), (new_folder, new)
            return [NamedPath(_as_int(folder), caller.read_path(path)) for folder, path in pairs]
    return []


def _modern_form(name: str, arguments: list[int]) -> tuple[str, list[int]]:
    """Expresses an older system call as the newer one that covers it."""
    first, second = arguments[:2]
    match name:
        case "open":
            return "openat", [AT_FDCWD, first, second]
        case "creat":
            return "openat", [AT_FDCWD, first, os.O_CREAT | os.O_TRUNC]
        case "unlink":
            return "unlinkat", [AT_FDCWD, first, 0]
        case "rmdir":
            return "unlinkat", [AT_FDCWD, first, _AT_REMOVEDIR]
        case "rename":
            return "renameat2", [AT_FDCWD, first, AT_FDCWD, second, 0]
        case "renameat":
            return "renameat2", [*arguments[:4], 0]
        case "symlink":
            return "symlinkat", [first, AT_FDCWD, second]
        case "truncate64" | "ftruncate64":
            # Each 32-bit architecture splits the length in its own way, so assume the worst.
            return name.removesuffix("64"), [first, 0]
    return name, arguments


def _as_int(register: int) -> int:
    return ctypes.c_int(register).value


def _read_padded(caller: Caller, address: int, size: int) -> bytes:
    return caller.read(address, size).ljust(size, b"\0")


def _find(
    caller: Caller, folder: int, address: int, *, follow: bool = False, in_root: bool = False
) -> Target | None:
    path = caller.read_path(address)
    return paths.find(caller, _as_int(folder), path, follow=follow, folder_is_root=in_root)


def _only_creates(flags: int) -> bool:
    return bool(flags & os.O_CREAT and flags & os.O_EXCL)


def _follows_link(flags: int) -> bool:
    """Whether an `open` with these flags follows a symbolic link in the path's last part."""
    return not (_only_creates(flags) or flags & os.O_NOFOLLOW)


def _open(
    caller: Caller, folder: int, address: int, flags: int, *, in_root: bool = False
) -> Create | Truncate | None:
    if not flags & (os.O_CREAT | os.O_TRUNC):
        return None
    target = _find(caller, folder, address, follow=_follows_link(flags), in_root=in_root)
    if target and not target.status:
        return Create(target) if flags & os.O_CREAT else None
    return _truncate(target, 0) if flags & os.O_TRUNC and not _only_creates(flags) else None


def _truncate(target: Target | None, length: int) -> Truncate | None:
    if target and target.status and stat.S_ISREG(target.status.st_mode):
        return Truncate(target) if length < target.status.st_size else None
    return None


def _remove(target: Target | None, *, wants_folder: bool) -> Remove | None:
    if target and target.status and stat.S_ISDIR(target.status.st_mode) == wants_folder:
        return Remove(target)
    return None


def _rename(source: Target | None, target: Target | None, flags: int) -> Rename | None:
    if not (source and source.status and target):
        return None
    if target.status and (
        flags & _RENAME_NOREPLACE or os.path.samestat(source.status, target.status)
    ):
        return None
    return Rename(source, target, exchanges=bool(flags & _RENAME_EXCHANGE))
