"""What the hook client does when no engine answers. It uses the standard library alone."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

ALONE_SECONDS = 30
MOST_ENGINES = 8
"""Each sandbox gets its own engine, and a host may make a new sandbox for every call."""
HUNG = (TimeoutError, BlockingIOError)
# The project's folder and the agent's PYTHON* variables must not supply code.
ISOLATED = ["-E", "-P", "-X", "utf8"]
# By default glibc gives each thread a heap and moves large blocks into it, so memory only grows.
ONE_SMALL_HEAP = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": str(1 << 20)}


def revive(python: str, path: str, failure: OSError, exchange: Callable[[], bytes]) -> bytes:
    """Start an engine and send the request again. Return no bytes if that fails too."""
    if not isinstance(failure, HUNG):
        try:
            start_engine([python, *ISOLATED, "-m", "handrail._engine"], path)
            return exchange()
        except OSError as error:
            failure = error
    if isinstance(failure, HUNG):
        with suppress(OSError):
            os.unlink(path)  # A hung engine exits once it finds its socket gone.
    return b""


def start_engine(argv: list[str], path: str) -> None:
    if sys.platform == "win32":
        from . import windows

        windows.start_engine(argv, path)
    else:
        _start_on_socket(argv, path)


def _start_on_socket(argv: list[str], path: str) -> None:
    """Bind the socket and hand it to the new engine, so that racing clients share one engine."""
    import socket

    folder = os.path.dirname(path)
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    owner = os.lstat(folder)
    if owner.st_uid != os.getuid() or owner.st_mode & 0o077:
        raise PermissionError(folder)
    lock = os.open(folder, os.O_RDONLY)
    try:
        _lock(lock)
        running = _running_engines(path)
        if path in running or len(running) >= MOST_ENGINES:
            return
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path)
            listener.listen(256)
            subprocess.Popen(
                argv,
                stdin=listener.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=_shared_environment() | ONE_SMALL_HEAP,
                start_new_session=True,
            )
    finally:
        os.close(lock)


def _running_engines(path: str) -> list[str]:
    """The sockets of this installation's engines. The sockets of dead engines are removed."""
    import socket

    folder, name = os.path.split(path)
    installation = name.partition("-")[0]
    running = []
    for entry in os.scandir(folder):
        if not entry.name.startswith(f"{installation}-"):
            continue
        with socket.socket(socket.AF_UNIX) as probe, suppress(FileNotFoundError):
            probe.settimeout(1)
            if probe.connect_ex(entry.path) == 0:
                running.append(entry.path)
            else:
                os.unlink(entry.path)
    return running


def _shared_environment() -> dict[str, str]:
    """Return the engine's environment, with the current project's folders taken off `PATH`.

    The engine serves every project, so it must not run a `git` that one project supplies.
    """
    env = {name: value for name, value in os.environ.items() if name.startswith(("HOME", "XDG_"))}
    here, home = (
        os.path.join(os.path.realpath(place), "") for place in (".", env.get("HOME", "/"))
    )
    folders = os.get_exec_path()
    if not home.startswith(here):
        folders = [each for each in folders if not f"{os.path.realpath(each)}/".startswith(here)]
    return env | {"PATH": os.pathsep.join(folders)}


def _lock(lock: int) -> None:
    """Lock the folder, waiting for up to three seconds."""
    import fcntl
    import time

    for _ in range(600):
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.005)
    raise TimeoutError


def decide_alone(python: str, host: str, event: str, kind: str, payload: bytes) -> bytes:
    """Decide without an engine. A child process does the work, so a crash still gets a reply."""
    argv = [python, *ISOLATED, "-m", "handrail._hook", host, event]
    try:
        done = subprocess.run(argv, input=payload, capture_output=True, timeout=ALONE_SECONDS)
        if done.stdout.count(b"\0") == 3:
            return done.stdout
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line[:300] or f"it ended with status {done.returncode}"
    except subprocess.TimeoutExpired:
        cause = f"it gave no answer in {ALONE_SECONDS} seconds"
    except OSError as error:
        cause = f"{python}: {error.strerror}"
    if kind != "before_tool":
        return b"0\0\0\0"
    message = (
        f"Handrail could not judge this call, so it is stopped ({cause}).\n"
        "In a terminal, run `handrail doctor`. If Handrail was removed, reinstall it and run "
        "`handrail install`, or take the hooks that name handrail out of the agent's settings.\n"
    )
    return b"2\0\0%b\0" % message.replace("\0", "").encode(errors="replace")
