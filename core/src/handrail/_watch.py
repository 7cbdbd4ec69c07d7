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
from math import inf
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from handrail._errors import HandrailError, PluginError, blame

T = TypeVar("T")
TICK_SECONDS = 0.25
SPARE_THREADS = 4
LAST_CHANCE_SECONDS = 0.5

stuck: list[str] = []
"""The plugin behind each abandoned thread that is still running."""
announce: Callable[[str], object] = lambda plugin: None  # noqa: E731
"""Is told whose code is about to run, by a process that may not live to say so."""


class Step(NamedTuple):
    plugin: str | Callable[[], str]
    """Who is blamed if it fails, or a way to find out."""
    run: Callable[[], Any]
    seconds: float

    def culprit(self) -> str:
        return self.plugin if isinstance(self.plugin, str) else self.plugin()


Work = Generator[Step, Any, T]


def perform(work: Work[T], pulse: Callable[[], object] = lambda: None, seconds: float = inf) -> T:
    """Do the work, calling `pulse` a few times a second while it lasts.

    Once `seconds` are spent, each remaining step gets only a last chance.
    """
    return _Watch(work, time.monotonic() + seconds).wait(pulse)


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

    def __init__(self, work: Work[T], end: float) -> None:
        self.work, self.end = work, end
        self.error: BaseException | None = None
        self.running: tuple[Step, float] | None = None
        self.left_behind: dict[int, str] = {}
        self.guard = threading.Lock()
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def wait(self, pulse: Callable[[], object]) -> T:
        self._start(None)
        while not self.unfinished.acquire(timeout=TICK_SECONDS):
            pulse()
            with self.guard:
                if self.running:
                    self._abandon_if_late(*self.running)
        if self.error:
            raise self.error
        return self.value

    def _abandon_if_late(self, step: Step, started: float) -> None:
        allowed = min(step.seconds, max(round(self.end - started, 0), LAST_CHANCE_SECONDS))
        if time.monotonic() > started + allowed:
            culprit = self.left_behind[id(self.running)] = step.culprit()
            stuck.append(culprit)
            self.running = None
            self._start(PluginError(culprit, f"took over {allowed:g} seconds"))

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
                announce(step.culprit())
                mine = self.running = (step, time.monotonic())
                try:
                    value, failure = step.run(), None
                except BaseException as error:
                    failure = blame(step.culprit(), error)
                with self.guard:
                    if self.running is not mine:
                        stuck.remove(self.left_behind.pop(id(mine)))
                        return
                    self.running = None
        except StopIteration as finished:
            self.value = finished.value
        except BaseException as error:
            self.error = error
        self.unfinished.release()
