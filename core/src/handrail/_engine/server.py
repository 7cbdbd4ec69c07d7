"""Serves hook requests until the engine is idle, outdated or told to stop.

A request is `LENGTH\\n`, then a head of that many bytes, then the payload until the end of the
stream. The head is `1`, the host, the event, the working directory and each `NAME=value` of the
environment, joined by NUL.

A reply is any number of dots, which are heartbeats, followed by the exit status, standard output
and standard error, each ended by NUL. If the engine closes the connection without a reply, the
client tries a new engine and then decides without one.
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

from handrail import _deadlines, _git_process, limits, state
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
        self.requests = self.idle_threads = 0
        self.serving: dict[socket.socket, Runner[None] | None] = {}
        self.lock = threading.Lock()
        self.after_reply: Callable[[Path], None] = lambda _: None
        self.loaded, self.retiring = threading.Event(), threading.Event()
        # Installing, upgrading or removing a package changes its site folder.
        folders = [*site.getsitepackages(), site.getusersitepackages()]
        self.installation = {folder: stamp(folder) for folder in folders}

    def serve(self) -> NoReturn:
        """Load the plugins, then enforce the deadlines of all requests from the main thread."""
        self._add_thread()
        faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
        try:
            self._load()
            while self.serving or not self.retiring.is_set():
                # This timer ends the process if a plugin holds the GIL and stalls the loop.
                faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
                if not self._owns_socket() or time.time() - self.last_used > IDLE_SECONDS:
                    self._retire()
                for runner in filter(None, list(self.serving.values())):
                    runner.tick()
                if self.retiring.wait(TICK_SECONDS):
                    time.sleep(0.02)
        finally:
            self._retire()
            _git_process.kill_all()
            os._exit(0)

    def _load(self) -> None:
        state.keep_places()
        self.plugins = load_plugins()
        # An author may edit a plugin in place, so the entry modules of other plugins are watched.
        # The bundle changes only through its site folder.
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
        """A hung or broken plugin needs a new process: at once if it judges, otherwise later."""
        failing = [self.plugins.found.get(name) for name in self.broken + _deadlines.hung_plugins]
        is_due = time.time() - self.started > RETRY_SECONDS
        return any(is_due or plugin is None or plugin.judges for plugin in failing)

    def _retire(self) -> None:
        """Remove the socket, so that new clients start a new engine. Open requests are finished."""
        with self.lock, suppress(OSError):
            if self._owns_socket():
                os.unlink(self.path)
        self.retiring.set()

    def _add_thread(self) -> None:
        self.idle_threads += 1
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        """Accept connections and serve each in this thread, while another thread waits for more."""
        while True:
            connection, _ = self.listener.accept()
            self.serving[connection] = None
            with self.lock:
                self.idle_threads -= 1
                if not self.idle_threads:
                    self._add_thread()
            heartbeat = partial(_send_heartbeat, connection)
            runner = Runner(self._serve(connection), heartbeat, REQUEST_SECONDS)
            self.serving[connection] = runner
            runner.run()
            with self.lock:
                if self.idle_threads >= SPARE_THREADS:
                    return
                self.idle_threads += 1

    def _serve(self, connection: socket.socket) -> Work[None]:
        try:
            with connection:
                head, payload = _receive(connection)
                while not (self.loaded.is_set() or self.loaded.wait(TICK_SECONDS)):
                    _send_heartbeat(connection)
                reply = yield from self._answer(head, payload)
                is_bloated = len(payload) > limits.MIB and _peak_memory() > MEMORY_BYTES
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
            facts = {"pid": os.getpid(), "requests": self.requests, "peak_bytes": _peak_memory()}
            facts["seconds_up"] = round(time.time() - self.started)
            return Reply(json.dumps(facts))
        outdated = any(stamp(path) != known for path, known in self.installation.items())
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


def _send_heartbeat(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.send(b".")


def _receive(connection: socket.socket) -> tuple[list[str], bytes]:
    """Return a request's head and payload. Bytes far past the limit are dropped to save memory."""
    connection.settimeout(10)
    received = bytearray()
    while chunk := connection.recv(65536):
        if len(received) <= REQUEST_BYTES:
            received += chunk
    start = received.index(b"\n") + 1
    end, view = start + int(received[:start]), memoryview(received)
    return os.fsdecode(bytes(view[start:end])).split("\0"), bytes(view[end:])


def _peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024  # Linux counts in KiB.
