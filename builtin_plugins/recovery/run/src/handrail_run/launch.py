"""Starts the command under a supervisor.

    handrail run     what the shell waits for; see `foreground`
    └─ supervisor    in a session of its own; it lives until its last descendant has exited
       └─ command    in the process group of `handrail run`, with its terminal

The supervisor is an ancestor of every filtered process, because many distributions let only an
ancestor read a process's memory. It is separate from `handrail run`, because it has to serve
background processes after the shell has been given the command's exit status.
"""

from __future__ import annotations

import errno
import json
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, NoReturn

from handrail import Context, HandrailError
from handrail.cli import printable
from handrail_run import linux, seccomp
from handrail_run.availability import ACTIVE_VARIABLE, unavailable
from handrail_run.caller import Caller, NotInspectable

_MAX_MESSAGE_BYTES = 1 << 17
_WAIT_FOR_THIS_THREAD = 0x20000000  # `__WNOTHREAD`: leaves other threads' children to them.
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


class Progress:
    """What the supervisor has to tell when the command ends."""

    def __init__(self) -> None:
        self.has_kept_files = False
        self.notices: list[str] = []


def channel() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def send(connection: socket.socket, **message: Any) -> None:
    with suppress(OSError):  # The other process may be gone.
        connection.send(json.dumps(message).encode())


def receive(connection: socket.socket) -> dict[str, Any]:
    """The next message, or an empty one if the other process is gone."""
    with suppress(ConnectionError):
        return dict(json.loads(connection.recv(_MAX_MESSAGE_BYTES) or b"{}"))
    return {}


def fork(main: Callable[[], object]) -> int:
    """Runs `main` in a child process that never returns into the parent's code."""
    if child := os.fork():
        return child
    try:
        main()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(2)
    os._exit(0)


def detach_from_files(*kept: int) -> None:
    """Closes all inherited files, so that a reader of the command's output sees its end."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor in (*kept, null):
            continue
        if descriptor <= 2:
            os.dup2(null, descriptor)
        else:
            with suppress(OSError):
                os.close(descriptor)


def _filtered_child(
    parent: socket.socket, others: socket.socket, then: Callable[[], object]
) -> None:
    others.close()
    try:
        listener = seccomp.install_filter()
    except OSError as error:
        parent.send(str(error.errno).encode())
        return
    socket.send_fds(parent, [b"0"], [listener])
    os.close(listener)
    if parent.recv(1):  # Without this byte, there is no supervisor and the command must not start.
        then()


def _start_filtered(then: Callable[[], object]) -> tuple[int, int, socket.socket]:
    """Forks a filtered child, which calls `then` once it is sent a byte.

    Returns the child's id, the listener and the connection to the child. Raises `HandrailError`.
    """
    ours, theirs = channel()
    with theirs:
        child = fork(partial(_filtered_child, theirs, ours, then))
    code, listeners, _, _ = socket.recv_fds(ours, 16, 1, socket.MSG_CMSG_CLOEXEC)
    try:
        if not listeners:
            raise _filter_error(int(code or errno.EPERM))
        os.set_inheritable(listeners[0], False)
        Caller(child).read(0, 1)
    except (HandrailError, NotInspectable, OSError) as error:
        ours.close()
        os.waitpid(child, 0)
        if isinstance(error, HandrailError):
            raise
        os.close(listeners[0])
        reason = "this system does not let a process read its children's memory through /proc"
        raise unavailable(reason, "Check that `kernel.yama.ptrace_scope` is 0 or 1.") from error
    return child, listeners[0], ours


def _filter_error(code: int) -> HandrailError:
    if code != errno.EBUSY:
        return unavailable(f"the kernel refused the seccomp filter ({os.strerror(code)})")
    if os.environ.get(ACTIVE_VARIABLE):
        hint = "Run the command directly. It is already covered."
        return unavailable("this process is already running under `handrail run`", hint)
    return unavailable("another seccomp supervisor is already present, and Linux allows only one")


def probe() -> None:
    """Tries the filter on a child that does nothing. Raises `HandrailError` if that fails."""
    child, listener, connection = _start_filtered(lambda: None)
    connection.close()
    os.close(listener)
    os.waitpid(child, 0)


def _execute(argv: tuple[str, ...], cwd: Path, signal_mask: Iterable[int]) -> NoReturn:
    """Becomes the command, without the changes that Python makes to its own process."""
    variables = (
        line.partition(b"=") for line in Path("/proc/self/environ").read_bytes().split(b"\0")
    )
    env = {name: value for name, equals, value in variables if name and equals}
    env[ACTIVE_VARIABLE.encode()] = b"1"
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
    try:
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        print(f"handrail run: {printable(argv[0])}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)


def supervise(
    context: Context, argv: tuple[str, ...], front: socket.socket, signal_mask: Iterable[int]
) -> None:
    """The supervisor process. All signals stay blocked in it, so only SIGKILL can end it early."""
    linux.adopt_orphans()
    try:
        command, listener, child = _start_filtered(
            partial(_execute, argv, context.cwd, signal_mask)
        )
    except HandrailError as error:
        send(front, error=[error.code, error.message, error.hint])
        return
    os.setsid()
    os.chdir("/")
    detach_from_files(front.fileno(), listener, child.fileno())
    command_handle = os.pidfd_open(command)
    send(front, started=command)
    with child:
        child.send(b"1")
    progress = Progress()

    def answer_calls() -> None:
        """This loads while the command starts. A call that is paused before then just waits."""
        try:
            from handrail_run.supervisor import Supervisor

            Supervisor(context, seccomp.Listener(listener), progress).serve()
        finally:
            os._exit(1)  # Exiting makes the paused calls fail. Otherwise they would wait for ever.

    def kill_command_with_front() -> None:
        """`handrail run` cannot pass on a SIGKILL, so the supervisor does that for it."""
        receive(front)
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(command_handle, signal.SIGKILL)

    Thread(target=answer_calls, daemon=True).start()
    Thread(target=kill_command_with_front, daemon=True).start()
    with suppress(ChildProcessError):  # The last descendant has exited.
        while True:
            process, status = os.waitpid(-1, os.WUNTRACED | _WAIT_FOR_THIS_THREAD)
            if process == command:
                send(front, status=status, kept=progress.has_kept_files, notices=progress.notices)
