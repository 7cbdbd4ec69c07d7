"""Answers the paused system calls of the command and of all its descendants."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import NoReturn

from handrail import Context
from handrail.cli import printable
from handrail_run.caller import Caller, NotInspectable
from handrail_run.calls import Execute, decode, named_paths
from handrail_run.keeper import AtRisk, FileOperation, Keeper, Refusal
from handrail_run.launch import Progress
from handrail_run.paths import Target
from handrail_run.places import Places
from handrail_run.seccomp import Listener, PausedCall
from handrail_run.shortcut import DisposableFolders

_MAX_NOTICES = 10


class Supervisor:
    """One thread answers the calls that need nothing kept, and a second thread keeps files.

    Copying a large file therefore holds up only the calls that destroy something. It also means
    that a hook which holds one of the store's locks can always finish its own writes.
    """

    def __init__(self, context: Context, listener: Listener, progress: Progress) -> None:
        places = Places(context)
        self._listener, self._keeper = listener, Keeper(context, places)
        self._disposable = DisposableFolders(places)
        self._to_keep: SimpleQueue[tuple[PausedCall, Caller, FileOperation, list[AtRisk]]]
        self._to_keep = SimpleQueue()
        self._progress = progress

    def serve(self) -> NoReturn:
        Thread(target=self._keep_files, daemon=True).start()
        while True:
            if call := self._listener.receive():
                self._receive(call)

    def _receive(self, call: PausedCall) -> None:
        caller = Caller(call.thread)
        try:
            paths = named_paths(caller, call.name, call.arguments)
            is_harmless = paths and all(self._disposable.hold(caller, path) for path in paths)
            operation = None if is_harmless else decode(caller, call.name, call.arguments)
            if isinstance(operation, Execute):
                self._explain_setuid(operation.target, caller)
            elif operation:
                self._disposable.learn_from(operation.target)
                if at_risk := self._keeper.files_at_risk(operation, caller):
                    self._to_keep.put((call, caller, operation, at_risk))
                    return
                self._keeper.note(operation, caller, old_content_is_safe=True)
        except NotInspectable:
            if call.name != "execve":
                program = printable(caller.program)
                self._notice(f"`{program}` forbids inspection, so its own changes were not kept.")
        except Exception as error:
            self._refuse(call, caller, error)
            return
        self._listener.resume(call)

    def _keep_files(self) -> None:
        try:
            while True:
                self._keep(*self._to_keep.get())
        finally:
            os._exit(1)

    def _keep(
        self, call: PausedCall, caller: Caller, operation: FileOperation, at_risk: list[AtRisk]
    ) -> None:
        try:
            is_kept = self._keeper.keep(at_risk, caller)
            self._progress.has_kept_files |= is_kept
            self._keeper.note(operation, caller, old_content_is_safe=is_kept)
        except Exception as error:
            self._refuse(call, caller, error)
        else:
            self._listener.resume(call)

    def _refuse(self, call: PausedCall, caller: Caller, error: Exception) -> None:
        reason = str(error)
        if not isinstance(error, Refusal):
            reason = f"`{call.name}` was refused, because it could not be checked: {error!r}."
        if self._listener.is_waiting(call):  # If not, the error only means that the caller is gone.
            caller.print_error(printable(reason))
            self._notice(printable(reason))
        self._listener.refuse(call)

    def _explain_setuid(self, program: Target, caller: Caller) -> None:
        status = program.status
        if status and status.st_mode & stat.S_ISUID and status.st_uid != os.geteuid():
            message = (
                f"`{printable(Path(program.path).name)}` cannot gain privileges under "
                "`handrail run`. A person can run this command in another terminal."
            )
            caller.print_error(message)
            self._notice(message)

    def _notice(self, message: str) -> None:
        notices = self._progress.notices
        if len(notices) < _MAX_NOTICES and message not in notices:
            notices.append(message)
