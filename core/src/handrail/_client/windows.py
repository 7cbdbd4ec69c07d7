"""How the hook client finds and starts the engine on Windows, where Python has no Unix sockets.

The engine listens on a loopback port, and `path` is the private file that holds its address.
"""

import _socket
import os
import sys

assert sys.platform == "win32"

START_SECONDS = 10


def connect(path: str) -> _socket.socket:
    """Return a connection on which the engine has proved that it wrote the address file."""
    with open(path, "rb") as file:
        port, knock, greeting = file.read().split()
    engine = _socket.socket()
    engine.settimeout(4)
    engine.connect(("127.0.0.1", int(port)))
    engine.sendall(knock + b" python\n")
    if engine.recv(len(greeting) + 1) != greeting + b"\n":
        raise ConnectionRefusedError(path)
    return engine


def start_engine(argv: list[str], path: str) -> None:
    """Start an engine and wait for its address, unless a racing client has just done so."""
    import msvcrt
    import subprocess
    import time
    from contextlib import suppress

    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(f"{path}.lock", "ab") as lock:
        msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
        with suppress(OSError):
            connect(path).close()
            return
        with suppress(FileNotFoundError):
            os.unlink(path)
        nowhere = subprocess.DEVNULL
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        root = os.environ["SYSTEMROOT"]  # A process keeps its working folder from being deleted.
        engine = subprocess.Popen(
            [*argv, path],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            cwd=root,
            creationflags=flags,
        )
        deadline = time.monotonic() + START_SECONDS
        while not os.path.exists(path) and engine.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
