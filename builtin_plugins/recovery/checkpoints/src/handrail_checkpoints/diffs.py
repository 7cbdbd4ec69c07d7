"""Shows how files changed, with secrets masked."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from handrail.git import GitError
from handrail_checkpoints.history import Difference
from handrail_checkpoints.model import Kind, Version, is_outside
from handrail_checkpoints.ownership import Authors
from handrail_checkpoints.project import Project
from handrail_kit.file_classes import may_be_secret_file
from handrail_kit.records.checkpoints import FileChange
from handrail_kit.redaction import reason_to_withhold

MOST_DIFFED = 200
LARGEST_DIFFED = 200_000
MAY_HOLD_SECRETS = "masked: it may hold secrets"


def file_changes(
    project: Project, differences: Iterable[Difference], *, with_diffs: bool
) -> list[FileChange]:
    files = [difference for difference in differences if difference.kind == Kind.FILE]
    authors = Authors(project.record)
    changes = []
    for each in files:
        call = authors.call(each.call)
        changes.append(FileChange(each.name, _word(each), session=call.session if call else ""))
    if not with_diffs:
        return changes
    shown = files[:MOST_DIFFED]
    project.prefetch(v for each in shown for v in _sides(each) if v.size <= LARGEST_DIFFED)
    ignored = _ignored(project, [each.name for each in shown])
    diffed = [
        _with_diff(project, change, each, is_ignored=each.name in ignored)
        for change, each in zip(changes, shown, strict=False)
    ]
    return diffed + [replace(c, withheld="too many files") for c in changes[MOST_DIFFED:]]


def _word(difference: Difference) -> str:
    if difference.old and difference.new:
        return "modified"
    return "deleted" if difference.old else "added"


def _sides(difference: Difference) -> list[Version]:
    return [version for version in (difference.old, difference.new) if version]


def _ignored(project: Project, names: list[str]) -> set[str]:
    """The files that are, or may be, kept out of git on purpose."""
    repositories = project.repositories
    unknown = {
        name
        for name in names
        if (folder := repositories.holder(name)) is not None and repositories.states[folder].error
    }
    try:
        return unknown | repositories.ignored(names)
    except GitError:
        return set(names)


def _with_diff(
    project: Project, change: FileChange, difference: Difference, *, is_ignored: bool
) -> FileChange:
    context, name = project.context, change.path
    # A file that an agent may not read is not shown here either.
    is_private = is_ignored or is_outside(name) or may_be_secret_file(name)
    if is_private or reason_to_withhold(context, Path(project.path(name))):
        return replace(change, withheld=MAY_HOLD_SECRETS)
    if any(version.size > LARGEST_DIFFED for version in _sides(difference)):
        return replace(change, withheld="binary or large")
    old, new = (project.read(v) if v else b"" for v in (difference.old, difference.new))
    if old is None or new is None:
        return replace(change, withheld="not kept")
    if b"\0" in old + new or len(old + new) > 2 * LARGEST_DIFFED:
        return replace(change, withheld="binary or large")
    if old == new:
        return replace(change, withheld="same content")
    before, after = (
        context.redact(side.decode(errors="replace")).splitlines() for side in (old, new)
    )
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm="")
    return replace(change, diff="\n".join(lines))
