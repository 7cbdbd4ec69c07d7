"""Handrail's hook client, which hands the host's payload to the engine and prints the reply.

The installer copies this package to the user's data folder, where it runs without the rest of
Handrail. Every tool call imports this module, so it imports nothing slow. The code for a missing
engine is in `start`.
"""

import _socket
import sys

if sys.platform == "win32":
    import os as system

    from .windows import connect

    ENVIRONMENT = {system.fsencode(k): system.fsencode(v) for k, v in system.environ.items()}
else:
    import posix as system  # This is the core of `os`, which takes 2 ms to import.

    ENVIRONMENT = system.environ

    def connect(path: str) -> _socket.socket:
        folder = system.lstat(path.rpartition("/")[0])
        if folder.st_uid != system.getuid() or folder.st_mode & 0o077:
            raise PermissionError(path)
        engine = _socket.socket(_socket.AF_UNIX)
        engine.settimeout(4)  # A working engine sends dots, so silence means that it hangs.
        engine.connect(path)
        return engine


PLACE_VARIABLES: tuple[str, ...] = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
if sys.platform == "win32":
    PLACE_VARIABLES += ("WIN_PD_OVERRIDE_LOCAL_APPDATA",)


def socket_path(python: str, folder: str) -> str:
    """Return the socket of the engine for this installation, these folders and this file system."""
    places = [ENVIRONMENT.get(name.encode(), b"") for name in PLACE_VARIABLES]
    key = b"\0".join([ascii(python).encode(), *places])
    return f"{folder}/{_short_hash(key)}-{_short_hash(file_system_view())}"


def file_system_view() -> bytes:
    """Differs inside a container, a sandbox or a chroot, so that each gets its own engine."""
    try:
        mount_namespace = system.readlink("/proc/self/ns/mnt")
    except OSError:
        mount_namespace = ""
    root = system.stat("/")
    return f"{mount_namespace} {root.st_dev} {root.st_ino}".encode()


def _short_hash(key: bytes) -> str:
    """Importing hashlib would take longer than the rest of the client."""
    return f"{int.from_bytes(key) % 0xC6A4A7935BD1:x}"


def exchange(path: str, host: str, event: str, payload: bytes) -> bytes:
    """Send one request to the engine and return the reply. Raises `OSError` if there is none."""
    variables = map(b"=".join, ENVIRONMENT.items())
    head = b"\0".join([b"1", host.encode(), event.encode(), system.getcwdb(), *variables])
    engine = connect(path)
    engine.sendall(b"%d\n%b%b" % (len(head), head, payload))
    engine.shutdown(_socket.SHUT_WR)
    reply = b"".join(iter(lambda: engine.recv(65536), b"")).lstrip(b".")
    engine.close()
    if reply.count(b"\0") != 3:
        raise ConnectionResetError(path)
    return reply


def main(python: str, folder: str, host: str, event: str = "", kind: str = "before_tool") -> int:
    """Answer the payload on standard input, and return the exit status for the host."""
    payload, reply, path, failure = sys.stdin.buffer.read(), b"", "", None
    if ENVIRONMENT.get(b"HANDRAIL_ENGINE") != b"off":
        path = socket_path(python, folder)
        try:
            reply = exchange(path, host, event, payload)
        except OSError as error:
            failure = error
    if not reply:
        from . import start

        if failure:
            reply = start.revive(
                python, path, failure, lambda: exchange(path, host, event, payload)
            )
        reply = reply or start.decide_alone(python, host, event, kind, payload)
    exit_code, stdout, stderr, _ = reply.split(b"\0")
    for stream, text in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.buffer.write(text)
        stream.flush()
    return int(exit_code)
