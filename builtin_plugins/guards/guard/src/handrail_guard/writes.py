"""Judges overwrites, truncation and changes of permissions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Write
from handrail_guard import deletes, guarded, permissions
from handrail_guard.line import gives_git_copy
from handrail_guard.names import is_secret
from handrail_guard.places import under
from handrail_guard.scene import Scene
from handrail_guard.stops import Stop
from handrail_guard.work import has_content

_EMPTIERS = ("truncate", "shred", ":", "true")
_CONFIGURERS = ("git", "npm", "yarn", "pnpm")


def judge(scene: Scene, write: Write) -> Iterator[Stop]:
    path, run = write.path, write.origin
    program = run.program if run else ""
    if write.mode != "metadata" and guarded.DEVICE.match(str(path or write.spelled)):
        yield Stop("system.device", write, [str(path or write.spelled)])
    elif write.mode == "metadata":
        if run and program in permissions.PROGRAMS:
            yield from permissions.judge(scene, write, run)
    elif path is None or write.remote or (program in _CONFIGURERS and write.mode == "edit"):
        return
    elif rule := guarded.against_change(scene, path, write.spelled):
        yield Stop(rule, write, [scene.context.name(path)])
    elif _replaces(write, path) and os.path.isfile(path) and path not in scene.line.gone:
        yield from _judge_overwrite(scene, write, path)


def _replaces(write: Write, path: Path) -> bool:
    """An edit that leaves nothing of a secret file, as `sed -i d` does, counts too."""
    if write.edit and is_secret(path.name) and has_content(path):
        with suppress(OSError), open(path, errors="replace") as file:
            return write.edit(file.read(deletes.SMALL_BYTES)) == ""
    return write.mode == "replace"


def _judge_overwrite(scene: Scene, write: Write, path: Path) -> Iterator[Stop]:
    run = write.origin
    if under(path, "/proc"):
        return
    if gives_git_copy(run) or scene.line.copies_git_copy(run):
        yield from scene.unless_safe("git.discard", write, lambda: _edits_in(scene, path))
    emptied = write.text == "" or not run or run.program in _EMPTIERS
    searched = bool(run and {"find", "xargs"} & {*run.wrappers})
    bulk = emptied and (searched or "*" in write.spelled)
    yield from deletes.judge_loss(scene, write, path, bulk=bulk)


def _edits_in(scene: Scene, path: Path) -> list[str]:
    repo = scene.places.repository(path)
    if not repo or scene.places.is_disposable(path):
        return []
    entry = scene.work.entry(repo, path)
    if entry and entry.staged in "?!":
        return []
    scene.require_standard()
    removed_from_index = entry and entry.staged == "D"
    edited = entry and entry.staged != "U" and entry in scene.work.edits(repo)
    if edited or removed_from_index or path in scene.line.written:
        return [scene.context.name(path)]
    scene.line.require_settled()
    return []
