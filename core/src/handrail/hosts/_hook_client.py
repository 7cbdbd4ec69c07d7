"""Where the hook client lies, and how to recognize a command that starts it."""

import os
import sys
from pathlib import Path

from handrail._caching import lazy_pattern
from handrail.state import data_dir

SELF_TEST = "HANDRAIL_SELF_TEST"
"""The variable that `install` and `doctor` set, so that their trial calls stay out of the log."""
VIA = "HANDRAIL_VIA"
"""The variable that holds a hook's scope. It is not set for the user's own hooks."""
# The second form covers a data folder that is a symbolic link to a folder of another name.
_OURS = lazy_pattern(r"handrail[/\\]client[/\\]|(-IS|bash -p)'? .*/client/client\.(py|sh)")
_BASH = "/bin/bash"


def client_folder() -> Path:
    """The folder to which the hook client is copied, so that it outlives a removed package."""
    return data_dir() / "client"


def client_argv() -> list[str]:
    """The command that hosts run: the bash client where it can work, else the Python client."""
    if sys.platform == "linux" and os.access(_BASH, os.X_OK):
        return [_BASH, "-p", f"{client_folder()}/client.sh"]
    return python_client_argv()


def python_client_argv() -> list[str]:
    """The command that starts the Python client."""
    words = (_base_python(), "-IS", f"{client_folder()}/client.py")
    return [word.replace(os.sep, "/") for word in words]


def _base_python() -> str:
    """The interpreter behind the virtual environment, which outlives that environment.

    Python may resolve it to a folder named after the patch version, which a package manager
    removes at the next upgrade. The `home` in `pyvenv.cfg` is the stable link to that folder.
    """
    resolved: str = getattr(sys, "_base_executable", sys.executable)
    if home := getattr(sys, "_home", None):
        stable = os.path.join(home, os.path.basename(resolved))
        if os.path.isfile(stable):
            return stable
    return resolved


def is_ours(command: object) -> bool:
    """Whether a hook command was written by any installation of Handrail."""
    return isinstance(command, str) and bool(_OURS.search(command))
