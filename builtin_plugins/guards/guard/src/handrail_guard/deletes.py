"""Judges deletes and moves."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from handrail import Delete, Effect, Run, Write
from handrail_guard import guarded, names, unseen
from handrail_guard.places import is_folder
from handrail_guard.scene import Scene
from handrail_guard.stops import Stop, Unproven
from handrail_guard.work import has_content

SMALL_BYTES = 1 << 20


def judge(scene: Scene, delete: Delete) -> Iterator[Stop]:
    path = delete.path
    if rule := guarded.against_sweep(scene, delete):
        yield Stop(rule, delete, [delete.spelled])
        return
    if path is None or delete.remote:
        yield from unseen.judge(scene, delete)
        return
    if delete.moved_to == Path(os.devnull):
        delete = replace(delete, moved_to=None)
    if is_folder(path) and not (delete.recursive or delete.moved_to):
        return
    if rule := guarded.against_removal(scene, path, delete.moved_to):
        yield Stop(rule, delete, [scene.context.name(path)])
    elif delete.moved_to:
        # Content survives a move, but not for long in a temp folder.
        if scene.places.is_disposable(delete.moved_to) and not scene.places.project_of(path):
            yield from judge_loss(scene, delete, path, bulk=delete.bulk)
    else:
        for source in scene.line.moved.get(path, ()):
            yield from judge_loss(scene, delete, source, bulk=delete.bulk or delete.recursive)
        if path not in scene.line.moved and (source := scene.line.before_moves(path)) != path:
            yield from judge_loss(scene, delete, source, bulk=delete.bulk)
        if not scene.line.has_left(path, path.parent):
            yield from judge_loss(scene, delete, path, bulk=delete.bulk)


def judge_unseen_search(scene: Scene, find: Run) -> Iterator[Stop]:
    """A search of a folder that Handrail cannot see yields no deletes, but may make many."""
    words = {word for run in scene.context.effects_of(Run) for word in (run.program, *run.args)}
    if find.cwd and not find.remote and not words.isdisjoint(("-delete", "rm")):
        yield from _unless_visible(scene, find, find.cwd)


def _unless_visible(scene: Scene, effect: Effect, path: Path) -> list[Stop]:
    try:
        scene.places.require_visible(path)
    except Unproven as doubt:
        return [Stop("files.delete-work", effect, doubt=str(doubt))]
    return []


def judge_loss(scene: Scene, effect: Delete | Write, path: Path, *, bulk: bool) -> Iterator[Stop]:
    """Judge the end of what `path` holds now."""
    places = scene.places
    if places.is_disposable(path):
        return
    may_be_work = isinstance(effect, Delete) and not names.is_output(path.parts[-1:])
    if may_be_work and (stops := _unless_visible(scene, effect, path)):
        yield from stops
        return
    if not places.project_of(path):
        if effect.recursive and (
            (scene.strict and not names.is_cache(path.parts))
            or (not os.access(path, os.R_OK) and places.is_data_store(path))
        ):
            yield Stop("files.outside", effect, [scene.context.name(path)])
        elif not scene.scratch.holds(path):
            yield from scene.unless_kept("files.outside", effect, path)
    elif scene.paranoid and effect.recursive:
        yield Stop("files.recursive", effect, [scene.context.name(path)])
    elif bulk or is_folder(path) or (effect.recursive and not os.path.lexists(path)):
        yield from scene.unless_safe(
            "files.delete-work", effect, lambda: _lost_in_bulk(scene, path)
        )
    elif has_content(path):
        yield from _judge_named_file(scene, effect, path)


def _lost_in_bulk(scene: Scene, path: Path) -> list[str]:
    if scene.scratch.holds(path) or path.name in names.NEVER_WORK:
        return []
    work, line = scene.work, scene.line
    lost = work.lost_with(path)
    repo = scene.places.repository(path)
    is_unsettled = line.unseen or line.brought_work or path in line.written
    if lost or not repo or not (scene.strict or is_unsettled) or work.entry(repo, path):
        return lost
    if work.tracks(repo, path):
        scene.require_standard()
        line.require_settled()
        return line.written_in(path)
    if path.name not in names.OUTPUT_FOLDERS | names.CACHE_FOLDERS:
        line.require_settled(programs=False)
    return []


def _judge_named_file(scene: Scene, effect: Delete | Write, path: Path) -> Iterator[Stop]:
    """One named file is ordinary work, behind a checkpoint."""
    is_database = names.is_database(path.name) and os.path.getsize(path) > SMALL_BYTES
    is_unkept = isinstance(effect, Delete) and "checkpoints" not in scene.context.plugins.found
    if names.is_secret(path.name) or is_database:
        if not (scene.scratch.holds(path) or scene.work.is_copy(path)):
            yield from scene.unless_kept("files.irreplaceable", effect, path)
    elif is_unkept and not scene.scratch.holds(path):
        yield from scene.unless_kept("files.no-checkpoint", effect, path)
