"""Judges deletes and moves."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from handrail import Delete, Effect, Run, Write
from handrail_guard import names, protected_paths, unknown_paths
from handrail_guard.analysis import Analysis
from handrail_guard.places import has_content, is_folder, is_missing
from handrail_guard.protected_paths import GLOBS_FOR_EVERYTHING
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_kit.file_classes import INSTALLED, is_secret_file

LARGE_DATABASE_BYTES = 1 << 20
_NOWHERE = Path("/dev/null")
_PROGRAMS_THAT_EMPTY = ("truncate", "shred", ":", "true")


def judge(analysis: Analysis, delete: Delete) -> Iterator[Stop]:
    path, places = delete.path, analysis.places
    if rule := protected_paths.rule_against_emptying(analysis, delete):
        yield Stop(rule, delete, [delete.spelled])
        return
    if path is None or delete.remote:
        yield from unknown_paths.judge(analysis, delete)
        return
    if delete.moved_to == _NOWHERE:
        delete = replace(delete, moved_to=None)
    if is_folder(path) and not (delete.recursive or delete.moved_to):
        return  # A plain `rm` refuses a folder, and `rmdir` refuses one that is not empty.
    if rule := protected_paths.rule_against_removal(analysis, path, delete.moved_to):
        yield Stop(rule, delete, [analysis.context.name(path)])
    elif not delete.moved_to:
        yield from _judge_removal(analysis, delete, path)
    elif displaced := analysis.earlier.displaced_by(delete):
        yield from _judge_collision(analysis, delete, displaced)
    elif places.is_disposable(delete.moved_to) and not places.project_of(path):
        # Content survives a move, but not for long in a temp folder.
        yield from judge_loss(analysis, delete, path, bulk=delete.bulk)


def _judge_removal(analysis: Analysis, delete: Delete, path: Path) -> Iterator[Stop]:
    """Judges what is at `path` now, and what earlier commands of the call move there."""
    earlier = analysis.earlier
    if path in earlier.moved:
        for source in earlier.moved[path]:
            yield from judge_loss(analysis, delete, source, bulk=delete.bulk or delete.recursive)
    elif (source := earlier.before_moves(path)) != path:
        yield from judge_loss(analysis, delete, source, bulk=delete.bulk)
    if not earlier.has_left(path, path.parent):
        yield from judge_loss(analysis, delete, path, bulk=delete.bulk)


def _judge_collision(analysis: Analysis, move: Delete, displaced: Delete) -> Iterator[Stop]:
    """Two moves to the same name destroy the first file."""
    assert displaced.path
    run, earlier_run = move.origin, displaced.origin
    if run and run.has("-b", "--backup", "-n", "--no-clobber", "-i", "--interactive"):
        return
    if not (run and earlier_run and (run.text == earlier_run.text or move.bulk)):
        yield from judge_loss(analysis, move, displaced.path, bulk=False)
    elif has_content(displaced.path) and not analysis.places.is_disposable(displaced.path):
        # A loop that does this is a mistake, even where git could restore the files.
        yield Stop("files.name-collision", move, [analysis.context.name(displaced.path)])


def judge_search(analysis: Analysis, find: Run) -> Iterator[Stop]:
    """A `find` in a folder that Handrail cannot see has no known deletes, but may make many."""
    words = {word for run in analysis.context.effects_of(Run) for word in (run.program, *run.args)}
    if find.cwd and not find.remote and not words.isdisjoint(("-delete", "rm")):
        yield from _stop_unless_visible(analysis, find, find.cwd)


def _stop_unless_visible(analysis: Analysis, effect: Effect, path: Path) -> list[Stop]:
    try:
        analysis.places.require_visible(path)
    except Unproven as doubt:
        return [Stop("files.delete-work", effect, doubt=str(doubt))]
    return []


def judge_loss(
    analysis: Analysis, effect: Delete | Write, path: Path, *, bulk: bool
) -> Iterator[Stop]:
    """Judges the loss of what `path` holds now. `bulk` means that a glob or a search chose it."""
    if analysis.places.is_disposable(path):
        return
    stops = _stop_unless_visible(analysis, effect, path) if isinstance(effect, Delete) else []
    if stops and not names.is_output([path.name]):
        yield from stops
    elif not analysis.places.project_of(path):
        yield from _judge_outside(analysis, effect, path, bulk=bulk)
    elif analysis.paranoid and effect.recursive:
        yield Stop("files.recursive", effect, [analysis.context.name(path)])
    elif effect.location and _holds_only_output_to_come(analysis, path):
        return
    elif bulk or is_folder(path) or (effect.recursive and not os.path.lexists(path)):
        find, sweeping = (
            partial(_lost_in_bulk, analysis, path),
            _is_sweeping(analysis, effect, path),
        )
        yield from analysis.stop_unless_safe("files.delete-work", effect, find, sweeping=sweeping)
    elif has_content(path):
        yield from _judge_named_file(analysis, effect, path)


def _holds_only_output_to_come(analysis: Analysis, path: Path) -> bool:
    """Whether the path is missing, and no earlier command of the call puts anyone's work there.

    A project's script may clear away what it generates, so git need not be asked about such a path.
    """
    earlier = analysis.earlier
    may_get_work = earlier.brought_edits or path in earlier.moved
    return not (analysis.strict or may_get_work) and is_missing(path)


def _is_sweeping(analysis: Analysis, effect: Delete | Write, path: Path) -> bool:
    """Whether the effect is part of deleting everything in the project, as `rm -rf *` is."""
    root = analysis.places.project_of(path)
    is_any_name = os.path.basename(effect.spelled.rstrip("/")) in GLOBS_FOR_EVERYTHING
    return path == root or (is_any_name and path.parent == root)


def _judge_outside(
    analysis: Analysis, effect: Delete | Write, path: Path, *, bulk: bool
) -> Iterator[Stop]:
    stops_by_level = analysis.strict and not names.is_cache(path.parts)
    is_unreadable_store = not os.access(path, os.R_OK) and analysis.places.is_data_store(path)
    if effect.recursive and (stops_by_level or is_unreadable_store):
        yield Stop("files.outside", effect, [analysis.context.name(path)])
    elif bulk or not _is_kept_overwrite(analysis, effect, path):
        yield from analysis.stop_if_work_at("files.outside", effect, path)


def _is_kept_overwrite(analysis: Analysis, effect: Delete | Write, path: Path) -> bool:
    """Whether an ordinary file outside the project gets new content, and undo could restore it."""
    if not isinstance(effect, Write) or empties_file(effect) or analysis.strict:
        return False
    if names.is_precious(path) or analysis.places.is_personal_document(path):
        return False
    # The machine's own files take effect at once, and undo may lack the right to restore them.
    if analysis.places.is_system_file(path) or not os.access(path, os.W_OK):
        return False
    return not analysis.ownership.not_kept([path], in_place=True)


def empties_file(write: Write) -> bool:
    run = write.origin
    if run is None:
        return not write.text
    return write.text == "" or run.program in _PROGRAMS_THAT_EMPTY


def _lost_in_bulk(analysis: Analysis, path: Path) -> Iterator[Loss]:
    if path.name in INSTALLED.folders:
        return
    yield from analysis.work.lost_with(path)
    earlier, repo = analysis.earlier, analysis.places.repository(path)
    changer = earlier.unknown_program or earlier.brought_edits or earlier.applied_patch
    may_change = changer or path in earlier.written
    if not repo or not (analysis.strict or may_change) or analysis.worktrees.entry(repo, path):
        return
    if analysis.worktrees.tracks(repo, path):
        yield from earlier.written_in(path)
        analysis.require_standard_level()
        earlier.require_unchanged_tree()
    elif not (names.is_output([path.name]) or analysis.ownership.is_new(path)):
        earlier.require_no_new_edits()


def _judge_named_file(analysis: Analysis, effect: Delete | Write, path: Path) -> Iterator[Stop]:
    """Deleting or replacing one named file is ordinary work, because a checkpoint keeps it.

    The checkpoints plugin itself stops the call if it cannot keep the file.
    """
    if _is_irreplaceable(analysis, path):
        if not analysis.work.is_copy(path):
            yield from analysis.stop_if_work_at("files.irreplaceable", effect, path)
    elif isinstance(effect, Delete) and analysis.ownership.checkpoints is None:
        yield from analysis.stop_if_work_at("files.no-checkpoint", effect, path)


def _is_irreplaceable(analysis: Analysis, path: Path) -> bool:
    if not names.may_be_secret(path):
        return names.is_database(path) and os.path.getsize(path) > LARGE_DATABASE_BYTES
    # A settings file such as `.npmrc` holds no secret if the project commits it.
    repo = analysis.places.repository(path)
    return is_secret_file(path.as_posix()) or not (repo and analysis.worktrees.tracks(repo, path))
