"""The process that the shell waits for. It stands in for the command in signals and job control."""

from __future__ import annotations

import os
import resource
import select
import signal
import socket
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from handrail import Context, HandrailError
from handrail_run import launch, linux

_JOB_CONTROL = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT)
_PASSED_ON = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGALRM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH),
    *_JOB_CONTROL,
)
_WITNESS_SECONDS = 0.02
_SUPERVISOR_KILLED = (
    "Handrail: the supervisor of `handrail run` was killed. Nothing has been lost, but the command "
    "can no longer create, overwrite or delete files. End it and start it again."
)


class Outcome(NamedTuple):
    status: int
    """The command's status, as `os.waitpid` gives it."""
    may_have_losses: bool
    notices: list[str]

    @property
    def exit_code(self) -> int:
        """The status as a shell shows it, which is 128 plus the number of a fatal signal."""
        code = os.waitstatus_to_exitcode(self.status)
        return 128 - code if code < 0 else code


class _GroupWitness:
    """An idle process in the same process group, which tells how a signal was addressed.

    A signal to the whole group, such as Ctrl-C, reaches the command directly and must not be passed
    on a second time. Only such a signal reaches the witness too.
    """

    def __init__(self) -> None:
        self._connection, theirs = launch.channel()
        with theirs:
            self.process = launch.fork(partial(self._answer, theirs))

    @staticmethod
    def _answer(connection: socket.socket) -> None:
        launch.detach_from_files(connection.fileno())
        while question := launch.receive(connection):
            pending = signal.sigtimedwait([question["signal"]], _WITNESS_SECONDS)
            launch.send(connection, received=bool(pending))

    def has_received(self, number: int) -> bool:
        launch.send(self._connection, signal=number)
        return bool(launch.receive(self._connection).get("received"))

    def end(self) -> None:
        os.kill(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)


class Foreground:
    def __init__(self, context: Context, argv: tuple[str, ...]) -> None:
        """Starts the command. Raises `HandrailError`, without starting it, if it is not covered."""
        signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        linux.adopt_orphans()  # If the supervisor is killed, the command becomes our own child.
        self._connection, theirs = launch.channel()

        def supervise() -> None:
            self._connection.close()
            launch.supervise(context, argv, theirs, signal_mask)

        self._witness = _GroupWitness()
        with theirs:
            self._supervisor = launch.fork(supervise)
        message = launch.receive(self._connection)
        if "started" not in message:
            self._witness.end()
            signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
            raise HandrailError(
                *message.get("error", ["internal", "The supervisor did not start."])
            )
        self._command: int = message["started"]
        self._is_supervised = True

    def wait(self) -> Outcome:
        """Passes signals on until the command has exited."""
        signals, wakeup = socket.socketpair()
        signals.setblocking(False)
        wakeup.setblocking(False)
        signal.set_wakeup_fd(wakeup.fileno())
        for handled in (*_PASSED_ON, signal.SIGCHLD):
            signal.signal(handled, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        try:
            while True:
                watched = [signals, self._connection] if self._is_supervised else [signals]
                ready = select.select(watched, [], [])[0]
                outcome = (
                    self._from_supervisor() if self._connection in ready else self._as_parent()
                )
                # A Ctrl-Z that was left in the queue would stop the command again after `fg`.
                for number in _queued_signals(signals):
                    self._pass_on(number)
                if outcome and os.WIFSTOPPED(outcome.status):
                    self._stop_too(os.WSTOPSIG(outcome.status))
                elif outcome:
                    return outcome
        finally:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # A shell may have kept the terminal.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            self._witness.end()

    def _pass_on(self, number: int) -> None:
        if number == signal.SIGCHLD:
            return
        with suppress(ProcessLookupError):
            was_for_group = self._witness.has_received(number)
            if not was_for_group or os.getpgid(self._command) != os.getpgrp():
                os.kill(self._command, number)

    def _from_supervisor(self) -> Outcome | None:
        if message := launch.receive(self._connection):
            return Outcome(message["status"], message["kept"], message["notices"])
        os.waitpid(self._supervisor, 0)
        self._is_supervised = False
        print(_SUPERVISOR_KILLED, file=sys.stderr, flush=True)
        return self._as_parent()

    def _as_parent(self) -> Outcome | None:
        if self._is_supervised:
            return None
        process, status = os.waitpid(self._command, os.WNOHANG | os.WUNTRACED)
        return Outcome(status, may_have_losses=True, notices=[]) if process else None

    def _stop_too(self, number: int) -> None:
        """Stops as the command did, so that the shell shows a stopped job."""
        with suppress(OSError):
            state = Path(f"/proc/{self._command}/stat").read_bytes().rpartition(b") ")[2][:1]
            if state == b"T":  # Otherwise the whole group was stopped, and has been continued.
                _raise_with_default_action(number)


def _queued_signals(signals: socket.socket) -> list[int]:
    """Empties the queue. As in the kernel, a stop or a continue cancels the one before it."""
    try:
        numbers = list(signals.recv(4096))
    except BlockingIOError:
        return []
    job_control = [number for number in numbers if number in _JOB_CONTROL]
    return [number for number in numbers if number not in _JOB_CONTROL] + job_control[-1:]


def _raise_with_default_action(number: int) -> None:
    if number in (signal.SIGSTOP, signal.SIGKILL):
        signal.raise_signal(number)
        return
    handler = signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    signal.signal(number, handler)


def exit_like_command(outcome: Outcome) -> int:
    """Returns the command's exit code, or dies of the same signal that killed the command."""
    if os.WIFSIGNALED(outcome.status):
        sys.stdout.flush()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Only the command's core dump is of use.
        _raise_with_default_action(os.WTERMSIG(outcome.status))
    return outcome.exit_code
