"""Runs plugin code under deadlines.

The work of a request is a generator. It yields each piece of plugin code as a `Step`, and gets
the step's result back, or has the step's error raised at the `yield`. All steps share one thread,
because starting a thread for each step would cost more than the gates do. When a step hangs, its
thread is abandoned and the work continues in a new thread, so the other plugins still answer.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Generator
from math import inf
from typing import Any, Generic, NamedTuple, TypeVar

from handrail._crashes import blame
from handrail._errors import HandrailError, PluginError

T = TypeVar("T")
TICK_SECONDS = 0.25
LAST_CHANCE_SECONDS = 0.5

hung_plugins: list[str] = []
"""The plugin behind each abandoned thread that is still running."""
before_step: Callable[[str], object] | None = None
"""Called with the plugin's name before each step, so that a crash can be attributed to it."""


class Step(NamedTuple):
    """One piece of plugin code and its time limit."""

    plugin: str | Callable[[], str]
    """The plugin to blame if the step fails, or a function that returns the plugin's name."""
    run: Callable[[], Any]
    seconds: float

    def plugin_name(self) -> str:
        return self.plugin if isinstance(self.plugin, str) else self.plugin()


Work = Generator[Step, Any, T]


def perform(
    work: Work[T], heartbeat: Callable[[], object] = lambda: None, seconds: float = inf
) -> T:
    """Run the work in a new thread, enforce its deadlines from this one, and return its result."""
    runner = Runner(work, heartbeat, seconds)
    runner.run_in_new_thread()
    while not runner.unfinished.acquire(timeout=TICK_SECONDS):
        runner.tick()
    if runner.error:
        raise runner.error
    return runner.result


class Runner(Generic[T]):
    """Runs one piece of work. One thread calls `run`, while another calls `tick` regularly.

    After `seconds` in all, each remaining step gets only `LAST_CHANCE_SECONDS`.
    """

    result: T

    def __init__(self, work: Work[T], heartbeat: Callable[[], object], seconds: float) -> None:
        self.work, self.heartbeat, self.end = work, heartbeat, time.monotonic() + seconds
        self.error: BaseException | None = None
        self.current: tuple[Step, float] | None = None
        """The step that is running, and when it started."""
        self.abandoned: dict[int, str] = {}
        """The plugin of each abandoned step, by the id of what `current` was."""
        self.lock = threading.Lock()
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def tick(self) -> None:
        """Send a heartbeat, and abandon the current step if it is late.

        Heartbeats are sent only during a step, so none can end up inside the reply.
        """
        with self.lock:
            if self.current:
                self.heartbeat()
                self._abandon_if_late(*self.current)

    def _abandon_if_late(self, step: Step, started: float) -> None:
        allowed = min(step.seconds, max(round(self.end - started, 0), LAST_CHANCE_SECONDS))
        if time.monotonic() > started + allowed:
            plugin = self.abandoned[id(self.current)] = step.plugin_name()
            hung_plugins.append(plugin)
            self.current = None
            self.run_in_new_thread(PluginError(plugin, f"took over {allowed:g} seconds"))

    def run_in_new_thread(self, failure: HandrailError | None = None) -> None:
        threading.Thread(target=self.run, args=(failure,), daemon=True).start()

    def run(self, failure: HandrailError | None = None) -> None:
        """Run steps until the work ends or this thread is abandoned. `failure` is raised first."""
        result = None
        try:
            while True:
                step = self.work.throw(failure) if failure else self.work.send(result)
                if before_step:
                    before_step(step.plugin_name())
                this_step = self.current = (step, time.monotonic())
                try:
                    result, failure = step.run(), None
                except BaseException as error:
                    failure = blame(step.plugin_name(), error)
                with self.lock:
                    if self.current is not this_step:
                        hung_plugins.remove(self.abandoned.pop(id(this_step)))
                        return
                    self.current = None
        except StopIteration as finished:
            self.result = finished.value
        except BaseException as error:
            self.error = error
        self.unfinished.release()
