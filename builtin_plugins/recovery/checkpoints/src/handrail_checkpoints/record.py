"""Reads and writes the rows of one project's session record."""

from __future__ import annotations

import json
import math
import os
import sqlite3
import sys
import time
from collections.abc import Collection, Iterable
from dataclasses import astuple, fields
from operator import attrgetter
from typing import Any

from handrail_checkpoints.model import Call, CheckpointRow, Kind, LossRow, Stamp, Turn, Version

ON_DISK = "kind IN ('file', 'folder', 'generated')"
"""The condition for versions that stand for an entry of a folder."""
NAME_AND_CONTENT = "name = ? AND +content = ?"
"""The `+` keeps SQLite from searching by content, which thousands of files may share."""
_VERSION_COLUMNS = [each.name for each in fields(Version)]
_values_after_name = attrgetter(*_VERSION_COLUMNS[1:])
_SAVE_VERSION = f"INSERT OR REPLACE INTO versions VALUES ({','.join('?' * len(_VERSION_COLUMNS))})"
_MOST_LOOKED_UP = 2000
"""Past this many names, reading a whole table is faster than looking each one up."""
_NAME_CODEC = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_CALL_COLUMNS = ("session", "state", "turn", "started", "checkpoint")


def storable(text: str) -> str:
    """`text` without the surrogates that SQLite refuses."""
    return text.encode(errors="replace").decode()


def at_or_below(name: str) -> tuple[str, tuple[bytes, ...]]:
    """The SQL condition, with its values, for a name and everything inside it."""
    if not name:
        return "1", ()
    encoded = os.fsencode(name)
    # `0` is the character after `/`. The range alone would also take in `name.txt`.
    condition = "name >= ? AND name < ? AND (name = ? OR name > ?)"
    return condition, (encoded, encoded + b"0", encoded, encoded + b"/")


class OutOfTime(Exception):
    """The record's deadline has passed."""


class Record:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.deadline = math.inf
        """The value of `time.monotonic()` after which `execute` raises `OutOfTime`."""

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        self.check_time()
        return self.connection.execute(sql, values)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.connection.execute(sql, values).fetchall()
        return rows[0][0] if rows else None

    def fact(self, key: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM facts WHERE key = ?", key)
        return default if stored is None else json.loads(stored)

    def set_fact(self, key: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, json.dumps(value))

    # Versions

    def versions(self, condition: str, *values: object) -> list[Version]:
        rows = self.execute(f"SELECT * FROM versions WHERE {condition}", *values)
        return [Version(os.fsdecode(row[0]), *row[1:]) for row in rows]

    def version(self, number: int) -> Version:
        return self.versions("id = ?", number)[0]

    def current(self, name: str, kind: Kind | None = None) -> Version | None:
        """The present version of a name. Without `kind`, this is the file or folder."""
        of_kind = f"kind = '{kind}'" if kind else ON_DISK
        found = self.versions(f"name = ? AND ended IS NULL AND {of_kind}", os.fsencode(name))
        return found[0] if found else None

    def current_below(self, name: str) -> list[Version]:
        """The present versions of all kinds at or below a name."""
        condition, values = at_or_below(name)
        return self.versions(f"{condition} AND ended IS NULL", *values)

    def current_in_git(self, kind: Kind) -> list[Version]:
        return self.versions("ended IS NULL AND kind IN ('ref', 'staged') AND kind = ?", kind)

    def history(self, name: str, kind: Kind = Kind.FILE) -> list[Version]:
        """All versions of a name, oldest first."""
        return self.versions("name = ? AND kind = ? ORDER BY id", os.fsencode(name), kind)

    def at_checkpoint(self, number: int, name: str = "") -> list[Version]:
        """The versions at or below `name` that were part of a checkpoint."""
        condition, values = at_or_below(name)
        alive = "born <= ? AND (ended IS NULL OR ended > ?)"
        return self.versions(f"{condition} AND {alive}", *values, number, number)

    def stamps(self, condition: str, *values: object) -> dict[str, tuple[str, Stamp]]:
        """The kind and stamp of present files and folders. This is faster than `versions`."""
        columns = "name, kind, mode, inode, size, mtime, ctime"
        rows = self.execute(f"SELECT {columns} FROM versions WHERE {condition}", *values)
        return {row[0].decode(*_NAME_CODEC): (row[1], row[2:]) for row in rows}

    def save(self, version: Version) -> None:
        cursor = self.execute(
            _SAVE_VERSION, os.fsencode(version.name), *_values_after_name(version)
        )
        version.id = cursor.lastrowid

    def add_all(self, versions: Iterable[Version]) -> None:
        """Faster than `save` for many new versions, but does not tell them their ids."""
        rows = ((os.fsencode(version.name), *_values_after_name(version)) for version in versions)
        self.connection.executemany(_SAVE_VERSION, rows)

    def forget(self, version: Version) -> None:
        self.execute("DELETE FROM versions WHERE id = ?", version.id)

    # The files of HEAD

    def head_blob(self, name: str) -> str | None:
        blob: str | None = self.value(
            "SELECT blob FROM head_files WHERE name = ?", os.fsencode(name)
        )
        return blob

    def head_blobs(self, names: Collection[str]) -> dict[str, str]:
        """The blobs of those of `names` that HEAD has."""
        if len(names) < _MOST_LOOKED_UP:
            return {name: blob for name in names if (blob := self.head_blob(name))}
        rows = self.execute("SELECT name, blob FROM head_files")
        return {name: blob for raw, blob in rows if (name := raw.decode(*_NAME_CODEC)) in names}

    def tracks(self, name: str) -> bool:
        """Whether HEAD has this file, or any file inside this folder."""
        condition, values = at_or_below(name)
        return bool(self.value(f"SELECT 1 FROM head_files WHERE {condition} LIMIT 1", *values))

    def set_head_blobs(self, blobs: Iterable[tuple[str, str | None]]) -> None:
        rows = [(os.fsencode(name), blob) for name, blob in blobs]
        present, removed = [r for r in rows if r[1]], [r[:1] for r in rows if not r[1]]
        self.connection.executemany("INSERT OR REPLACE INTO head_files VALUES (?, ?)", present)
        self.connection.executemany("DELETE FROM head_files WHERE name = ?", removed)

    # Checkpoints

    def checkpoints(self, condition: str, *values: object) -> list[CheckpointRow]:
        rows = self.execute(f"SELECT * FROM checkpoints WHERE {condition}", *values)
        return [CheckpointRow(*row) for row in rows]

    def checkpoint(self, number: int) -> CheckpointRow | None:
        return next(iter(self.checkpoints("number = ?", number)), None)

    def last_number(self) -> int:
        """The number of the newest checkpoint, or 0 if there is none."""
        return self.value("SELECT max(number) FROM checkpoints") or 0

    def add_checkpoint(self, head: str | None, branch: str | None) -> None:
        row = CheckpointRow(os.urandom(4).hex(), time.time(), head, branch and storable(branch))
        self.save_checkpoint(row)

    def save_checkpoint(self, row: CheckpointRow) -> None:
        sql = "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)"
        row.number = self.execute(sql, *astuple(row)).lastrowid

    # Calls and turns

    def calls(self, condition: str, *values: object) -> list[Call]:
        rows = self.execute(f"SELECT * FROM calls WHERE {condition}", *values)
        return [
            Call(**dict(zip(_CALL_COLUMNS, columns, strict=True)), **json.loads(details), id=number)
            for *columns, details, number in rows
        ]

    def call(self, number: int | None) -> Call | None:
        return None if number is None else next(iter(self.calls("id = ?", number)), None)

    def save_call(self, call: Call) -> None:
        details = {each.name: getattr(call, each.name) for each in fields(Call)}
        columns = [details.pop(name) for name in _CALL_COLUMNS]
        number = details.pop("id")
        sql = "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?)"
        call.id = self.execute(sql, *columns, json.dumps(details), number).lastrowid

    def last_turn(self, session: str) -> Turn | None:
        sql = "SELECT * FROM turns WHERE session = ? ORDER BY id DESC LIMIT 1"
        for row in self.execute(sql, session).fetchall():
            turn = Turn(*row)
            turn.outside = json.loads(row[6])
            return turn
        return None

    def save_turn(self, turn: Turn) -> None:
        times = turn.started, turn.last_active
        rest = turn.checkpoint, turn.is_over, json.dumps(turn.outside), turn.id
        sql = "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        turn.id = self.execute(sql, turn.session, turn.host, *times, *rest).lastrowid

    # Losses

    def losses(self, condition: str, *values: object) -> list[LossRow]:
        rows = self.execute(f"SELECT * FROM losses WHERE {condition}", *values)
        return [LossRow(*row) for row in rows]

    def save_loss(self, loss: LossRow) -> None:
        self.execute("INSERT OR REPLACE INTO losses VALUES (?,?,?,?,?,?,?)", *vars(loss).values())
