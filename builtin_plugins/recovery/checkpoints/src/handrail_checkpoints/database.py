"""Opens a project's SQLite file. A transaction is whole or absent after a kill or a power cut."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail import HandrailError, after_each_reply
from handrail.state import private_dir

FORMAT = 2
LOCK_SECONDS = 15
"""How long to wait for another call's look at the same project."""
FILE_NAME = "record.sqlite3"
MOST_IDLE_CONNECTIONS = 12

_idle: dict[tuple[int, Path], tuple[sqlite3.Connection, int]] = {}
"""Open connections by process and file, each with the inode that it was opened on."""
_were_shared: set[Path] = set()
_idle_lock = threading.Lock()


@contextmanager
def connected(folder: Path, *, reuse: bool) -> Iterator[sqlite3.Connection]:
    """A connection for one thread. With `reuse`, the connection stays open for the next caller."""
    path = folder / FILE_NAME
    with _idle_lock:
        connection, inode = _idle.pop((os.getpid(), path), (None, 0))
    if connection and inode != _inode(path):  # The store was purged or moved.
        connection.close()
        connection = None
    if not connection:
        connection, inode = _open(path), _inode(path)
    try:
        yield connection
    except BaseException:
        connection.close()
        raise
    if reuse:
        _keep_open(path, connection, inode)
    else:
        connection.close()


def _keep_open(path: Path, connection: sqlite3.Connection, inode: int) -> None:
    with _idle_lock:
        spare = _idle.pop((os.getpid(), path), None)
        _idle[os.getpid(), path] = connection, inode
        if spare:
            _were_shared.add(path)
        elif len(_idle) > MOST_IDLE_CONNECTIONS:
            oldest = next(iter(_idle))
            spare = _idle.pop(oldest)
            _were_shared.discard(oldest[1])
    if spare:
        spare[0].close()


def release_spare_descriptors() -> None:
    """Reopen the files that had several connections at once.

    Closing a descriptor would drop all of the process's locks on that file. SQLite therefore keeps
    the descriptors of closed connections until the file's last connection is closed too.
    """
    for path in _were_shared.copy():
        while idle := _take_if_shared(path):  # Another call may come while the file is reopened.
            connection, inode = idle
            connection.close()
            if inode == _inode(path):
                _keep_open(path, _open(path), inode)


def _take_if_shared(path: Path) -> tuple[sqlite3.Connection, int] | None:
    with _idle_lock:
        idle = _idle.pop((os.getpid(), path), None) if path in _were_shared else None
        if idle:
            _were_shared.discard(path)
    return idle


after_each_reply(lambda _: release_spare_descriptors())


def _inode(path: Path) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def _open(path: Path) -> sqlite3.Connection:
    if not path.exists():
        private_dir(path.parent)
        path.touch(0o600)  # SQLite gives its journal the same mode.
    connection = sqlite3.connect(
        path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        _prepare(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    found = _format(connection)
    if found > FORMAT:
        message = f"{path} cannot be read: a newer Handrail wrote it."
        raise HandrailError("state_unreadable", message, "Upgrade Handrail.")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA journal_size_limit = 4194304")
    # The engine keeps many connections open, so each caches little outside a large transaction.
    connection.execute("PRAGMA cache_size = -256")
    connection.execute("PRAGMA cache_spill = -4096")
    if found == 0:
        _create(connection)


def _create(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for another process while it changes the journal's mode.
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
    connection.execute("BEGIN IMMEDIATE")
    if _format(connection) == 0:
        for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {FORMAT}")
    connection.execute("COMMIT")


def is_damaged(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(folder: Path) -> None:
    """Rename a damaged record, so that the next call starts a new one."""
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            (folder / f"{FILE_NAME}{suffix}").replace(folder / f"damaged.sqlite3{suffix}")
