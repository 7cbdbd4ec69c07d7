"""The Windows side of the relay. As `sitecustomize`, it makes `subprocess` relay calls of git."""

import _winapi
import json
import msvcrt
import os
import socket
import subprocess
import threading
from contextlib import suppress


def _open_copy(handle, mode):
    if handle == -1:
        return open(os.devnull, mode)
    me = _winapi.GetCurrentProcess()
    copy = _winapi.DuplicateHandle(me, int(handle), me, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
    return open(msvcrt.open_osfhandle(copy, 0), mode, buffering=0)


class Popen(subprocess.Popen):
    _relay = None

    def _execute_child(self, args, executable, preexec, close_fds, pass_fds, cwd, env, *rest):
        if isinstance(args, str) or os.path.basename(args[0]).lower() not in ("git", "git.exe"):
            super()._execute_child(args, executable, preexec, close_fds, pass_fds, cwd, env, *rest)
            return
        handles = rest[3:9]
        child_stdin, parent_stdin, _, child_stdout, _, child_stderr = handles
        stdin = _open_copy(-1 if parent_stdin == -1 else child_stdin, "rb")
        streams = (stdin, _open_copy(child_stdout, "wb"), _open_copy(child_stderr, "wb"))
        self._close_pipe_fds(*handles)
        request = {
            "args": [os.fspath(word) for word in args[1:]],
            "cwd": os.path.abspath(cwd or "."),
            "env": dict(os.environ if env is None else env),
        }
        self._relay = threading.Thread(target=self._ask, args=(request, *streams), daemon=True)
        self._relay.start()

    def _ask(self, request, stdin, stdout, stderr):
        """One thread does everything, since Wine 8 can crash when two threads share a socket."""
        with open(r"C:\git-relay") as file:
            port, secret = file.read().split()
        with stdin, stdout, stderr, socket.socket() as relay:
            request |= {"secret": secret, "stdin": stdin.read().decode("latin-1")}
            relay.connect(("127.0.0.1", int(port)))
            relay.sendall(json.dumps(request).encode() + b"\n")
            with relay.makefile("rb") as answers:
                answer = json.loads(answers.readline())
            self.returncode = answer["status"]
            # Handrail reads both pipes at once, so neither write can block the other.
            for pipe, text in ((stderr, answer["stderr"]), (stdout, answer["stdout"])):
                with suppress(OSError):
                    pipe.write(text.encode("latin-1"))

    def _wait(self, timeout):
        if not self._relay:
            return super()._wait(timeout)
        self._relay.join(timeout)
        return self.returncode

    def _internal_poll(self, **named):
        return self.returncode if self._relay else super()._internal_poll(**named)

    def kill(self):
        if not self._relay:
            super().kill()

    terminate = kill


subprocess.Popen = Popen
del _winapi.CopyFile2  # Wine 8 lacks it, and `shutil` then copies by other means.
