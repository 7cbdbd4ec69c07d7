"""The rows of the session record.

The record is a history of versions. Checkpoints are numbered in order, and each version is part of
every checkpoint from `born` up to, but not including, `ended`. A checkpoint therefore costs only as
much as what changed.
"""

from __future__ import annotations

import os
import stat
import sys
import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from handrail import cached_property
from handrail_kit.observing import has_settled


class Kind(StrEnum):
    FILE = "file"
    """A regular file or a symbolic link."""
    FOLDER = "folder"
    GENERATED = "generated"
    """Marks an ignored build folder or log, so that git is asked about it only once."""
    STAGED = "staged"
    """A file's content in the index, where it differs from the last commit."""
    REF = "ref"
    """A branch, a tag, a stash or a detached HEAD. Its content is a commit id."""
    REPOSITORY = "repository"
    """A `.git` folder. Its content names the mirror that holds it."""


class Stamp(NamedTuple):
    """The facts from `lstat` that differ once a file has changed."""

    mode: int
    inode: int = 0
    size: int = 0
    mtime: int = 0
    ctime: int = 0

    @classmethod
    def of(cls, info: os.stat_result) -> Stamp:
        inode = info.st_ino & 0x7FFF_FFFF_FFFF_FFFF  # SQLite's integers are signed.
        return cls(info.st_mode, inode, info.st_size, info.st_mtime_ns, info.st_ctime_ns)

    @property
    def identity(self) -> tuple[int, int, int]:
        """What stays the same when a file is moved, linked or given another mode."""
        return self.inode, self.size, self.mtime

    def for_storing(self) -> Stamp:
        """Without `ctime` if the file could still change unnoticed, so that it is read again."""
        return self if has_settled(self.ctime) else self._replace(ctime=0)


@dataclass(slots=True)
class Version:
    """One state of one file, folder or ref."""

    name: str
    """Relative to the project, with `/`, or absolute for a file outside the project."""
    kind: str
    content: str = ""
    """The key under which `Contents` keeps the bytes."""
    mode: int = 0
    inode: int = 0
    size: int = 0
    mtime: int = 0
    ctime: int = 0
    committed: bool = False
    """Whether HEAD has this version, or had it when the version ended."""
    in_git: bool = False
    """Whether git holds these exact bytes, so that no copy was made."""
    pending: bool = False
    """Whether the file is still to be copied, or the folder still to be listed."""
    shared: bool = False
    """Whether the file has another hard link, through which it can change without an event."""
    problem: str = ""
    """Why this version cannot be restored."""
    sample: str = ""
    """A hash of the start and the end of a file that is too large to be hashed whole."""
    born: int = 0
    ended: int | None = None
    made_by: int | None = None
    """The call that made this version. None stands for a person."""
    ended_by: int | None = None
    session: str = ""
    """The session that wrote all of the uncommitted content, if a single session did."""
    turn: int | None = None
    """The turn that wrote all of the uncommitted content, if a single turn did."""
    id: int | None = None

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.mode, self.inode, self.size, self.mtime, self.ctime)

    def set_stamp(self, stamp: Stamp) -> None:
        self.mode, self.inode, self.size, self.mtime, self.ctime = stamp

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    def is_same_as(self, other: Version | None) -> bool:
        return other is not None and (self.content, self.mode) == (other.content, other.mode)


class CallState(StrEnum):
    RUNNING = "running"
    ASKING = "asking"
    """A person was asked to approve the call, so it may never run."""
    FINISHED = "finished"
    ABANDONED = "abandoned"
    """The host never reported the end of the call."""


@dataclass
class Call:
    """A tool call that may change files. An undo and the end of a turn also count as calls."""

    command: str
    session: str = ""
    host: str = ""
    agent: str = ""
    tool_id: str = ""
    key: str = ""
    """Identifies the call on hosts that give it no id."""
    state: str = CallState.RUNNING
    turn: int | None = None
    started: float = field(default_factory=lambda: time.time())
    checkpoint: int = 0
    """The number of the checkpoint that was current when the call started."""
    named: dict[str, str] = field(default_factory=dict)
    """The files and folders that the call is known to change, each with its `Touch`."""
    is_precise: bool = False
    """Whether `named` is all that the call changes."""
    is_shell: bool = False
    runs_git: bool = False
    applies_stash: bool = False
    is_undo: bool = False
    worktrees: dict[str, str] = field(default_factory=dict)
    """The other worktrees that an unknown program could remove, each with its git folder."""
    id: int | None = None

    def touch(self, name: str) -> str | None:
        """What the call is known to do to a file, by its name or by that of a folder above it."""
        while name:
            if name in self.named:
                return self.named[name]
            name = name.rpartition("/")[0]
        return None

    def concerns(self, name: str) -> bool:
        """Whether the call names `name`, a folder above it or something inside it."""
        return self.touch(name) is not None or name in self._folders_above

    @cached_property
    def _folders_above(self) -> set[str]:
        return {folder for name in self.named for folder in folders_above(name)}


class Touch(StrEnum):
    """What a call is known to do to a path."""

    DELETE = "delete"
    MOVE = "move"
    REPLACE = "replace"
    EDIT = "edit"
    APPEND = "append"
    METADATA = "metadata"


@dataclass
class Turn:
    """The time from a person's prompt until the agent hands back."""

    session: str
    host: str
    started: float
    last_active: float
    checkpoint: int
    is_over: bool = False
    outside: list[str] = field(default_factory=list)
    """The paths outside the project that this turn created."""
    id: int | None = None


@dataclass
class CheckpointRow:
    id: str
    created: float
    head: str | None = None
    branch: str | None = None
    call: int | None = None
    """The call that led from this checkpoint to the next."""
    number: int | None = None


@dataclass
class LossRow:
    version: int
    how: str
    """`deleted`, `emptied`, `reverted`, `overwritten`, `dropped` or `rewound`."""
    call: int
    checkpoint: int
    weight: int
    """One of `Weight`."""
    told: bool = False
    restored: bool = False


class Weight:
    """How much a loss matters."""

    OWN = 0
    """The agent's own work of that turn, or a disposable file."""
    QUIET = 1
    """It can be undone, but it is ordinary work and nobody is told."""
    REPORTED = 2


def folders_above(name: str) -> list[str]:
    """For `a/b/c`, this is `a/b` and `a`."""
    folders = []
    while name := name.rpartition("/")[0]:
        folders.append(name)
    return folders


@dataclass
class Change:
    """The step from one version of a name to the next, as one look at the project saw it."""

    old: Version | None
    new: Version | None
    call: Call | None = None
    """The call during which it happened. None stands for a person."""
    is_certain: bool = False
    """Whether nobody but that call's session can have made the change."""

    @property
    def version(self) -> Version:
        version = self.new or self.old
        assert version
        return version

    @property
    def name(self) -> str:
        return self.version.name


def is_outside(name: str) -> bool:
    """Whether a name is absolute, as in `/etc/hosts` or `C:/Users`."""
    return name.startswith("/") or (sys.platform == "win32" and name[1:3] == ":/")
