"""Installs the filter that pauses system calls, and receives and answers the paused calls.

libseccomp compiles the filter for each architecture. The filter is loaded and read without it,
because libseccomp 2.5 cannot set the flags below and its binding hides the listener's descriptor.
See seccomp_unotify(2).
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import pyseccomp  # type: ignore[import-untyped]

from handrail_run import linux

# Creating a file or a link destroys nothing, but it shows which files are the command's own.
_ALWAYS_PAUSED = (
    *("unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2", "creat", "openat2"),
    *("truncate", "truncate64", "ftruncate", "ftruncate64", "symlink", "symlinkat"),
)
_OPEN_FLAGS_ARGUMENT = {"open": 1, "openat": 2}
_32_BIT_COMPANION = {
    pyseccomp.Arch.X86_64: pyseccomp.Arch.X86,
    pyseccomp.Arch.AARCH64: pyseccomp.Arch.ARM,
}

_SET_MODE_FILTER = 1
_SPEC_ALLOW = 1 << 2  # Older kernels would otherwise turn on slow mitigations for the command.
_NEW_LISTENER = 1 << 3
_WAIT_KILLABLE_RECV = 1 << 5  # Linux 5.19: a signal does not interrupt a call that was received.
_INSTRUCTION_BYTES = 8

_RECEIVE, _SEND, _ID_VALID, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_SYNC_WAKE_UP = 1  # Linux 6.6: the caller and the supervisor take turns on one processor.
_CONTINUE = 1
_NOTIFICATION = struct.Struct("QI4xiI8x6Q")
_RESPONSE = struct.Struct("QqiI")


class PausedCall(NamedTuple):
    id: int
    thread: int
    name: str
    arguments: list[int]


def _compile(*, pause_exec: bool) -> bytes:
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.set_attr(pyseccomp.Attr.ACT_BADARCH, pyseccomp.ALLOW)
    rules.add_arch(_32_BIT_COMPANION[pyseccomp.system_arch()])
    for name in _ALWAYS_PAUSED:
        rules.add_rule(pyseccomp.NOTIFY, name)
    for name, position in _OPEN_FLAGS_ARGUMENT.items():
        for flag in (os.O_TRUNC, os.O_CREAT):
            has_flag = pyseccomp.Arg(position, pyseccomp.MASKED_EQ, flag, flag)
            rules.add_rule(pyseccomp.NOTIFY, name, has_flag)
    if pause_exec:
        rules.add_rule(pyseccomp.NOTIFY, "execve")
    with open(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _load(program: bytes) -> int:
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
    flags = _NEW_LISTENER | _SPEC_ALLOW
    try:
        return linux.syscall("seccomp", _SET_MODE_FILTER, flags | _WAIT_KILLABLE_RECV, header)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    return linux.syscall("seccomp", _SET_MODE_FILTER, flags, header)


def install_filter() -> int:
    """Filters this process and its descendants for good, and returns the listener's descriptor."""
    if os.geteuid() == 0:
        with suppress(PermissionError):  # Root in a container may lack CAP_SYS_ADMIN.
            return _load(_compile(pause_exec=False))
    # The kernel demands this of an unprivileged process. It disables `sudo`, so program starts are
    # paused too, in order to explain that.
    linux.forbid_new_privileges()
    return _load(_compile(pause_exec=os.geteuid() != 0))


@cache
def _syscall_name(architecture: int, number: int) -> str:
    return str(pyseccomp.resolve_syscall(architecture, number).decode())


class Listener:
    """The supervisor's end of the filter. Once it is closed, every paused call fails."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        with suppress(OSError):
            fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self) -> PausedCall | None:
        """Waits for the next call. Returns None if its caller has been killed in the meantime."""
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self._descriptor, _RECEIVE, buffer)
        except (FileNotFoundError, InterruptedError):
            return None
        call_id, thread, number, architecture, *arguments = _NOTIFICATION.unpack(buffer)
        return PausedCall(call_id, thread, _syscall_name(architecture, number), arguments)

    def is_waiting(self, call: PausedCall) -> bool:
        """Whether the caller is still there, and has not been killed or interrupted."""
        try:
            fcntl.ioctl(self._descriptor, _ID_VALID, struct.pack("Q", call.id))
        except FileNotFoundError:
            return False
        return True

    def resume(self, call: PausedCall) -> None:
        self._send(_RESPONSE.pack(call.id, 0, 0, _CONTINUE))

    def refuse(self, call: PausedCall) -> None:
        self._send(_RESPONSE.pack(call.id, 0, -errno.EPERM, 0))

    def _send(self, response: bytes) -> None:
        with suppress(FileNotFoundError):  # The caller was killed while it waited.
            fcntl.ioctl(self._descriptor, _SEND, response)
