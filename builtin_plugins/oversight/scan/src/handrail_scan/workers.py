"""A parallel `map` that forks directly.

Starting a process pool would take a tenth of a typical scan's time.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO, TypeVar

MAX_WORKERS = 8
Job = TypeVar("Job")
Done = TypeVar("Done")


def parallel_map(work: Callable[[Job], Done], jobs: Sequence[Job]) -> Iterator[Done]:
    """Yield `work(job)` for each job, in order.

    This process does a share of the jobs. It also redoes any job that failed in a worker, so that
    the error is raised here.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    can_fork = hasattr(os, "fork") and threading.active_count() == 1
    count = min(cores, MAX_WORKERS, len(jobs)) if can_fork else 1
    with ExitStack() as stack:
        pipes = {n: _start(work, jobs[n::count], stack) for n in range(1, count)}
        for number, job in enumerate(jobs):
            try:
                done = pickle.load(pipes[number % count])
            except (KeyError, EOFError, pickle.UnpicklingError):
                done = work(job)
            yield done


def _start(work: Callable[[Job], Done], jobs: Sequence[Job], stack: ExitStack) -> BinaryIO:
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        stack.callback(os.waitpid, pid, 0)
        stack.callback(os.kill, pid, signal.SIGKILL)
        return stack.enter_context(open(reading, "rb"))
    try:
        os.close(reading)
        with open(writing, "wb") as pipe:
            for job in jobs:
                pickle.dump(work(job), pipe)
                pipe.flush()
    finally:
        os._exit(0)
