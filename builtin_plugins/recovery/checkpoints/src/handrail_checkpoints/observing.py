"""One look at a project: finds what changed, keeps it, and records by whom and at what loss."""

from __future__ import annotations

import math
import os
import sqlite3
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from enum import Enum

from handrail import EventKind, HandrailError
from handrail.git import GitError
from handrail_checkpoints import pruning, watchers
from handrail_checkpoints.contents import is_link_key
from handrail_checkpoints.keeping import (
    NOT_REACHED,
    Budget,
    Keeper,
    file_version,
    most_important_first,
)
from handrail_checkpoints.losses import FileLosses
from handrail_checkpoints.model import Call, CallState, Change, Kind, Stamp, Version, is_outside
from handrail_checkpoints.ownership import Authors, Inheritance
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import NAME_AND_CONTENT, OutOfTime, Record
from handrail_checkpoints.refs import GitState
from handrail_checkpoints.scanning import CROWDED, Scanner, stamp_of
from handrail_kit.background import start_in_background
from handrail_kit.file_classes import is_generated

MOST_NAMED_COPIES = 50
"""A glob can name thousands of files. Past this many, a link is enough until they are copied."""
LARGE_PROJECT_VERSIONS = 2000
MOST_CAUGHT_UP = 20_000
SHA256_LENGTH = 64
HANDOVER_SECONDS = 10
HOOK_SECONDS = 12
"""A hook gives up a look after this time, well before its gate would be taken for hung."""
UNKNOWN_SIZE = -1
"""Marks a committed file that a checkpoint of the first format knew only by its blob."""


class Depth(Enum):
    """How hard to look for changes where file events are followed. Elsewhere, all is compared."""

    NAMED = 0
    """Only the given names."""
    EDIT = 1
    """As `EVENTS`, but where a large project has no events, only the given names are compared."""
    EVENTS = 2
    POLL = 3
    """Also the files that may have changed without an event. Pending files are then copied."""
    TURN = 4
    """As `ALL`, or as `POLL` if all files have been compared since the session's prompt."""
    ALL = 5


@contextmanager
def observed(
    project: Project,
    depth: Depth,
    named: Collection[str] = (),
    finishing: Call | None = None,
    *,
    only_between_calls: bool = False,
) -> Iterator[Observation]:
    """Bring the record up to date, in a transaction that lasts until the block ends.

    With `only_between_calls`, nothing is looked at while a call runs, whose work may be half done.
    """
    is_hook = project.context.event.kind is not EventKind.OTHER
    deadline = time.monotonic() + HOOK_SECONDS if is_hook else math.inf
    try:
        with project.transaction():
            observation = Observation(project, finishing)
            if not (only_between_calls and _may_have_running_call(project.record)):
                with _handed_on_after(deadline, project):
                    observation.run(depth, named)
            yield observation
            pruning.prune_if_due(project)
    except BaseException:
        watchers.discard(project.root)  # Its events were taken, but never recorded.
        raise


def _may_have_running_call(record: Record) -> bool:
    """A call about which a person was asked may have been approved since."""
    unfinished = "state != 'finished' AND state != 'abandoned' AND started > ? LIMIT 1"
    return bool(record.calls(unfinished, time.time() - pruning.DAY))


@contextmanager
def _handed_on_after(deadline: float, project: Project) -> Iterator[None]:
    """Leave a look that takes too long to a process without a time limit.

    Otherwise every later hook would begin the same work, and fail in the same way.
    """
    project.record.deadline = deadline
    try:
        yield
    except OutOfTime:
        start_in_background(project.context, "--cwd", str(project.root), "checkpoints")
        message = "So many files have changed that Handrail is recording them in the background."
        raise HandrailError("checkpoint_failed", message, "Wait a minute.") from None
    finally:
        project.record.deadline = math.inf


def look(project: Project, depth: Depth = Depth.ALL) -> None:
    """Record the present, if that is possible. The past can be read either way."""
    if project.settings.enabled:
        running = project.record.calls("state != 'finished' AND state = 'running'")
        named = [name for call in running for name in call.named]
        with suppress(OSError, sqlite3.OperationalError), observed(project, depth, named):
            pass


def is_large(record: Record) -> bool:
    return (record.value("SELECT max(id) FROM versions") or 0) > LARGE_PROJECT_VERSIONS


class Observation:
    def __init__(self, project: Project, finishing: Call | None) -> None:
        self.project, self.record = project, project.record
        self.authors = Authors(project.record, finishing)
        self.keeper = Keeper(project)
        self.last = project.record.last_number()
        self.changes: list[Change] = []
        self.has_run = False
        self._is_first_scan = False
        self._resumed: tuple[str, ...] = ()
        self._unedited: dict[str, bool] = {}
        self._blobs: dict[str, str] = {}

    def run(self, depth: Depth, named: Collection[str]) -> None:
        self.has_run = True
        if depth == Depth.TURN:
            session = self.project.context.event.session_id
            depth = Depth.POLL if watchers.take_scan_for(self.project.root, session) else Depth.ALL
        handed_over = self._take_handed_over() if depth != Depth.NAMED else {}
        scanner = self._scan(depth, [*named, *handed_over])
        if scanner.changed or self.project.repositories.changes or not self.last:
            self.changes = self._changes(scanner, named)
            self._record(handed_over)
        if depth in (Depth.POLL, Depth.ALL) and not self._is_first_scan:
            self._catch_up()

    def _take_handed_over(self) -> dict[str, str]:
        rows = self.record.execute("SELECT name, command FROM handed_over").fetchall()
        if rows:  # By now, the program has done to these files whatever it was about to do.
            self.record.execute(
                "DELETE FROM handed_over WHERE time < ?", time.time() - HANDOVER_SECONDS
            )
        return {os.fsdecode(name): command for name, command in rows}

    def _scan(self, depth: Depth, named: Collection[str]) -> Scanner:
        project = self.project
        scanner = Scanner(project)
        if project.is_scanned and depth != Depth.NAMED:
            self._is_first_scan = not self.record.fact("scanned")
            repo = project.context.repository_at(project.root)
            if repo and repo.root == project.root:
                project.repositories.add("", repo)
            project.repositories.refresh()
            everything = self._is_first_scan or depth == Depth.ALL
            may_skip = not everything and depth == Depth.EDIT and self._can_wait_for_full_scan()
            watchers.scan(scanner, everything=everything, only_events=may_skip)
            scanner.scan_hooks()
            self._resume(scanner)
            if depth == Depth.POLL and scanner.watcher:
                scanner.poll()
            if self._is_first_scan:
                self.record.set_fact("scanned", True)
                if last_call := self.record.call(self.record.fact("unobserved_call")):
                    self.authors.running.insert(0, last_call)
        scanner.scan_named(named)
        return scanner

    def _can_wait_for_full_scan(self) -> bool:
        """An edit changes only the files that it names. The next command finds all other changes.

        A commit or a checkout cannot wait, because it decides whose work the edited file holds.
        """
        return is_large(self.record) and not self.project.repositories.changes

    def _resume(self, scanner: Scanner) -> None:
        """Go on with the first scan of a project that is too large for one look."""
        if scanner.postponed:
            self.record.set_fact("postponed", True)
            scanner.scan(self._edited_files())
        elif self.record.fact("postponed"):
            folders = self.record.versions("pending AND ended IS NULL AND kind = 'folder'")
            for folder in folders:
                self.record.forget(folder)
            self._resumed = tuple(f"{folder.name}/" for folder in folders)
            scanner.resume([folder.name for folder in folders])
            self.record.set_fact("postponed", bool(scanner.postponed))

    def _edited_files(self) -> list[str]:
        """Uncommitted work cannot wait until the scan has reached its folder."""
        repo = self.project.context.repository_at(self.project.root)
        try:
            entries = repo.status.entries if repo else ()
        except GitError:
            return []
        return [e.name for e in entries if e.staged != "!" and not is_generated(e.name)]

    # From stamps to versions

    def _changes(self, scanner: Scanner, named: Collection[str]) -> list[Change]:
        files = {name: s for name, s in scanner.changed.items() if s and not stat.S_ISDIR(s.mode)}
        self._unedited = self.project.repositories.unedited(files, always=bool(scanner.resumed))
        self._blobs = self.record.head_blobs(files)
        is_empty = not self.record.value("SELECT 1 FROM versions LIMIT 1")
        changes = []
        for name, stamp in scanner.changed.items():
            old = None if is_empty else self.record.current(name)
            new = _version_for(name, stamp, scanner) if stamp else None
            if old and old.kind == Kind.GENERATED:
                self.record.forget(old)
                old = None
            if new and new.kind == Kind.GENERATED:
                self.record.save(new)
                new = None
            if old or new:
                changes.append(Change(old, new))
        self._keep(changes, set(named))
        return [change for change in changes if not self._update_in_place(change)]

    def _keep(self, changes: list[Change], named: set[str]) -> None:
        outer = self.project.repositories.states.get("")
        if outer and len(outer.head or "") == SHA256_LENGTH:
            self.project.contents.algorithm = "sha256"
        by_identity, to_keep = {}, []
        for change in changes:
            old, new = change.old, change.new
            if old and old.inode:
                by_identity[old.stamp.identity] = old
            if new and self._unedited.get(new.name):
                new.content, new.in_git, new.committed = self._blobs[new.name], True, True
            elif new and new.kind == Kind.FILE:
                to_keep.append(new)
        for number, version in enumerate(most_important_first(to_keep, named)):
            same_file = by_identity.get(version.stamp.identity) if by_identity else None
            self._keep_file(
                version, same_file, is_named=version.name in named and number < MOST_NAMED_COPIES
            )

    def _keep_file(self, version: Version, same_file: Version | None, *, is_named: bool) -> None:
        """`same_file` is the old version of a file that was only moved, or given another mode."""
        if same_file and (is_link_key(same_file.content) or not self.keeper.would_copy(version)):
            _take_content(version, same_file)
        else:
            self.keeper.keep(version, is_named=is_named)
        is_as_in_head = version.content == self._blobs.get(version.name)
        _set_committed(version, is_as_in_head or version.name in self._unedited)

    def _update_in_place(self, change: Change) -> bool:
        """If only the file's times changed, note those and say so."""
        old, new = change.old, change.new
        if not (old and new):
            return False
        if old.size == UNKNOWN_SIZE and new.committed:
            old.mode = new.mode
            _take_content(old, new)
        elif not old.is_same_as(new):
            return False
        old.set_stamp(new.stamp)
        old.shared = new.shared
        self.record.save(old)
        return True

    # From versions to the record

    def _record(self, handed_over: dict[str, str]) -> None:
        baseline = [change.version for change in self.changes if self._is_baseline(change)]
        self.changes = [change for change in self.changes if not self._is_baseline(change)]
        for version in baseline:
            version.born = self.last
        self.record.add_all(baseline)
        self._attribute(handed_over)
        inheritance = Inheritance(self.project, self.authors, self.changes)
        for change in self.changes:
            inheritance.assign(change)
        git = GitState(self.project, self.authors, self.changes)
        git.compare()
        has_own_commits = git.holds_only_own_work()
        all_changes = [*self.changes, *git.changes]
        for change in all_changes:
            self._save(change)
        self._update_committed()
        file_losses = FileLosses(self.project, self.authors, self.changes, git.commits)
        for loss in (*file_losses.find(self.last), *git.losses(self.last)):
            self.record.save_loss(loss)
        if has_own_commits:
            git.save_own_commits()
        self._add_checkpoint([change for change in all_changes if not self._is_baseline(change)])

    def _is_baseline(self, change: Change) -> bool:
        """Whether the file is only being seen for the first time, and is not known to be new."""
        if change.old:
            return False
        is_first_sight = is_outside(change.name) and not self.authors.finishing
        was_postponed = f"{change.name}/".startswith(self._resumed)
        return self._is_first_scan or not self.last or is_first_sight or was_postponed

    def _attribute(self, handed_over: dict[str, str]) -> None:
        stand_in = None
        for change in self.changes:
            self.authors.attribute(change)
            if change.name in handed_over and not change.call:
                # A supervised program did this in the background, or with no agent at all.
                stand_in = stand_in or self._stand_in_call(handed_over[change.name])
                change.call = stand_in
            if change.name in handed_over:
                self.record.execute(
                    "DELETE FROM handed_over WHERE name = ?", os.fsencode(change.name)
                )

    def _stand_in_call(self, command: str) -> Call:
        call = Call(command, state=CallState.FINISHED, checkpoint=self.last)
        self.record.save_call(call)
        return call

    def _save(self, change: Change) -> None:
        is_baseline = self._is_baseline(change)
        call = None if is_baseline or not change.call else change.call.id
        if old := change.old:
            old.ended, old.ended_by, old.pending = self.last + 1, call, False
            self.record.save(old)
            self._release_link(old)
        if new := change.new:
            new.born, new.made_by = self.last if is_baseline else self.last + 1, call
            if is_baseline:
                new.session, new.turn = "", None
            else:
                same = f"SELECT id FROM versions WHERE {NAME_AND_CONTENT}"
                sql = f"UPDATE losses SET restored = 1 WHERE version IN ({same})"
                self.record.execute(sql, os.fsencode(new.name), new.content)
            self.record.save(new)

    def _release_link(self, old: Version) -> None:
        """Remove the link to an old version that was written over, since it holds nothing now."""
        contents = self.project.contents
        if old.kind != Kind.FILE or not is_link_key(old.content):
            return
        if contents.has(old.content):
            self.project.has_orphans |= old.size > self.keeper.largest
        else:
            self.project.unused_files.append(contents.remove(old.content))

    def _update_committed(self) -> None:
        """Update the files that stayed as they were while HEAD or the index changed."""
        changes = self.project.repositories.changes.values()
        if not changes or (self._is_first_scan and not self.last):
            return
        moved = {name for change in changes for name in change.moved_files}
        edited = "ended IS NULL AND kind = 'file' AND (shared OR NOT committed) AND NOT committed"
        tracked = "EXISTS (SELECT 1 FROM head_files WHERE head_files.name = versions.name)"
        versions = {
            version.name: version for version in self.record.versions(f"{edited} AND {tracked}")
        }
        versions |= {name: v for name in moved if (v := self.record.current(name, Kind.FILE))}
        for change in self.changes:
            versions.pop(change.name, None)
        is_exact = {name: v.content == self.record.head_blob(name) for name, v in versions.items()}
        others = (name for name in versions if not is_exact[name] and name in moved)
        stamps = {name: versions[name].stamp for name in others}
        unedited = self.project.repositories.unedited(self._with_present_ctime(stamps))
        for name, version in versions.items():
            if version.committed != (is_committed := is_exact[name] or name in unedited):
                _set_committed(version, is_committed)
                self.record.save(version)

    def _with_present_ctime(self, stamps: dict[str, Stamp]) -> dict[str, Stamp]:
        """The record leaves out a ctime that had not settled, but the index has it."""
        present = {name: stamp_of(self.project.path(name)) for name in stamps}
        return {n: s for n, s in present.items() if s and s.identity == stamps[n].identity}

    def _add_checkpoint(self, changes: list[Change]) -> None:
        outer = self.project.repositories.states.get("")
        head, branch = (outer.head, outer.branch) if outer else (None, None)
        last = self.record.checkpoint(self.last)
        if last and not changes and (last.head, last.branch) == (head, branch):
            return
        calls = [change.call.id for change in changes if change.call]
        if last and calls:
            last.call = calls[-1]
            self.record.save_checkpoint(last)
        self.record.add_checkpoint(head, branch)

    def _catch_up(self) -> None:
        pending = "pending AND ended IS NULL AND kind = 'file'"
        budget = Budget(copies=300, copied_bytes=8 << 20)
        versions = self.record.versions(f"{pending} ORDER BY id LIMIT ?", budget.copies)
        if len(versions) == budget.copies:
            unreached = f"{pending} AND problem != '' AND id > ? LIMIT ?"
            versions += self.record.versions(unreached, versions[-1].id, MOST_CAUGHT_UP)
        if versions:
            Keeper(self.project, budget).catch_up(versions)


def _version_for(name: str, stamp: Stamp, scanner: Scanner) -> Version:
    if name in scanner.generated:
        return Version(name, Kind.GENERATED, mode=stamp.mode)
    if not stat.S_ISDIR(stamp.mode):
        version = file_version(name, stamp)
        version.shared = name in scanner.shared
        return version
    if name in scanner.postponed:
        return Version(
            name, Kind.FOLDER, mode=stamp.mode, size=1, problem=NOT_REACHED, pending=True
        )
    if name in scanner.crowded or stamp.size:
        return Version(name, Kind.FOLDER, mode=stamp.mode, size=1, problem=CROWDED)
    return Version(name, Kind.FOLDER, mode=stamp.mode)


def _take_content(version: Version, source: Version) -> None:
    version.content, version.in_git, version.sample = source.content, source.in_git, source.sample
    version.pending, version.problem = source.pending, source.problem


def _set_committed(version: Version, is_committed: bool) -> None:
    """Git may one day drop a blob that HEAD no longer has, so such a file is queued for a copy."""
    version.committed = is_committed
    if version.in_git:
        version.pending = not is_committed
