"""Finds, queries and stops the resident engine, and runs the hook client."""

import json
import os
import sys
from contextlib import suppress
from importlib.resources import files

from handrail import _client
from handrail.state import state_dir

__all__ = ["address_prefix", "ask_engine", "client_sources", "python", "run_hook", "socket_folder"]

_LONGEST_SOCKET_PATH = 103
_SOCKET_NAME_LENGTH = 26


def socket_folder() -> str:
    """Return the folder of the engine's socket. A deep home would make the path too long."""
    folder = str(state_dir() / "run")
    fits = len(os.fsencode(folder)) + _SOCKET_NAME_LENGTH <= _LONGEST_SOCKET_PATH
    return folder if fits or sys.platform == "win32" else f"/tmp/handrail-{os.getuid()}"


def python() -> str:
    """Return this installation's interpreter, under one name however Handrail was started."""
    plain = os.path.join(
        os.path.dirname(sys.executable), "python.exe" if os.name == "nt" else "python"
    )
    if os.path.exists(plain) and os.path.samefile(plain, sys.executable):
        return plain
    return sys.executable


def address_prefix(socket_path: str | None = None) -> str:
    """Return the start of the name of the file that tells the bash client the engine's port.

    The name ends in the id of the first mount, so each mount namespace has its own file.
    """
    path = socket_path or _client.socket_path(python(), socket_folder())
    return f"{path.rpartition('-')[0]}.port."


def client_sources() -> dict[str, str]:
    """Return the source files of the hook client by name, for the installer to copy."""
    package, names = files(_client), ("__init__.py", "start.py", "windows.py", "client.sh")
    return {name: (package / name).read_text("utf-8") for name in names}


def run_hook(host: str, event: str = "", kind: str = "before_tool") -> int:
    """Answer the hook payload on standard input as the installed client does. Return the status."""
    return _client.main(python(), socket_folder(), host, event, kind)


def ask_engine(order: str) -> dict[str, int] | None:
    """Send `status` or `stop` to the engine. Return its statistics, or None if none is running."""
    path = _client.socket_path(python(), socket_folder())
    try:
        return dict(json.loads(_client.exchange(path, "", order, b"").split(b"\0")[1]))
    except OSError:
        if order == "stop":
            with suppress(OSError):
                os.unlink(path)  # A hung engine exits once it finds its socket gone.
        return None
