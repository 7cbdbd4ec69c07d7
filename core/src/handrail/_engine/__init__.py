"""The resident engine: a cache of loaded plugins behind a private socket."""

import json
import os
import sys
from contextlib import suppress

from handrail import _client
from handrail.state import state_dir

LONGEST_SOCKET_PATH = 103
_SOCKET_NAME_LENGTH = 26


def socket_folder() -> str:
    folder = str(state_dir() / "run")
    fits = len(os.fsencode(folder)) + _SOCKET_NAME_LENGTH <= LONGEST_SOCKET_PATH
    return folder if fits or sys.platform == "win32" else f"/tmp/handrail-{os.getuid()}"


def python() -> str:
    """This installation's interpreter, under one name however Handrail was started."""
    plain = os.path.join(os.path.dirname(sys.executable), "python")
    return (
        plain
        if os.path.exists(plain) and os.path.samefile(plain, sys.executable)
        else sys.executable
    )


def run_hook(host: str, event: str = "", kind: str = "before_tool") -> int:
    """Do what the installed client does, with the payload on standard input."""
    return _client.main(python(), socket_folder(), host, event, kind)


def ask_engine(order: str) -> dict[str, int] | None:
    """The running engine's facts, after it takes the order `status` or `stop`."""
    if sys.platform == "win32":
        return None
    path = _client.socket_path(python(), socket_folder())
    try:
        return dict(json.loads(_client.exchange(path, "", order, b"").split(b"\0")[1]))
    except OSError:
        if order == "stop":
            with suppress(OSError):
                os.unlink(path)
        return None
