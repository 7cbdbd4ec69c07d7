"""Serves hook requests until the engine is idle, outdated or told to stop."""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import site
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import distribution
from typing import NoReturn

from handrail import _deadlines, _git_process, _lifetime, limits, state
from handrail._deadlines import TICK_SECONDS, Runner, Work
from handrail._hook import REQUEST_SECONDS, answer, encode
from handrail._loading import load_plugins, source_of
from handrail.hosts import Reply, Request
from handrail.state import stamp

IDLE_SECONDS = 30 * 60
STUCK_SECONDS = 60
RETRY_SECONDS = 120
MEMORY_BYTES = 95 * 10**6
SPARE_THREADS = 4
Receiver = Callable[[socket.socket], Request]


class Engine:
    def __init__(self, path: str) -> None:
        self.files = {path: stamp(path)}
        """The files through which clients find the engine. The engine retires if one changes."""
        self.started = self.last_used = time.time()
        self.requests = 0
        self.idle_threads: Counter[socket.socket] = Counter()
        self.serving: dict[socket.socket, Runner[None] | None] = {}
        self.lock = threading.Lock()
        self.loaded, self.retiring = threading.Event(), threading.Event()
        # Installing, upgrading or removing a package changes its site folder.
        folders = [*site.getsitepackages(), site.getusersitepackages()]
        self.installation = {folder: stamp(folder) for folder in folders}

    def own(self, path: str) -> None:
        self.files[path] = stamp(path)

    def serve(self) -> NoReturn:
        """Load the plugins, then enforce the deadlines of all requests from the main thread."""
        faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
        try:
            self._load()
            while self.serving or not self.retiring.is_set():
                # This timer ends the process if a plugin holds the GIL and stalls the loop.
                faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
                is_idle = time.time() - self.last_used > IDLE_SECONDS
                if is_idle or not all(map(self._still_owns, self.files)):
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
        _lifetime.long_lived = True
        self.plugins = load_plugins()
        # An author may edit a plugin in place, so the entry modules of other plugins are watched.
        # The bundle changes only through its site folder.
        points = [plugin.point for plugin in self.plugins.found.values() if plugin.point]
        bundled = {point.value for point in distribution("handrail").entry_points}
        files = [source_of(point) for point in points if point.value not in bundled]
        self.installation |= {str(file): stamp(file) for file in files if file}
        self.broken = [plugin.name for plugin in self.plugins.found.values() if plugin.error]
        gc.freeze()
        self.loaded.set()

    def _still_owns(self, path: str) -> bool:
        return self.files[path] is not None and stamp(path) == self.files[path]

    def _needs_fresh_start(self) -> bool:
        """A hung or broken plugin needs a new process: at once if it judges, otherwise later."""
        failing = [self.plugins.found.get(name) for name in self.broken + _deadlines.hung_plugins]
        is_due = time.time() - self.started > RETRY_SECONDS
        return any(is_due or plugin is None or plugin.judges for plugin in failing)

    def _retire(self) -> None:
        """Remove the socket, so that new clients start a new engine. Open requests are finished."""
        with self.lock:
            for path in filter(self._still_owns, self.files):
                with suppress(OSError):
                    os.unlink(path)
        self.retiring.set()

    def listen(self, listener: socket.socket, receive: Receiver) -> None:
        """Add a thread that waits for connections on the listener."""
        self.idle_threads[listener] += 1
        threading.Thread(target=self._accept, args=(listener, receive), daemon=True).start()

    def _accept(self, listener: socket.socket, receive: Receiver) -> None:
        """Accept connections and serve each in this thread, while another thread waits for more."""
        while True:
            connection, _ = listener.accept()
            self.serving[connection] = None
            with self.lock:
                self.idle_threads[listener] -= 1
                if not self.idle_threads[listener]:
                    self.listen(listener, receive)
            heartbeat = partial(_send_heartbeat, connection)
            runner = Runner(self._serve(connection, receive), heartbeat, REQUEST_SECONDS)
            self.serving[connection] = runner
            runner.run()
            with self.lock:
                if self.idle_threads[listener] >= SPARE_THREADS:
                    return
                self.idle_threads[listener] += 1

    def _serve(self, connection: socket.socket, receive: Receiver) -> Work[None]:
        try:
            with connection:
                request = receive(connection)
                self.last_used = time.time()
                while not (self.loaded.is_set() or self.loaded.wait(TICK_SECONDS)):
                    _send_heartbeat(connection)
                reply = yield from self._answer(request)
                is_bloated = len(request.payload) > limits.MIB and _peak_memory() > MEMORY_BYTES
                if is_bloated or self._needs_fresh_start():
                    self._retire()
                connection.sendall(encode(reply))
                connection.shutdown(socket.SHUT_WR)  # A plugin's forked child may hold it open.
            for job in _lifetime.after_reply_jobs:
                job(request.cwd)
        finally:
            del self.serving[connection]

    def _answer(self, request: Request) -> Work[Reply]:
        if not request.host:
            if request.event == "stop":
                self._retire()
            facts = {"pid": os.getpid(), "requests": self.requests, "peak_bytes": _peak_memory()}
            facts["seconds_up"] = round(time.time() - self.started)
            return Reply(json.dumps(facts))
        if any(stamp(path) != known for path, known in self.installation.items()):
            self._retire()
            raise ConnectionAbortedError
        # A sandbox such as Landlock can hide a folder from the engine without a new namespace.
        # The error closes the connection, and the client then decides in its own process.
        os.scandir(request.cwd).close()
        self.requests += 1
        return (yield from answer(self.plugins, request))


def _send_heartbeat(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.send(b".")


def _peak_memory() -> int:
    """Return the most memory that the process has used, or 0 where Python cannot tell."""
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024  # Linux counts in KiB.
