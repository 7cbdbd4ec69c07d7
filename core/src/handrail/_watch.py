"""Runs plugin code under deadlines.

Work is a generator that yields each piece of plugin code as a `Step`, and gets back its value or
has its error raised. All steps share one thread, since a thread for each would cost more than
the gates do. A hung step's thread is abandoned and the work goes on in a new one, so that one
plugin cannot hide another's answer.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Generator
from functools import partial
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from handrail._errors import HandrailError, PluginError, blame

T = TypeVar("T")
TICK_SECONDS = 0.25
SPARE_THREADS = 4

abandoned = threading.Event()
"""Set once a thread has been left behind. A resident process should then make way."""


class Step(NamedTuple):
    plugin: str | Callable[[], str]
    """Who is blamed if it fails, or a way to find out."""
    run: Callable[[], Any]
    seconds: float

    def culprit(self) -> str:
        return self.plugin if isinstance(self.plugin, str) else self.plugin()


Work = Generator[Step, Any, T]


def perform(work: Work[T], pulse: Callable[[], object] = lambda: None) -> T:
    """Do the work, calling `pulse` a few times a second while it lasts."""
    return _Watch(work).wait(pulse)


_idle: list[SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _work_on(jobs: SimpleQueue[Callable[[], None]]) -> None:
    """Waking a thread costs less than starting one, so a few are kept."""
    while True:
        jobs.get()()
        if len(_idle) >= SPARE_THREADS:
            return
        _idle.append(jobs)


class _Watch(Generic[T]):
    value: T

    def __init__(self, work: Work[T]) -> None:
        self.work = work
        self.error: BaseException | None = None
        self.running: tuple[Step, float] | None = None
        self.guard = threading.Lock()
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def wait(self, pulse: Callable[[], object]) -> T:
        self._start(None)
        while not self.unfinished.acquire(timeout=TICK_SECONDS):
            pulse()
            with self.guard:
                if self.running and time.monotonic() > self.running[1]:
                    step, self.running = self.running[0], None
                    abandoned.set()
                    self._start(PluginError(step.culprit(), f"took over {step.seconds:g} seconds"))
        if self.error:
            raise self.error
        return self.value

    def _start(self, failure: HandrailError | None) -> None:
        try:
            jobs = _idle.pop()
        except IndexError:
            jobs = SimpleQueue()
            threading.Thread(target=_work_on, args=(jobs,), daemon=True).start()
        jobs.put(partial(self._drive, failure))

    def _drive(self, failure: HandrailError | None) -> None:
        value = None
        try:
            while True:
                step = self.work.throw(failure) if failure else self.work.send(value)
                mine = self.running = (step, time.monotonic() + step.seconds)
                try:
                    value, failure = step.run(), None
                except BaseException as error:
                    failure = blame(step.culprit(), error)
                with self.guard:
                    if self.running is not mine:
                        return
                    self.running = None
        except StopIteration as finished:
            self.value = finished.value
        except BaseException as error:
            self.error = error
        self.unfinished.release()
