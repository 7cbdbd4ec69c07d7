r"""What the hook clients and the engine send each other.

The Python client sends `LENGTH\n`, a head of that many bytes, and then the payload until the end
of the stream. The head is `1`, the host, the event, the working directory and each `NAME=value`
of the environment, joined by NUL. The bash client cannot end a stream, so it ends each of its six
fields with NUL: the output of `declare -px`, the host, the event, the working directory, the
first line of its mount table, and the payload. Some JavaScript runtimes cannot half-close a socket
either, so a shim sends the Python client's form with the first line `LENGTH PAYLOAD_LENGTH\n`.

A reply is any number of dots, which are heartbeats, followed by the exit status, standard output
and standard error, each ended by NUL. If the engine closes the connection without a reply, the
client tries a new engine and then decides without one.

Anyone on the machine can reach a loopback port, so a connection there starts with a handshake.
The client sends the line `KNOCK bash` or `KNOCK python`, and the engine answers `GREETING`. Both
are secrets of this one engine, from a file that only the user can read. The client speaks first,
so a stranger cannot collect the greeting and use it on the port after the engine has died.
"""

from __future__ import annotations

import codecs
import hmac
import os
import re
import socket
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handrail import limits
from handrail._caching import kept_path
from handrail._client import PLACE_VARIABLES
from handrail.hosts import Request
from handrail.state import write_atomic

REQUEST_BYTES = 2 * limits.PAYLOAD_BYTES
_BOTH_LENGTHS = re.compile(rb"(\d+) (\d+)\n")
_DECLARATION = re.compile(rb"""declare -\w+ (\w+)=(?:"((?:[^"\\]|\\.)*)"|\$'((?:[^'\\]|\\.)*)')""")


class LoopbackPort:
    """A listener on a loopback port, and the secrets that a client needs to use it."""

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        # Bash cannot time a connection out, so a firewall that drops packets must be found here.
        socket.create_connection(self.listener.getsockname(), timeout=1).close()
        self._knock, self._greeting = os.urandom(16).hex(), os.urandom(16).hex()

    def publish(self, path: str) -> None:
        port = self.listener.getsockname()[1]
        write_atomic(Path(path), f"{port} {self._knock} {self._greeting}\n", 0o600)

    def receive(self, connection: socket.socket) -> Request:
        connection.settimeout(2)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        knock, _, client = connection.recv(64).partition(b" ")
        if not hmac.compare_digest(knock, self._knock.encode()):
            raise ConnectionAbortedError
        connection.sendall(f"{self._greeting}\n".encode())
        return _receive_from_bash(connection) if client == b"bash\n" else receive(connection)


def receive(connection: socket.socket) -> Request:
    """Read a Python client's or a shim's request. Bytes far past the limit are not kept."""
    connection.settimeout(10)
    received, total, expected = bytearray(), 0, None
    while total != expected and (chunk := connection.recv(65536)):
        total += len(chunk)
        if len(received) <= REQUEST_BYTES:
            received += chunk
        if expected is None and (lengths := _BOTH_LENGTHS.match(bytes(received[:64]))):
            expected = lengths.end() + int(lengths[1]) + int(lengths[2])
    start = received.index(b"\n") + 1
    end, view = start + int(received[:start].partition(b" ")[0]), memoryview(received)
    version, host, event, cwd, *variables = os.fsdecode(bytes(view[start:end])).split("\0")
    if version != "1":
        raise ConnectionAbortedError
    env = dict([variable.partition("=")[::2] for variable in variables])
    return Request(host, event, bytes(view[end:]), kept_path(cwd), env)


def _receive_from_bash(connection: socket.socket) -> Request:
    received, fields = bytearray(), 0
    while fields < 6:
        # Bash writes line by line, and would wait 40 ms for each delayed acknowledgement.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
        if not (chunk := connection.recv(65536)):
            raise ConnectionAbortedError
        received += chunk
        fields += chunk.count(0)
    declarations, *words, payload, _ = bytes(received).split(b"\0")
    host, event, cwd, mount = map(os.fsdecode, words)
    env = _parse_declarations(declarations)
    # The Python client finds the right engine by its socket's name, which bash cannot compute.
    has_same_places = all(env.get(name) == os.environ.get(name) for name in PLACE_VARIABLES)
    if mount != first_mount() or not has_same_places:
        raise ConnectionAbortedError
    return Request(host, event, payload, kept_path(cwd), dict(env))


@lru_cache(maxsize=16)
def _parse_declarations(declarations: bytes) -> dict[str, str]:
    """Read the environment from `declare -px`, where a value is in "..." or in $'...'."""
    env = {}
    for name, quoted, escaped in _DECLARATION.findall(declarations):
        if escaped:
            value = codecs.escape_decode(re.sub(rb"\\(.)", _as_python_escape, escaped))[0]
        else:
            value = re.sub(rb"\\(.)", rb"\1", quoted)
        env[name.decode()] = os.fsdecode(value)
    return env


def _as_python_escape(match: re.Match[bytes]) -> bytes:
    return b"\x1b" if match[1] == b"E" else match[0]


@lru_cache(maxsize=1)
def first_mount() -> str:
    """Return the first line of Linux's mount table. Its id differs in every mount namespace."""
    with suppress(OSError), open("/proc/self/mountinfo", "rb") as table:
        return os.fsdecode(table.readline()).strip()
    return ""
