"""Reads the record: the list of checkpoints, and what changed between two moments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path

from handrail import Context, HandrailError
from handrail_checkpoints import stores
from handrail_checkpoints.model import Call, CheckpointRow, Kind, Version, Weight
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import Record, storable
from handrail_checkpoints.ref_names import describe

_LABEL = (
    "coalesce(call, (SELECT max(id) FROM calls WHERE checkpoint = number AND state != 'asking'))"
)
"""The call after a checkpoint: the one that changed files, or else the last that passed."""
_LISTED = f"{_LABEL} IS NOT NULL"


@dataclass
class Difference:
    """One name's versions at an earlier and a later moment."""

    name: str
    old: Version | None
    new: Version | None
    call: int | None = None
    """The call that last changed it."""

    @property
    def kind(self) -> str:
        version = self.old or self.new
        assert version
        return version.kind

    @property
    def is_real(self) -> bool:
        return not self.old.is_same_as(self.new) if self.old else self.new is not None


def root_with_store(context: Context) -> Path | None:
    """The project of a command. In a nested clone, this may be the project round it."""
    around = (root for root in context.root.parents if stores.is_project(context, root))
    if stores.has_store(context.root):
        return context.root
    return next((root for root in around if stores.folder_of(root).is_dir()), None)


def count(record: Record) -> int:
    return int(record.value(f"SELECT count(*) FROM checkpoints WHERE {_LISTED}"))


def listed(record: Record, limit: int | None = None, offset: int = 0) -> list[CheckpointRow]:
    """The checkpoints that a call followed, newest first."""
    page = -1 if limit is None else limit, offset
    return record.checkpoints(f"{_LISTED} ORDER BY number DESC LIMIT ? OFFSET ?", *page)


def call_after(record: Record, checkpoint: CheckpointRow) -> Call:
    sql = f"SELECT {_LABEL} FROM checkpoints WHERE number = ?"
    return record.call(record.value(sql, checkpoint.number)) or Call("", started=checkpoint.created)


def matching(record: Record, start: str) -> list[CheckpointRow]:
    start = storable(start)
    return record.checkpoints("id >= ? AND id < ?", start, f"{start}~") if start else []


def find(project: Project, start: str) -> CheckpointRow:
    found = matching(project.record, start)
    if len(found) != 1:
        raise unknown_checkpoint(start, project.root)
    return found[0]


def unknown_checkpoint(start: str, root: Path) -> HandrailError:
    message = f"'{start}' is not the id of one checkpoint of {root}."
    return HandrailError("unknown_checkpoint", message, "`handrail checkpoints` lists them.")


def still_lost(record: Record, checkpoint: CheckpointRow) -> dict[str, str]:
    """The reported losses that have not come back. Ordinary work is no loss here either."""
    reported = f"checkpoint = ? AND weight = {Weight.REPORTED} AND NOT restored"
    rows = record.losses(reported, checkpoint.number)
    return dict(sorted((describe(record.version(row.version)), row.how) for row in rows))


def _histories(record: Record, after: int, until: int | None) -> Iterator[list[Version]]:
    """The versions that began or ended between two checkpoints, grouped by name, oldest first."""
    span = after, record.last_number() if until is None else until
    versions = record.versions("born > 0 AND born > ? AND born <= ?", *span)
    versions += record.versions("ended > ? AND ended <= ? AND born <= ?", *span, after)
    versions.sort(key=lambda version: (version.name, version.kind, version.id))
    for (_, kind), group in groupby(versions, lambda version: (version.name, version.kind)):
        if kind != Kind.GENERATED:
            yield list(group)


def between(record: Record, after: int, until: int | None = None) -> list[Difference]:
    """What differs between two checkpoints. Without `until`, the second is the newest."""
    differences = []
    for history in _histories(record, after, until):
        first, last = history[0], history[-1]
        remains = last.ended is None or (until is not None and last.ended > until)
        old, new = first if first.born <= after else None, last if remains else None
        call = last.made_by if remains else last.ended_by
        differences.append(Difference(first.name, old, new, call))
    return [difference for difference in differences if difference.is_real]


def after_checkpoint(record: Record, checkpoint: CheckpointRow) -> list[Difference]:
    assert checkpoint.number
    return between(record, checkpoint.number, checkpoint.number + 1)


class Selection:
    """The calls of one session, or those since a moment, or both. Undo's own are left out."""

    def __init__(self, record: Record, session: str | None, since: datetime | None) -> None:
        self.record = record
        condition = "started >= ? AND (? IS NULL OR session = ?)"
        session = session and storable(session)
        calls = record.calls(condition, since.timestamp() if since else 0, session, session)
        self.calls = {call.id: call for call in calls if not call.is_undo}
        self.first_checkpoint = min((call.checkpoint for call in calls), default=None)

    def _steps(self) -> Iterator[list[Difference]]:
        """For each name, every change since the first of the calls."""
        if self.first_checkpoint is None:
            return
        for history in _histories(self.record, self.first_checkpoint, None):
            steps: list[Difference] = []
            for version in history:
                if steps and steps[-1].old and steps[-1].old.ended == version.born:
                    steps[-1].new = version
                elif version.born > self.first_checkpoint:
                    steps.append(Difference(version.name, None, version, version.made_by))
                if version.ended is not None:
                    steps.append(Difference(version.name, version, None, version.ended_by))
            yield steps

    def changes(self) -> list[Difference]:
        """Each name from before the calls' first change to after their last."""
        differences = []
        for steps in self._steps():
            if own := [step for step in steps if step.call in self.calls]:
                differences.append(Difference(own[0].name, own[0].old, own[-1].new, own[-1].call))
        return [difference for difference in differences if difference.is_real]

    def to_take_back(self) -> tuple[list[Difference], list[Difference]]:
        """The changes that can be taken back, and those that someone else has built on since.

        Where someone else changed a file between two of the calls, only the later changes count.
        """
        undone, spared = [], []
        for steps in self._steps():
            own = [step for step in steps if step.call in self.calls]
            last_run: list[Difference] = []
            for step in steps:
                last_run = [*last_run, step] if step.call in self.calls else []
            if last_run:
                undone.append(Difference(own[0].name, last_run[0].old, steps[-1].new, own[-1].call))
            if own and len(last_run) < len(own):
                reached = last_run[0].old if last_run else steps[-1].new
                spared.append(Difference(own[0].name, own[0].old, reached))
        return [each for each in undone if each.is_real], [each for each in spared if each.is_real]


def checkpoint_at(record: Record, since: datetime) -> int:
    """The number of the checkpoint that was current at a moment, or else of the oldest."""
    newest_before = "SELECT max(number) FROM checkpoints WHERE created <= ?"
    found = record.value(newest_before, since.timestamp())
    return int(found or record.value("SELECT min(number) FROM checkpoints") or 0)


def find_session(record: Record, start: str) -> str:
    """The id of the session that starts like this. `last` stands for the most recently active."""
    newest_first = "SELECT session FROM turns GROUP BY session ORDER BY max(last_active) DESC"
    sessions = [str(session) for (session,) in record.execute(newest_first)]
    found = [session for session in sessions if session == start]
    found = found or (
        sessions[:1] if start == "last" else [s for s in sessions if s.startswith(start)]
    )
    if len(found) != 1:
        message = f"'{start}' is not the id of one session that made calls here."
        hint = f"The latest sessions: {', '.join(sessions[:5]) or 'none'}."
        raise HandrailError("unknown_session", message, hint)
    return found[0]
