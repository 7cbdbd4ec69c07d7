"""Keeps a store within its age and its size, without crowding out a person's work."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress

from handrail_checkpoints import mirror, stores
from handrail_checkpoints.contents import SMALL_BYTES
from handrail_checkpoints.keeping import is_disposable
from handrail_checkpoints.model import Version, Weight
from handrail_checkpoints.project import Project
from handrail_checkpoints.settings import MIB
from handrail_kit import file_classes

HOUR, DAY = 3600, 86400
THINNED_TO = 0.8
"""Thinning reads every version, so it frees more than it must and runs seldom."""
THINNED = "it was an intermediate version, removed to save space"


def prune_if_due(project: Project) -> None:
    last_time, last_size = project.record.fact("pruned", (0, 0))
    room, size = project.settings.max_size_mb * MIB, project.contents.size
    is_late = time.time() - last_time > HOUR
    # When only protected versions are left, there is no point in trying again at every call.
    is_full = size > room and size > last_size + room * (1 - THINNED_TO) / 2
    if is_late or project.has_orphans:
        _thin_links(project)
    if not (is_late or is_full):
        return
    if is_late:
        _expire(project)
    _remove_unused_contents(project)
    if project.contents.size > room:
        _thin(project, int(room * THINNED_TO))
    project.record.execute("PRAGMA incremental_vacuum").fetchall()
    project.record.set_fact("pruned", (time.time(), project.contents.size))


def _expire(project: Project) -> None:
    """Remove the checkpoints that stopped being the present longer ago than `keep_days`."""
    record = project.record
    oldest = time.time() - project.settings.keep_days * DAY
    first_kept = record.value("SELECT max(number) FROM checkpoints WHERE created < ?", oldest) or 0
    record.execute("DELETE FROM checkpoints WHERE number < ?", first_kept)
    record.execute("DELETE FROM losses WHERE checkpoint < ?", first_kept)
    record.execute("DELETE FROM versions WHERE ended <= ?", first_kept)
    record.execute("DELETE FROM calls WHERE started < ? AND checkpoint < ?", oldest, first_kept)
    record.execute("DELETE FROM turns WHERE last_active < ?", oldest)
    record.execute("DELETE FROM own_commits WHERE call NOT IN (SELECT id FROM calls)")
    if record.fact("mirrors_pruned", 0) < time.time() - DAY:
        record.set_fact("mirrors_pruned", time.time())
        for folder, state in project.repositories.states.items():
            git_dir = project.root / state.common_dir
            mirror.remove_old_objects(git_dir, project.repositories.mirror_of(folder), oldest - DAY)
        _remove_strays(project)
    _remove_abandoned_stores(project, oldest)


def _remove_strays(project: Project) -> None:
    """Remove the files that a killed process left in the store before it could record them."""
    with suppress(FileNotFoundError):
        names = set(os.listdir(project.contents.folder))
        known = {key for (key,) in project.record.execute("SELECT key FROM contents")}
        project.unused_files += [project.contents.folder / name for name in names - known]


def _remove_abandoned_stores(project: Project, oldest: float) -> None:
    """A project in which no call is made any more never prunes itself."""
    for folder in stores.all_stores_folder().glob("*/"):
        with suppress(OSError, ValueError):
            last_write = max(path.stat().st_mtime for path in folder.iterdir())
            if last_write < oldest and folder != project.store:
                stores.remove(folder)


def _remove_unused_contents(project: Project) -> None:
    users = "SELECT 1 FROM versions WHERE content = key AND problem != ?"
    unused = f"SELECT key FROM contents WHERE NOT EXISTS ({users})"
    for (key,) in project.record.execute(unused, THINNED).fetchall():
        project.unused_files.append(project.contents.remove(key))


def _thin(project: Project, target: int) -> None:
    for version in _expendable(project, "contents.size > 0"):
        if project.contents.size <= target:
            return
        _remove(project, version)


def _thin_links(project: Project) -> None:
    """Links keep deleted files on the disk. The agent's own may take a quarter of what is free."""
    project.has_orphans = False
    is_deleted = "NOT EXISTS (SELECT 1 FROM versions v WHERE v.content = key AND v.ended IS NULL)"
    versions = _expendable(project, f"contents.size = 0 AND {is_deleted}")
    excess = sum(version.size for version in versions) - shutil.disk_usage(project.store).free // 4
    for version in versions:
        if excess <= 0:
            return
        excess -= version.size
        _remove(project, version)


def _expendable(project: Project, condition: str) -> list[Version]:
    """The old versions that may be removed early, in that order, among those with such contents."""
    stored = f"EXISTS (SELECT 1 FROM contents WHERE key = content AND {condition})"
    ended = project.record.versions(f"ended IS NOT NULL AND problem != ? AND {stored}", THINNED)
    ranked = [(rank, v) for v in ended if (rank := _rank(project, v)) is not None]
    return [version for _, version in sorted(ranked, key=lambda pair: (pair[0], pair[1].ended))]


def _remove(project: Project, version: Version) -> None:
    version.problem = THINNED
    project.record.save(version)
    users = "SELECT 1 FROM versions WHERE content = ? AND problem != ? LIMIT 1"
    if not project.record.value(users, version.content, THINNED):
        project.unused_files.append(project.contents.remove(version.content))


def _rank(project: Project, version: Version) -> int | None:
    """Versions with a lower rank are removed first. None keeps one for the full retention time."""
    record = project.record
    if is_disposable(version.name):
        return 0
    if record.value("SELECT weight FROM losses WHERE version = ?", version.id) == Weight.REPORTED:
        return None
    starts_turn = "SELECT 1 FROM turns WHERE checkpoint >= ? AND checkpoint < ? LIMIT 1"
    if record.value(starts_turn, version.born, version.ended):
        return None
    maker = record.call(version.made_by)
    if maker and not maker.is_undo:
        return 1
    # A database that a server writes between calls has a new version at every look.
    is_live_data = version.size > SMALL_BYTES and file_classes.DATABASES.matches(version.name)
    return 2 if is_live_data else None
