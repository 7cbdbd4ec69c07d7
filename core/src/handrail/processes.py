"""For programs that a plugin starts with `start_new_session=True`."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any


def end_group(process: subprocess.Popen[Any]) -> None:
    """End it and its children: shells and launchers leave the work to those."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
