"""The few Linux system calls that Python's standard library does not offer."""

from __future__ import annotations

import ctypes
import os
import struct
from functools import cache

import pyseccomp  # type: ignore[import-untyped]

AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("I76xqI164x")  # `struct statx`: the mask, and the birth time.
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
OPEN_HOW = struct.Struct("QQQ")  # `struct open_how`: the flags, the mode and the resolve flags.
_RESOLVE_NO_SYMLINKS = 0x04
_FOLDER_WITHOUT_LINKS = OPEN_HOW.pack(
    os.O_PATH | os.O_DIRECTORY | os.O_CLOEXEC, 0, _RESOLVE_NO_SYMLINKS
)
_OPEN_HOW_SIZE = ctypes.c_long(OPEN_HOW.size)
_libc = ctypes.CDLL(None, use_errno=True)


@cache
def _number_of(name: str) -> ctypes.c_long:
    return ctypes.c_long(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def syscall(name: str, *arguments: object) -> int:
    """Makes a system call by name. Raises `OSError`."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = _libc.syscall(_number_of(name), *words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def open_folder_without_links(start: int, path: str) -> int | None:
    """Opens a folder below `start` in one step. None if that fails, as at a symbolic link."""
    how = (_FOLDER_WITHOUT_LINKS, _OPEN_HOW_SIZE)
    descriptor: int = _libc.syscall(_number_of("openat2"), start, os.fsencode(path), *how)
    return descriptor if descriptor >= 0 else None


def adopt_orphans() -> None:
    """Makes this process the new parent of each descendant whose own parent exits."""
    syscall("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def forbid_new_privileges() -> None:
    """From now on, setuid programs gain no privileges in this process or its descendants."""
    syscall("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def birth_time(path: str) -> float | None:
    """When a file was created, or None if it is gone or its file system does not record that."""
    buffer = ctypes.create_string_buffer(_STATX.size)
    try:
        syscall("statx", AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, buffer)
    except OSError:
        return None
    mask, seconds, nanoseconds = _STATX.unpack(buffer.raw)
    return seconds + nanoseconds / 1e9 if mask & _STATX_BTIME else None


def copy_descriptor(pid: int, descriptor: int) -> int:
    """A duplicate of another process's file descriptor. Unlike `/proc`, this works for sockets."""
    process = os.pidfd_open(pid)
    try:
        return syscall("pidfd_getfd", process, descriptor, 0)
    finally:
        os.close(process)
