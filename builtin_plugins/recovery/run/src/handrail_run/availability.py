"""Finds out whether `handrail run` can work here. This module imports on every system."""

from __future__ import annotations

import os
import platform
import re
import sys

from handrail import Check, Context, HandrailError
from handrail_kit.services.checkpoints import Checkpoints

ACTIVE_VARIABLE = "HANDRAIL_RUN"
"""Set to 1 in the environment of the command that `handrail run` starts."""
_OLDEST_KERNEL = (5, 6)
_MACHINES = ("x86_64", "aarch64")
_WITHOUT_RUN = "Start the agent without `handrail run`. Checkpoints still cover the project."


def unavailable(reason: str, hint: str = _WITHOUT_RUN) -> HandrailError:
    return HandrailError("run_unavailable", f"`handrail run` cannot work here: {reason}.", hint)


def check_system() -> None:
    """Raises an error that names what is missing. Call it before importing the Linux modules."""
    if sys.platform != "linux":
        raise unavailable(f"it needs Linux's seccomp, and this system is {platform.system()}")
    release, machine = os.uname().release, os.uname().machine
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _OLDEST_KERNEL:
        raise unavailable(f"it needs Linux 5.6 or newer, and this kernel is {release}")
    if machine not in _MACHINES:
        raise unavailable(f"it needs an x86-64 or arm64 processor, and this one is {machine}")
    try:
        import pyseccomp  # type: ignore[import-untyped]  # noqa: F401
    except (RuntimeError, OSError) as error:
        hint = "Install your distribution's package `libseccomp2` or `libseccomp`."
        raise unavailable("the library libseccomp was not found", hint) from error


def health(context: Context) -> Check:
    if context.env.get(ACTIVE_VARIABLE):
        return Check("run", "ok", "This command is running under `handrail run`.")
    try:
        check_system()
        if not context.require(Checkpoints).enabled:
            raise unavailable("it keeps files with the checkpoints, which are turned off")
        from handrail_run.launch import probe

        probe()
    except HandrailError as error:
        return Check("run", "info", error.message)
    return Check("run", "ok", "`handrail run -- AGENT` can keep files outside the project too.")
