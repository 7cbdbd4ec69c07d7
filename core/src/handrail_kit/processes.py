"""Runs other programs so that none of their children outlives a timeout."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

__all__ = ["end_group", "run"]


def run(
    argv: Sequence[str],
    *,
    cwd: str | Path,
    env: Mapping[str, str],
    timeout: float,
    stdin: bytes = b"",
) -> subprocess.CompletedProcess[bytes]:
    """Like `subprocess.run` with captured output, but a timeout ends its children too."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except BaseException:
            end_group(process)
            raise
    return subprocess.CompletedProcess(argv, process.returncode, output, errors)


def end_group(process: subprocess.Popen[Any]) -> None:
    """Kill a process that was started with `start_new_session=True`, and its children."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
