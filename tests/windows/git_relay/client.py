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
        stdin, stdout, stderr = map(
            _open_copy, (handles[0], handles[3], handles[5]), ("rb", "wb", "wb")
        )
        self._close_pipe_fds(*handles)
        with open(r"C:\git-relay") as file:
            port, secret = file.read().split()
        relay = socket.create_connection(("127.0.0.1", int(port)))
        request = {
            "secret": secret,
            "args": [os.fspath(word) for word in args[1:]],
            "cwd": os.path.abspath(cwd or "."),
            "env": dict(os.environ if env is None else env),
        }
        relay.sendall(json.dumps(request).encode() + b"\n")
        threading.Thread(target=self._feed, args=(relay, stdin), daemon=True).start()
        self._relay = threading.Thread(target=self._read, args=(relay, stdout, stderr), daemon=True)
        self._relay.start()

    def _feed(self, relay, stdin):
        with suppress(OSError), stdin:
            while data := stdin.read(65536):
                relay.sendall(data)
            relay.shutdown(socket.SHUT_WR)

    def _read(self, relay, stdout, stderr):
        with relay, relay.makefile("rb") as frames, stdout, stderr:
            while head := frames.read(5):
                data = frames.read(int.from_bytes(head[1:]))
                if head[0] == 0:
                    self.returncode = int(data)
                    return
                with suppress(OSError):
                    (stdout if head[0] == 1 else stderr).write(data)
            self.returncode = 128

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
