"""Tells plugins whether they run in the engine, which outlives each request."""

from collections.abc import Callable
from pathlib import Path

long_lived = False
after_reply_jobs: list[Callable[[Path], None]] = []


def is_long_lived() -> bool:
    """Return whether this process is the engine, so that state kept between requests pays off."""
    return long_lived


def after_each_reply(job: Callable[[Path], None]) -> None:
    """Have the engine call `job` with a request's folder once that request's reply has been sent.

    Use it to fill a cache while the agent thinks. Without the engine, `job` is never called.
    """
    after_reply_jobs.append(job)
