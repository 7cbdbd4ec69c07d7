"""The `Checkpoints` service, through which other plugins use the record."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from handrail import Context, EventKind, HandrailError
from handrail.git import Repository
from handrail_checkpoints import calls, handover, history, reports, sessions, stores
from handrail_checkpoints.diffs import file_changes
from handrail_checkpoints.keeping import foreseen_problem
from handrail_checkpoints.model import Kind, Weight
from handrail_checkpoints.observing import Depth, look, observed
from handrail_checkpoints.ownership import Authors, is_own_path, was_created_in
from handrail_checkpoints.project import Project, opened
from handrail_checkpoints.record import storable
from handrail_checkpoints.scanning import Scanner
from handrail_checkpoints.settings import CheckpointSettings
from handrail_kit import file_classes
from handrail_kit.records.checkpoints import Checkpoint, FileChange, Loss, Session
from handrail_kit.tool_calls import is_read_only

T = TypeVar("T")
NOT_FOLLOWED = "it lies outside the project, where only named files are kept"


class ProjectCheckpoints:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._labels: dict[str, str] = {}

    @property
    def store_folder(self) -> Path:
        return stores.all_stores_folder()

    @property
    def enabled(self) -> bool:
        return self.context.settings(CheckpointSettings).enabled

    def _root_for(self, path: Path) -> Path:
        return calls.root_for(self.context, self.context.once(sessions.main_root), path)

    def _take_checkpoint(self) -> None:
        context = self.context
        is_real_call = context.event.kind is EventKind.BEFORE_TOOL and not context.dry_run
        if is_real_call and not is_read_only(context):
            context.once(sessions.start_call)

    def _about_turn(self, path: Path, question: Callable[[Project, int], T]) -> T | None:
        """Ask about the session's open turn in the project that records `path`."""
        self._take_checkpoint()
        root = self._root_for(path)
        if not (self.enabled and stores.has_store(root)):
            return None
        with suppress(HandrailError), opened(self.context, root) as project:
            turn = sessions.open_turn(project.record, self.context.event.session_id)
            return question(project, turn.id) if turn and turn.id else None
        return None

    # For gates

    @property
    def turn(self) -> str:
        return self._about_turn(self.context.cwd, lambda p, turn: f"{p.store.name}-{turn}") or ""

    def is_own(self, path: Path) -> bool:
        def question(project: Project, turn: int) -> bool:
            name = project.name(path)
            return is_own_path(project, name, turn) and _is_as_recorded(project, name)

        return bool(self._about_turn(path, question))

    def is_new(self, path: Path) -> bool:
        def question(project: Project, turn: int) -> bool:
            return was_created_in(project, project.name(path), turn)

        is_in_git = ".git" in path.parts
        return bool(self._about_turn(path, question)) and (is_in_git or self.is_own(path))

    def is_own_commit(self, repo: Repository, commit: str) -> bool:
        def question(project: Project, turn: int) -> bool:
            return Authors(project.record).is_own_commit(commit, turn)

        # All worktrees share their commits, and the session may have committed in any of them.
        return any(self._about_turn(root, question) for root in (self.context.cwd, *repo.worktrees))

    def not_kept(self, paths: Iterable[Path], *, in_place: bool = False) -> dict[Path, str]:
        self._take_checkpoint()
        by_root: dict[Path, list[Path]] = {}
        for path in paths:
            by_root.setdefault(self._root_for(path), []).append(path)
        problems: dict[Path, str] = {}
        for root, group in by_root.items():
            try:
                problems |= self._not_kept_in(root, group, in_place=in_place)
            except HandrailError as error:
                problems |= dict.fromkeys(filter(os.path.exists, group), error.message.rstrip("."))
        return problems

    def _not_kept_in(self, root: Path, paths: list[Path], *, in_place: bool) -> dict[Path, str]:
        context = self.context
        paths = [path for path in paths if os.path.exists(path) and not _is_generated(root, path)]
        if not self.enabled:
            return dict.fromkeys(paths, sessions.TURNED_OFF)
        is_scanned = stores.is_project(context, root)
        outside = (path for path in paths if not (is_scanned and path.is_relative_to(root)))
        problems = {p: NOT_FOLLOWED for p in outside if not calls.is_kept_outside(context, root, p)}
        paths = [path for path in paths if path not in problems]
        if context.dry_run or not paths:
            return problems | _foreseen(context, paths, in_place=in_place)
        with opened(context, root) as project:
            names = [project.name(path) for path in paths]
            with observed(project, Depth.NAMED, names) as observation:
                for name in names:
                    problems |= sessions.secure(observation, name, in_place=in_place)
        return problems

    # For programs that supervise others

    def keep(self, path: Path, *, command: str, in_place: bool) -> None:
        if not self.enabled:
            hint = "Set `enabled = true` under [checkpoints]."
            raise HandrailError("not_kept", f"Nothing can be kept: {sessions.TURNED_OFF}.", hint)
        if command not in self._labels:
            self._labels[command] = storable(calls.masked_label(self.context, command))
        with opened(self.context, self.context.root, reuse=True) as project:
            handover.keep(project, path, self._labels[command], in_place=in_place)

    def settle(self) -> list[Loss]:
        if not stores.has_store(self.context.root):
            return []
        with opened(self.context, self.context.root) as project:
            if project.record.value("SELECT 1 FROM handed_over LIMIT 1"):
                with observed(project, Depth.EVENTS):
                    pass
            return reports.take_untold(project, None)

    # For reports

    def _read(self, query: Callable[[Project], T], otherwise: T) -> T:
        root = history.root_with_store(self.context)
        if root is None:
            return otherwise
        with opened(self.context, root) as project:
            if project.record.calls("state != 'finished' AND state = 'running' LIMIT 1"):
                look(project, Depth.EVENTS)
            return query(project)

    def checkpoints(self, *, limit: int | None = None, offset: int = 0) -> list[Checkpoint]:
        def query(project: Project) -> list[Checkpoint]:
            record, found = project.record, []
            for row in history.listed(record, limit, offset):
                call = history.call_after(record, row)
                command, lost = self.context.redact(call.command), history.still_lost(record, row)
                time = reports.moment(call.started)
                found.append(Checkpoint(row.id, time, command, call.session, call.host, lost))
            return found

        return self._read(query, [])

    def count(self) -> int:
        return self._read(lambda project: history.count(project.record), 0)

    def _changes_after(self, checkpoint: str, path: str | None) -> list[FileChange]:
        def query(project: Project) -> list[FileChange] | None:
            differences = history.after_checkpoint(
                project.record, history.find(project, checkpoint)
            )
            chosen = [each for each in differences if path in (None, each.name)]
            return file_changes(project, chosen, with_diffs=path is not None)

        changes = self._read(query, None)
        if changes is None:
            raise history.unknown_checkpoint(checkpoint, self.context.root)
        return changes

    def changes_after(self, checkpoint: str) -> list[FileChange]:
        return self._changes_after(checkpoint, None)

    def diff(self, checkpoint: str, path: str) -> FileChange | None:
        return next(iter(self._changes_after(checkpoint, path)), None)

    def changed_files(
        self, *, session: str | None = None, since: datetime | None = None
    ) -> list[FileChange]:
        def query(project: Project) -> list[FileChange]:
            differences = history.Selection(project.record, session, since).changes()
            return file_changes(project, differences, with_diffs=False)

        return self._read(query, [])

    def losses(self, *, session: str | None = None, since: datetime | None = None) -> list[Loss]:
        def query(project: Project) -> list[Loss]:
            chosen = "SELECT id FROM calls WHERE started >= ?1 AND (?2 IS NULL OR session = ?2)"
            values = since.timestamp() if since else 0, session and storable(session)
            rows = project.record.losses(
                f"weight = {Weight.REPORTED} AND call IN ({chosen})", *values
            )
            return reports.as_losses(project, rows)

        return self._read(query, [])

    def sessions(self) -> list[Session]:
        def query(project: Project) -> list[Session]:
            columns = "session, host, min(started), max(last_active) AS active"
            rows = project.record.execute(
                f"SELECT {columns} FROM turns GROUP BY session ORDER BY active DESC"
            )
            return [Session(name, host, *map(reports.moment, times)) for name, host, *times in rows]

        return self._read(query, [])


def _is_as_recorded(project: Project, name: str) -> bool:
    """Whether nothing at `name` has changed since the last look, which a dry run does not take."""
    scanner = Scanner(project)
    scanner.finds_repositories = False
    scanner.scan([name])
    for changed, stamp in scanner.changed.items():
        recorded = project.record.current(changed, Kind.FILE)
        is_same = recorded and stamp and recorded.stamp.identity == stamp.identity
        if not is_same and changed not in scanner.generated:
            return False
    return True


def _is_generated(root: Path, path: Path) -> bool:
    return root in path.parents and file_classes.CACHES.matches(path.relative_to(root).as_posix())


def _foreseen(context: Context, paths: list[Path], *, in_place: bool) -> dict[Path, str]:
    settings = context.settings(CheckpointSettings)
    files = (
        file for path in paths for file in (path.rglob("*") if os.path.isdir(path) else [path])
    )
    return {f: why for f in files if (why := foreseen_problem(f, settings, in_place=in_place))}
