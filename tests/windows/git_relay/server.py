"""The Linux side of the relay: runs git for Windows Python, with paths translated both ways.

A request is one line of JSON, followed by git's standard input. The answer is a series of frames:
one byte for the stream (1, 2, or 0 for the exit status), four bytes of length, and the data.
"""

import json
import os
import re
import shutil
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

GIT = shutil.which("git")
# A worktree's links must make sense to both sides. This needs git 2.48.
RELATIVE_LINKS = ["-c", "worktree.useRelativePaths=true"]


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def to_linux(self, word):
        if word.lower() == "nul":
            return os.devnull
        drive = self.server.drive
        return re.sub(r"(?<!\w)[Cc]:([\\/].*)", lambda m: drive + m[1].replace("\\", "/"), word)

    def handle(self):
        request = json.loads(self.rfile.readline())
        if request["secret"] != self.server.secret:
            return
        wanted = {k: v for k, v in request["env"].items() if k.startswith(("GIT_", "HOME", "LC_"))}
        env = {name: self.to_linux(value) for name, value in wanted.items()}
        argv = [GIT, *RELATIVE_LINKS, *map(self.to_linux, request["args"])]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        cwd = self.to_linux(request["cwd"]) if request["cwd"][0] in "Cc" else self.server.drive
        self.sending = threading.Lock()
        git = subprocess.Popen(argv, cwd=cwd, env=env | {"PATH": os.defpath}, **pipes)
        threading.Thread(target=self.feed, args=(git.stdin,), daemon=True).start()
        errors = threading.Thread(target=self.forward, args=(2, git.stderr))
        errors.start()
        self.forward(1, git.stdout)
        errors.join()
        self.send(0, str(git.wait()).encode())

    def feed(self, stdin):
        with suppress(OSError, ValueError), stdin:
            while data := self.rfile.read1():
                stdin.write(data)
                stdin.flush()

    def forward(self, stream, pipe):
        with pipe:
            while data := pipe.read1():
                self.send(stream, data.replace(os.fsencode(self.server.drive), b"C:"))

    def send(self, stream, data):
        with self.sending, suppress(OSError):
            self.wfile.write(bytes([stream]) + len(data).to_bytes(4) + data)


@contextmanager
def serving(drive):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.drive, server.secret, server.daemon_threads = str(drive), os.urandom(16).hex(), True
        (drive / "git-relay").write_text(f"{server.server_address[1]} {server.secret}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
