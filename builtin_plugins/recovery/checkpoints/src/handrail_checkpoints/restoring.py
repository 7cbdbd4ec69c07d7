"""Carries out an undo. The present is kept first, so that the undo can be taken back."""

from __future__ import annotations

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from handrail import HandrailError
from handrail.git import GitError
from handrail_checkpoints import filesystem, mirror
from handrail_checkpoints.contents import SMALL_BYTES, is_link_key
from handrail_checkpoints.model import Call, CallState, Kind, Touch, Version
from handrail_checkpoints.observing import UNKNOWN_SIZE, Depth, Observation, observed
from handrail_checkpoints.planning import Plan, Step
from handrail_checkpoints.project import Project
from handrail_checkpoints.ref_names import split_ref_name
from handrail_checkpoints.repositories import STASH
from handrail_checkpoints.scanning import stamp_of

PREFETCHED_BYTES = 32 << 20
BUSY_SECONDS = 3
_REFLOG_MESSAGE = "handrail undo"


def carry_out(project: Project, plan: Plan) -> str:
    """Returns the id of the checkpoint from before the undo. Steps that fail move to `skipped`."""
    names = [step.version.name for step in (*plan.steps, *plan.folders)]
    files = [step.path for step in plan.steps if step.version.kind == Kind.FILE]
    call = Call("handrail undo", named=dict.fromkeys(names, Touch.REPLACE), is_precise=True)
    call.is_undo = True
    try:
        with observed(project, Depth.EVENTS, files) as observation:
            _keep_present(observation, plan)
            call.checkpoint = project.record.last_number()
            project.record.save_call(call)
    except (OSError, sqlite3.OperationalError) as error:
        raise HandrailError(
            "checkpoint_failed",
            f"Nothing was restored, since the present state could not be kept first: {error}.",
            "Free some space, or make Handrail's state folder writable.",
        ) from error
    _Writer(project, plan).run()
    with suppress(OSError, sqlite3.OperationalError), observed(project, Depth.EVENTS, files, call):
        call.state = CallState.FINISHED
        project.record.save_call(call)
        for step in plan.steps:
            if step.target:
                project.record.execute(
                    "UPDATE losses SET restored = 1 WHERE version = ?", step.target.id
                )
    saved = project.record.checkpoint(call.checkpoint)
    assert saved
    return saved.id


def _keep_present(observation: Observation, plan: Plan) -> None:
    """Leave alone any file that could not be brought back afterwards."""
    project = observation.project
    for step in plan.steps:
        path = project.path(step.path)
        if step.version.kind != Kind.FILE or not os.path.lexists(path) or _is_folder(path):
            continue
        present = project.record.current(step.path, Kind.FILE)
        in_place = present is not None and _is_open_database(path)
        if not present or observation.keeper.secure(present, in_place=in_place):
            plan.skipped[step.path] = (
                "the file that is there now could not be kept; move it away first"
            )
    plan.steps = [step for step in plan.steps if step.path not in plan.skipped]


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_open_database(path: str | Path) -> bool:
    has_journal = any(os.path.exists(f"{path}{suffix}") for suffix in filesystem.JOURNALS)
    return has_journal and os.path.isfile(path) and filesystem.is_sqlite(path)


class _Writer:
    """Each file is replaced whole or not at all, and one that fails does not hold up the rest."""

    def __init__(self, project: Project, plan: Plan) -> None:
        self.project, self.plan = project, plan

    def run(self) -> None:
        plan = self.plan
        by_kind = {kind: [s for s in plan.steps if s.version.kind == kind] for kind in Kind}
        for step in by_kind[Kind.FILE]:
            if not step.target:
                self._attempt(step)
        self._remove_folders()
        self._make_folders()
        for step in by_kind[Kind.REPOSITORY]:
            self._attempt(step)
        for batch in _batches([step for step in by_kind[Kind.FILE] if step.target]):
            self.project.prefetch(step.version for step in batch)
            for step in batch:
                self._attempt(step)
        for step in by_kind[Kind.REF]:
            self._attempt(step)
        self._set_folder_modes()
        plan.steps = [step for step in plan.steps if step.path not in plan.skipped]

    def _path(self, version: Version) -> Path:
        return Path(self.project.path(version.name))

    def _attempt(self, step: Step) -> None:
        try:
            if step.target is None:
                self._path(step.version).unlink(missing_ok=True)
            elif step.target.kind == Kind.REF:
                self._write_ref(step.target, step.present)
            elif step.target.kind == Kind.REPOSITORY:
                source = self.project.repositories.mirror_of(step.target.content)
                mirror.restore(source, self._path(step.target))
            else:
                self._write_file(step.target)
        except (OSError, sqlite3.Error, GitError) as error:
            self.plan.skipped[step.path] = getattr(error, "strerror", None) or str(error)

    def _remove_folders(self) -> None:
        """A folder in which anything is left stays."""
        for step in reversed(self.plan.folders):
            if not step.target:
                with suppress(OSError):
                    self._path(step.version).rmdir()

    def _make_folders(self) -> None:
        for step in self.plan.folders:
            if step.target:
                with suppress(OSError):  # The files inside report the reason.
                    self._path(step.target).parent.mkdir(parents=True, exist_ok=True)
                    self._path(step.target).mkdir(0o700, exist_ok=True)

    def _set_folder_modes(self) -> None:
        """This comes last, since a folder may have been read-only."""
        for step in reversed(self.plan.folders):
            if step.target and _is_folder(str(self._path(step.target))):
                with suppress(OSError):
                    self._path(step.target).chmod(stat.S_IMODE(step.target.mode))

    def _write_file(self, version: Version) -> None:
        path = self._path(version)
        path.parent.mkdir(parents=True, exist_ok=True)
        with filesystem.draft_in(path.parent) as draft:
            self._write_draft(version, draft)
            is_database = not version.is_link and filesystem.is_sqlite(draft)
            if is_database and _is_open_database(path):
                _write_into_database(draft, path)
                return
            if is_database:
                _set_aside_journals(path)
            draft.replace(path)

    def _write_draft(self, version: Version, draft: Path) -> None:
        stored = self.project.contents.file(version.content)
        if version.is_link:
            draft.symlink_to(os.fsdecode(self._bytes(version)))
            return
        if stored is None:
            data = self._bytes(version)
            draft.touch(0o600)
            draft.write_bytes(data)
        elif not (is_link_key(version.content) and _link_back(stored, draft)):
            filesystem.copy_file(stored, draft)
        draft.chmod(stat.S_IMODE(version.mode))
        is_missing = stamp_of(self.project.path(version.name)) is None
        if version.mtime and (is_missing or is_link_key(version.content)):
            # An overwritten file gets the present time instead, so that a build sees the change.
            os.utime(draft, ns=(version.mtime, version.mtime))

    def _bytes(self, version: Version) -> bytes:
        if version.size == UNKNOWN_SIZE:
            from handrail_checkpoints.migration import checked_out_bytes

            return checked_out_bytes(self.project, version)
        data = self.project.read(version)
        if data is None:
            raise OSError(0, "its copy is gone")
        return data

    def _write_ref(self, target: Version, present: Version | None) -> None:
        folder, ref = split_ref_name(target.name)
        repositories = self.project.repositories
        repo = repositories.open(folder)
        try:
            repo.run(
                "rev-list", "--quiet", "--objects", target.content, "--not", "--all", timeout=None
            )
        except GitError:  # Git has already removed some of the commits.
            mirror.restore(repositories.mirror_of(folder), repo.common_dir, only_objects=True)
        if ref.startswith(STASH):
            subject = repo.text("log", "-1", "--format=%s", target.content)
            repo.run("update-ref", "--create-reflog", "-m", subject, "refs/stash", target.content)
            return
        if present and ref == f"refs/heads/{repositories.states[folder].branch}":
            # The index follows the branch. Changes that are staged in other files stay staged.
            repo.run("read-tree", "-m", "-i", present.content, target.content, timeout=None)
        expected = present.content if present else ""
        repo.run("update-ref", "-m", _REFLOG_MESSAGE, ref, target.content, expected)


def _batches(steps: list[Step]) -> Iterator[list[Step]]:
    batch: list[Step] = []
    size = 0
    for step in steps:
        batch.append(step)
        size += step.version.size
        if size > PREFETCHED_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _link_back(stored: Path, draft: Path) -> bool:
    """Give a deleted file its name back, which takes no time and no space however large it is."""
    with suppress(OSError):
        if stored.stat().st_nlink == 1 and stored.stat().st_size > SMALL_BYTES:
            os.link(stored, draft)
            return True
    return False


def _write_into_database(source: Path, path: Path) -> None:
    """Replacing an open database would corrupt it, so SQLite writes it under its own locks."""

    def give_up_if_locked(status: int, _remaining: int, _total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise OSError(0, "the database is locked; stop the program that is writing to it")

    with (
        closing(sqlite3.connect(f"{source.as_uri()}?immutable=1", uri=True)) as kept,
        closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as database,
    ):
        kept.backup(database, progress=give_up_if_locked)


def _set_aside_journals(path: Path) -> None:
    """SQLite would replay the journal of a deleted database over the restored one."""
    for suffix in filesystem.JOURNALS:
        journal = Path(f"{path}{suffix}")
        if journal.exists():
            journal.rename(f"{journal}.before-undo-{os.urandom(3).hex()}")
    Path(f"{path}-shm").unlink(missing_ok=True)
