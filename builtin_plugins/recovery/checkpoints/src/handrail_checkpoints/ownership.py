"""Works out who made a change, and whose work each new version holds.

Wherever the evidence is not enough, the work is the person's.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from handrail import cached_property
from handrail_checkpoints.filesystem import birth_time
from handrail_checkpoints.model import Call, CallState, Change, Kind, Version
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import Record
from handrail_checkpoints.repositories import STASH

LONGEST_CALL_SECONDS = 1800
"""After this time, a call whose end was never reported no longer explains a change."""
_CLOCK_TICK_SECONDS = 0.02


class Authors:
    """Answers questions about the calls that made versions."""

    def __init__(self, record: Record, finishing: Call | None = None) -> None:
        self.record, self.finishing = record, finishing
        self._calls: dict[int | None, Call | None] = {}
        if finishing:
            self._calls[finishing.id] = finishing

    def call(self, number: int | None) -> Call | None:
        if number not in self._calls:
            self._calls[number] = self.record.call(number)
        return self._calls[number]

    def has_run(self, number: int | None) -> bool:
        """Whether a call is known to have run. Until then, a person may have made its changes."""
        call = self.call(number)
        return call is not None and (call is self.finishing or call.state == CallState.FINISHED)

    def is_own(self, version: Version, turn: int | None) -> bool:
        return turn is not None and version.turn == turn and self.has_run(version.made_by)

    def is_own_commit(self, commit: str, turn: int | None) -> bool:
        number = self.record.value("SELECT call FROM own_commits WHERE id = ?", commit)
        call = self.call(number)
        return call is not None and turn is not None and call.turn == turn and self.has_run(number)

    @cached_property
    def running(self) -> list[Call]:
        """The calls that may be changing files now, oldest first."""
        if self.finishing and self.finishing.is_undo:
            return [self.finishing]
        unfinished = "state != 'finished' AND state = 'running' AND started > ? ORDER BY id"
        calls = self.record.calls(unfinished, time.time() - LONGEST_CALL_SECONDS)
        if self.finishing:
            return [*(call for call in calls if call.id != self.finishing.id), self.finishing]
        return calls

    def attribute(self, change: Change) -> None:
        """Set the call of a change: one that names the file, or else one that could do anything."""
        naming = [call for call in self.running if call.concerns(change.name)]
        suspects = naming or [call for call in self.running if not call.is_precise]
        if suspects:
            call = change.call = suspects[-1]
            is_alone = all(other.session == call.session for other in suspects)
            # A person who is asked about a call may edit other files before answering.
            may_be_person = call.state == CallState.ASKING and not naming
            change.is_certain = is_alone and bool(call.session) and not may_be_person
        elif self.finishing and self.finishing.is_shell and not change.new:
            change.call = self.finishing  # A program may do more than is known about it.


class Inheritance:
    """Sets the session and the turn of new files and folders, from what each was made of."""

    def __init__(self, project: Project, authors: Authors, changes: Sequence[Change]) -> None:
        self.project, self.record, self.authors = project, project.record, authors
        self.changes = changes
        self.ended = {c.old.content: c.old for c in changes if c.old and c.old.size and not c.new}
        self._removed_work: dict[int | None, bool] = {}

    def assign(self, change: Change) -> None:
        call, new = change.call, change.new
        if not (call and new and change.is_certain) or new.committed:
            return
        sources = self._sources(change, call, new)
        if sources is None:
            return
        if all(s.session == call.session and self._is_trusted(s, call) for s in sources):
            new.session = call.session
            if all(source.turn == call.turn for source in sources):
                new.turn = call.turn

    def _is_trusted(self, source: Version, call: Call) -> bool:
        return source.made_by == call.id or self.authors.has_run(source.made_by)

    def _sources(self, change: Change, call: Call, new: Version) -> list[Version] | None:
        """The uncommitted versions that went into a new one. None if a person's work may have."""
        if new.kind != Kind.FILE:
            return [change.old] if change.old else []
        if moved := self.ended.get(new.content):
            return [moved]
        if returned := self._earlier_with_same_content(new):
            return [returned]
        if self._applies_persons_stash(call):
            return None
        if change.old and not change.old.committed:
            return [change.old]
        if self._predates(new, call) or (not change.old and self._has_removed_work(call)):
            return None
        return []

    def _earlier_with_same_content(self, new: Version) -> Version | None:
        """The version that this one brings back, from a stash, a backup or a temp folder."""
        if not new.size:
            return None
        same = self.record.versions(
            "content = ? AND kind = 'file' ORDER BY id LIMIT 50", new.content
        )
        has_present_copy = any(version.ended is None for version in same)
        for version in reversed(same):
            is_return = version.name == new.name or not has_present_copy
            if is_return and version.ended is not None and not version.committed:
                return version
        return None

    def _predates(self, new: Version, call: Call) -> bool:
        """Whether the file existed before the call, which then moved it in from somewhere else."""
        started = call.started - _CLOCK_TICK_SECONDS
        if new.mtime / 1e9 >= started or self.record.head_blob(new.name):
            return False
        # Unpacking an archive also gives old times, but the files themselves are new.
        born = birth_time(self.project.path(new.name))
        return born is None or born < started

    def _has_removed_work(self, call: Call) -> bool:
        """Whether the call deleted a person's file, whose content any new file may now hold."""
        if call.id not in self._removed_work:
            present = {change.new.content for change in self.changes if change.new}
            self._removed_work[call.id] = any(
                old.kind == Kind.FILE
                and not (old.committed or old.content in present)
                and not self.authors.is_own(old, call.turn)
                for old in self.ended.values()
            )
        return self._removed_work[call.id]

    def _applies_persons_stash(self, call: Call) -> bool:
        """A stash is merged into the files, so its content need not come back byte for byte."""
        if not (call.applies_stash or self._a_stash_is_gone):
            return False
        return any(not self.authors.is_own_commit(s.content, call.turn) for s in self._stashes)

    @cached_property
    def _stashes(self) -> list[Version]:
        return [ref for ref in self.record.current_in_git(Kind.REF) if STASH in ref.name]

    @cached_property
    def _a_stash_is_gone(self) -> bool:
        changes = self.project.repositories.changes.values()
        present = {commit for change in changes for commit in change.refs.values()}
        return bool(changes) and any(stash.content not in present for stash in self._stashes)


def is_own_path(project: Project, name: str, turn: int | None) -> bool:
    """Whether the record shows that all uncommitted content at a name is this turn's."""
    record = project.record
    authors = Authors(record)
    versions = record.current_below(name)
    if not os.path.lexists(project.path(name)):
        return _was_deleted_in(authors, name, turn) and all(
            authors.is_own(version, turn) for version in versions
        )
    is_recorded = not name or any(v.name == name and v.kind != Kind.GENERATED for v in versions)
    return is_recorded and all(
        authors.is_own(version, turn) for version in versions if _holds_work(version)
    )


def was_created_in(project: Project, name: str, turn: int) -> bool:
    """Whether a call of this turn gave the name to something that had not had it before."""
    record = project.record
    authors = Authors(record)
    folder, is_in_git, _ = f"/{name}/".partition("/.git/")
    if is_in_git:
        repository = record.current(f"{folder}/.git"[1:], Kind.REPOSITORY)
        return repository is not None and authors.is_own(repository, turn)
    version = record.current(name)
    maker = authors.call(version.made_by) if version else None
    if not (maker and maker.turn == turn and authors.has_run(maker.id)):
        return False
    start = record.value("SELECT checkpoint FROM turns WHERE id = ?", turn)
    return not record.versions(
        "name = ? AND born <= ? AND ended > ?", os.fsencode(name), start, start
    )


def _holds_work(version: Version) -> bool:
    if version.kind == Kind.FOLDER:
        return bool(version.problem)  # What lies in a crowded folder is not recorded.
    return version.kind not in (Kind.GENERATED, Kind.REF) and not version.committed


def _was_deleted_in(authors: Authors, name: str, turn: int | None) -> bool:
    history = authors.record.history(name) or authors.record.history(name, Kind.FOLDER)
    if not history or turn is None:
        return False
    last = history[-1]
    call = authors.call(last.ended_by)
    return call is not None and call.turn == turn and authors.has_run(last.ended_by)
