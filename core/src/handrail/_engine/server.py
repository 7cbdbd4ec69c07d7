"""Serves hook requests until it is idle, outdated or unwanted.

A request is `LENGTH\\n`, a head of that many bytes, then the payload until the end of the stream.
The head is `1`, host, event, directory and each `NAME=value`, joined by NUL. A reply is any number
of dots, then exit status, standard output and standard error, each ended by NUL. Closing without
a reply makes the client try a new engine, then decide alone.
"""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import resource
import site
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import NoReturn

from handrail import _deadlines, git, limits, state
from handrail._caching import kept_path
from handrail._deadlines import TICK_SECONDS, Runner, Work
from handrail._hook import REQUEST_SECONDS, answer, encode
from handrail._loading import load_plugins, source_of
from handrail.git import Repository
from handrail.hosts import Reply, Request
from handrail.state import stamp

IDLE_SECONDS = 30 * 60
STUCK_SECONDS = 60
RETRY_SECONDS = 120
MEMORY_BYTES = 95 * 10**6
SPARE_THREADS = 4
REQUEST_BYTES = 2 * limits.PAYLOAD_BYTES


class Engine:
    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener.dup()
        os.dup2(os.open(os.devnull, os.O_RDONLY), listener.detach())
        self.path: str = self.listener.getsockname()
        self.identity = stamp(self.path)
        self.started = self.last_used = time.time()
        self.requests = self.accepting = 0
        self.serving: dict[socket.socket, Runner[None] | None] = {}
        self.counting = threading.Lock()
        self.after_reply: Callable[[Path], None] = lambda _: None
        self.loaded, self.retiring = threading.Event(), threading.Event()
        # Installing, upgrading or removing a package changes its site folder.
        folders = [*site.getsitepackages(), site.getusersitepackages()]
        self.installation = {folder: stamp(folder) for folder in folders}

    def serve(self) -> NoReturn:
        self._add_thread()
        faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
        try:
            self._load()
            while self.serving or not self.retiring.is_set():
                # Ends the process if a plugin holds the interpreter and this loop stalls.
                faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
                if not self._owns_socket() or time.time() - self.last_used > IDLE_SECONDS:
                    self._retire()
                for runner in filter(None, list(self.serving.values())):
                    runner.tick()
                if self.retiring.wait(TICK_SECONDS):
                    time.sleep(0.02)
        finally:
            self._retire()
            git.end_all()
            os._exit(0)

    def _load(self) -> None:
        state.keep_places()
        self.plugins = load_plugins()
        # An author edits a plugin in place; the bundle changes only through its site folder.
        points = [plugin.point for plugin in self.plugins.found.values() if plugin.point]
        bundled = {point.value for point in distribution("handrail").entry_points}
        files = [source_of(point) for point in points if point.value not in bundled]
        self.installation |= {str(file): stamp(file) for file in files if file}
        self.broken = [plugin.name for plugin in self.plugins.found.values() if plugin.error]

        if sys.platform == "linux":
            from handrail._engine.following import catch_up, followed_status

            Repository.follower, self.after_reply = followed_status, catch_up
        gc.freeze()
        self.loaded.set()

    def _owns_socket(self) -> bool:
        return self.identity is not None and stamp(self.path) == self.identity

    def _needs_fresh_start(self) -> bool:
        """A hung or broken plugin gets a new process: at once if it judges, else now and then."""
        ailing = [self.plugins.found.get(name) for name in self.broken + _deadlines.hung_plugins]
        is_due = time.time() - self.started > RETRY_SECONDS
        return any(is_due or plugin is None or plugin.judges for plugin in ailing)

    def _retire(self) -> None:
        """New clients start a new engine; requests under way are finished."""
        with self.counting, suppress(OSError):
            if self._owns_socket():
                os.unlink(self.path)
        self.retiring.set()

    def _add_thread(self) -> None:
        self.accepting += 1
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        """Whoever takes a connection serves it, and sees to it that another thread is waiting."""
        while True:
            connection, _ = self.listener.accept()
            self.serving[connection] = None
            with self.counting:
                self.accepting -= 1
                if not self.accepting:
                    self._add_thread()
            pulse = partial(_pulse, connection)
            runner = Runner(self._serve(connection), pulse, REQUEST_SECONDS)
            self.serving[connection] = runner
            runner.run()
            with self.counting:
                if self.accepting >= SPARE_THREADS:
                    return
                self.accepting += 1

    def _serve(self, connection: socket.socket) -> Work[None]:
        try:
            with connection:
                head, payload = _receive(connection)
                while not (self.loaded.is_set() or self.loaded.wait(TICK_SECONDS)):
                    _pulse(connection)
                reply = yield from self._answer(head, payload)
                is_bloated = len(payload) > limits.MIB and _peak() > MEMORY_BYTES
                if is_bloated or self._needs_fresh_start():
                    self._retire()
                connection.sendall(encode(reply))
                connection.shutdown(socket.SHUT_WR)  # A plugin's forked child may hold it open.
            self.after_reply(kept_path(head[3]))
        finally:
            self.last_used = time.time()
            del self.serving[connection]

    def _answer(self, head: list[str], payload: bytes) -> Work[Reply]:
        version, host, event, cwd, *variables = head
        if not host:
            if event == "stop":
                self._retire()
            facts = {"pid": os.getpid(), "requests": self.requests, "peak_bytes": _peak()}
            facts["seconds_up"] = round(time.time() - self.started)
            return Reply(json.dumps(facts))
        outdated = list(map(stamp, self.installation)) != list(self.installation.values())
        if outdated:
            self._retire()
        if outdated or version != "1":
            raise ConnectionAbortedError
        # A sandbox such as Landlock can hide a folder from the engine without a new namespace.
        # The error closes the connection, and the client then decides in its own process.
        os.close(os.open(cwd, os.O_RDONLY))
        self.requests += 1
        env = dict([variable.partition("=")[::2] for variable in variables])
        request = Request(host, event, payload, kept_path(cwd), env)
        return (yield from answer(self.plugins, request))


def _pulse(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.send(b".")


def _receive(connection: socket.socket) -> tuple[list[str], bytes]:
    """What is far past the payload's limit is dropped, so that it takes no memory."""
    connection.settimeout(10)
    received = bytearray()
    while chunk := connection.recv(65536):
        if len(received) <= REQUEST_BYTES:
            received += chunk
    start = received.index(b"\n") + 1
    end, view = start + int(received[:start]), memoryview(received)
    return os.fsdecode(bytes(view[start:end])).split("\0"), bytes(view[end:])


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
