"""Processes that keep the plugins loaded, and run one command line at a time.

Unlike a thread, a worker can be ended when its call is cancelled, and can crash alone. A request
is a line with the arguments as JSON; the reply is the command's `--json` line.
"""

from __future__ import annotations

import io
import json
import os
import site
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from subprocess import PIPE, Popen

from handrail.cli import Invocation, run
from handrail.state import stamp
from handrail_kit.processes import end_group

MAX_IDLE_WORKERS = 2
# A worker is not reused after a slower call, which may have left a hung gate or used much memory.
MAX_SECONDS_FOR_REUSE = 2


def run_command(invocation: Invocation, argv: list[str]) -> str:
    """Runs a `--json` command in this process, and returns the line that it printed."""
    with redirect_stdout(io.StringIO()) as printed:
        run(argv, invocation.plugins, invocation.env, invocation.cwd)
    return printed.getvalue().splitlines()[-1]


def work(invocation: Invocation) -> None:
    # The pipes get new descriptors, so that plugins and their children cannot disturb them.
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "w", 1, "utf-8") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for request in requests:
            print(run_command(invocation, json.loads(request)), file=replies)


def _installation() -> object:
    """Installing, upgrading or removing a plugin changes its site folder."""
    return [stamp(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]


class Worker:
    def __init__(self, invocation: Invocation) -> None:
        self.installation = _installation()
        # -P keeps the project's folder off the import path.
        argv = [sys.executable, "-P", "-m", "handrail", "mcp", "work"]
        self.process = Popen(
            argv,
            stdin=PIPE,
            stdout=PIPE,
            cwd=invocation.cwd,
            env=invocation.env,
            start_new_session=True,
        )

    @property
    def is_usable(self) -> bool:
        return self.process.poll() is None and self.installation == _installation()

    def ask(self, argv: list[str]) -> bytes:
        """The reply; empty if the worker died."""
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(argv).encode() + b"\n")
            self.process.stdin.flush()
        reply: bytes = self.process.stdout.readline()
        if not reply:
            self.process.wait()
        return reply


class Workers:
    """A pool of workers. An idle worker exits with the server, because its input is closed."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self.idle = invocation, [Worker(invocation)]

    @contextmanager
    def borrowed(self) -> Iterator[Worker]:
        while self.idle and not self.idle[-1].is_usable:
            end_group(self.idle.pop().process)
        worker = self.idle.pop() if self.idle else Worker(self.invocation)
        started, keep = time.monotonic(), False
        try:
            yield worker
            keep = (
                time.monotonic() - started < MAX_SECONDS_FOR_REUSE
                and len(self.idle) < MAX_IDLE_WORKERS
            )
        finally:
            if keep and worker.is_usable:
                self.idle.append(worker)
            else:
                end_group(worker.process)
