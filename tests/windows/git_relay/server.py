"""The Linux side of the relay: runs git for Windows Python, with paths translated both ways.

A request and its answer are one line of JSON each, with bytes as Latin-1 text.
"""

import json
import os
import re
import shutil
import socketserver
import subprocess
import threading
from contextlib import contextmanager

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
        cwd = self.to_linux(request["cwd"]) if request["cwd"][0] in "Cc" else self.server.drive
        stdin, env = request["stdin"].encode("latin-1"), env | {"PATH": os.defpath}
        git = subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True)
        outputs = {"stdout": self.to_windows(git.stdout), "stderr": self.to_windows(git.stderr)}
        self.wfile.write(json.dumps({"status": git.returncode, **outputs}).encode() + b"\n")

    def to_windows(self, output):
        return output.replace(os.fsencode(self.server.drive), b"C:").decode("latin-1")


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
