"""Checkpoints and the session record: whose work a file is, what is kept, and what was lost."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail.git import Repository
    from handrail_kit.records.checkpoints import Checkpoint, FileChange, Loss, Session

__all__ = ["Checkpoints"]


@provided_by("checkpoints")
class Checkpoints(Protocol):
    """The checkpoints of the context's project. All paths are absolute, with links resolved.

    The first five members are for gates. They work in any order of gates, because the first
    question takes the call's checkpoint. In a dry run they answer without storing anything. They
    never raise: when the record cannot be read, nothing is owned and nothing is kept.
    """

    @property
    def turn(self) -> str:
        """An id that changes whenever the session starts a new turn. Empty if there is none."""

    def is_own(self, path: Path) -> bool:
        """Whether all uncommitted content at `path` was made by this session in this turn.

        For a folder, this covers everything inside except generated files. For a missing path,
        it says whether this turn deleted it. An edit on top of a person's uncommitted edit, a
        person's file that was moved, and anything of unknown origin are not the agent's own.
        """

    def is_new(self, path: Path) -> bool:
        """Whether this turn created the file or folder itself, and `is_own` holds for it.

        A path inside a `.git` folder is new if this turn created that repository.
        """

    def is_own_commit(self, repo: Repository, commit: str) -> bool:
        """Whether this turn made the commit or stash, and none of a person's work went into it."""

    def not_kept(self, paths: Iterable[Path], *, in_place: bool = False) -> dict[Path, str]:
        """Keep the files at or below `paths`, and return those that cannot be kept, with why.

        Pass `in_place` if the files will be rewritten, since a hard link does not survive that.
        Committed and generated files are never returned.
        """

    def keep(self, path: Path, *, command: str, in_place: bool) -> None:
        """Keep a file, link or empty folder anywhere on the machine that is about to be destroyed.

        The loss is reported after the agent's current call, or by `settle`. `command` labels the
        loss if no call is running. Pass `in_place` if the file will be truncated. Raises
        `HandrailError` if the file cannot be kept.
        """

    def settle(self) -> Sequence[Loss]:
        """Look at the files given to `keep`, and return the losses that nobody was told about."""

    def checkpoints(self, *, limit: int | None = None, offset: int = 0) -> Sequence[Checkpoint]:
        """The checkpoints, newest first."""

    def count(self) -> int:
        """The number of checkpoints."""

    def changes_after(self, checkpoint: str) -> Sequence[FileChange]:
        """What changed between a checkpoint and the next, without diffs.

        Raises `HandrailError` if `checkpoint` is not the id of one, or the start of an id.
        """

    def diff(self, checkpoint: str, path: str) -> FileChange | None:
        """One of `changes_after`, with its diff. None if that file did not change."""

    def changed_files(
        self, *, session: str | None = None, since: datetime | None = None
    ) -> Sequence[FileChange]:
        """The files that agents' calls changed, committed or not, without diffs."""

    def losses(
        self, *, session: str | None = None, since: datetime | None = None
    ) -> Sequence[Loss]:
        """The losses that were worth a report, newest first."""

    def sessions(self) -> Sequence[Session]:
        """The sessions in the record, most recently active first."""

    @property
    def enabled(self) -> bool:
        """Whether checkpoints are taken. If not, an empty list of losses proves nothing."""

    @property
    def store_folder(self) -> Path:
        """The folder that holds the checkpoints of all projects. It may hold copies of secrets."""
