"""The records of the `Summaries` service."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from handrail_kit.records.approvals import WaitingStop
from handrail_kit.records.audit_log import LoggedSession

__all__ = ["CallLoss", "ChangedFile", "Exposure", "GitAction", "LastTest", "Summary"]


@dataclass(frozen=True, kw_only=True)
class CallLoss:
    """The files that one call deleted or overwrote."""

    time: datetime
    project: Path
    """The worktree in which the undo command must be run."""
    command: str
    checkpoint: str
    restorable: list[str]
    restored: list[str]
    gone: dict[str, str]
    """The files that no checkpoint holds, each with the reason."""
    undo: str
    """The command that brings back the restorable files, and nothing else."""

    @property
    def is_open(self) -> bool:
        """Whether any of the files is still missing."""
        return bool(self.restorable or self.gone)

    def undo_from(self, project: Path) -> str:
        """The undo command for a person whose terminal is in `project`."""
        if project == self.project:
            return self.undo
        return f"cd {shlex.quote(str(self.project))} && {self.undo}"


@dataclass(frozen=True)
class GitAction:
    """A commit or a push that happened during an agent's call."""

    kind: Literal["commit", "push"]
    time: datetime
    commit: str
    description: str
    """A commit's subject, or the remote branch that was pushed to."""


@dataclass(frozen=True)
class ChangedFile:
    """A file that an agent's call changed."""

    name: str
    change: str
    """A word such as `added`, `modified` or `deleted`."""


@dataclass(frozen=True)
class Exposure:
    """A call whose output showed a credential to the model."""

    id: str
    time: datetime
    call: str


@dataclass(frozen=True, kw_only=True)
class LastTest:
    """The last test run whose output Handrail saw."""

    time: datetime
    command: str
    passed: bool
    counts: dict[str, int]
    """The numbers of `passed`, `failed` and `skipped` tests, if the runner printed them."""
    edits_since: int
    """How many later calls wrote to the project, so that the result may be out of date."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    """All text in a summary is redacted. Its lists start with the newest item."""

    project: Path
    sessions: list[LoggedSession]
    losses: list[CallLoss]
    waiting: list[WaitingStop]
    git: list[GitAction]
    changed: list[ChangedFile]
    outside: list[ChangedFile]
    """The known writes and deletes outside the project and the temporary folders."""
    exposures: list[Exposure]
    last_test: LastTest | None
    not_checked: list[str]
    """What the summary could not find out, in sentences."""
