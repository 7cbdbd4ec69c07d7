"""The lines of `status` and `doctor`."""

from __future__ import annotations

import tempfile
from pathlib import Path

from handrail import Check, Context, HandrailError
from handrail_checkpoints import failures, history, stores
from handrail_checkpoints.project import Project, opened
from handrail_checkpoints.settings import CheckpointSettings

NAME = "checkpoints"


def checks(context: Context, *, probe: bool) -> list[Check]:
    if not context.settings(CheckpointSettings).enabled:
        return [Check(NAME, "warn", "Turned off.", "Set `enabled = true` under [checkpoints].")]
    root = history.root_with_store(context)
    if root is None and not stores.is_project(context, context.root):
        return [Check(NAME, "info", "This folder is not a project, so only named files are kept.")]
    if reason := _write_error(stores.folder_of(context.root)) or failures.last(
        root or context.root
    ):
        step = "Fix that. This line clears when the next checkpoint is taken."
        return [Check(NAME, "fail", f"None can be taken. {reason}.", step)]
    if root is None:
        return [_summary(0, 0)]
    try:
        with opened(context, root) as project:
            count, gaps = history.count(project.record), _gaps(project) if probe else []
    except HandrailError as error:
        return [Check(NAME, "fail", error.message, error.hint)]
    return [_summary(count, stores.disk_usage(stores.folder_of(root))), *gaps]


def _summary(count: int, size: int) -> Check:
    data = {"count": count, "bytes": size}
    return Check(NAME, "ok", f"{count} kept here, in {stores.size_text(size)}.", data=data)


def _write_error(folder: Path) -> str:
    """A full disk cannot even hold the note of a failure, so try a write."""
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(bytes(4096))
    except OSError as error:
        return f"{existing} cannot be written: {error.strerror}"
    return ""


def _gaps(project: Project) -> list[Check]:
    """What the last look at the project could not keep."""
    found = []
    unkept = project.record.versions("ended IS NULL AND problem != '' AND NOT committed LIMIT 100")
    if unkept:
        names = ", ".join(f"{version.name}: {version.problem}" for version in unkept[:3])
        data = {version.name: version.problem for version in unkept}
        found.append(Check(NAME, "info", f"Not kept: {names}.", data=data))
    for state in project.repositories.states.values():
        if state.error and not state.is_gone:
            message = f"Files are kept, but not the branches and stashes of {state.git_dir}."
            found.append(
                Check(NAME, "warn", f"{message} {state.error}", "Check that git works there.")
            )
    return found
