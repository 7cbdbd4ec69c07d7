"""Judges overwrites, truncation and changes of permissions."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Write
from handrail_guard import deletes, names, permissions, protected_paths, unknown_paths
from handrail_guard.analysis import Analysis
from handrail_guard.places import has_content
from handrail_guard.stops import Loss, Stop
from handrail_kit.file_classes import is_secret_file
from handrail_kit.paths import is_under, portable

_PROGRAMS_WITH_SETTINGS = ("git", "npm", "yarn", "pnpm")
"""These may edit their own settings files, as `git config --global` does."""
_BACKUP = r"(?i)backup|archive|snapshot|\bbak\b|\$|\d{4}-?\d\d-?\d\d"
"""An upload to such a place, or under a dated or computed name, adds a copy."""
_MOST_CHARACTERS_READ = 1 << 20


def judge(analysis: Analysis, write: Write) -> Iterator[Stop]:
    path, run = write.path, write.origin
    program = run.program if run else ""
    if write.mode == "metadata":
        if run and program in permissions.PROGRAMS:
            yield from permissions.judge(analysis, write, run)
    elif protected_paths.DEVICE.match(portable(path or write.spelled)):
        yield Stop("system.device", write, [portable(path or write.spelled)])
    elif write.remote:
        yield from _judge_remote_write(write)
    elif path:
        edits_own_settings = program in _PROGRAMS_WITH_SETTINGS and write.mode == "edit"
        if not edits_own_settings:
            yield from _judge_local_write(analysis, write, path)


def _judge_remote_write(write: Write) -> Iterator[Stop]:
    """A server's secret file is usually the only copy. A container's is made again with it."""
    run, name = write.origin, portable(write.path or write.spelled)
    if not run or write.mode != "replace":
        return
    is_upload = run.program in ("scp", "rsync") and not run.remote
    if not (is_upload or "ssh" in run.wrappers):
        return
    if is_upload and re.search(_BACKUP, f"{write.remote}:{name}"):
        return
    is_irreplaceable = is_secret_file(name) or names.is_database(Path(name))
    if is_irreplaceable and not unknown_paths.is_disposable(name):
        doubt = f"it replaces {name} on {write.remote}, where Handrail cannot look"
        yield Stop("files.irreplaceable", write, doubt=doubt)


def _judge_local_write(analysis: Analysis, write: Write, path: Path) -> Iterator[Stop]:
    holds_nothing = path in analysis.earlier.moved_away or is_under(path, "/proc")
    if rule := protected_paths.rule_against_change(analysis, path, write.spelled):
        if not (rule == "git.hooks" and _installs_projects_hook(analysis, write, path)):
            yield Stop(rule, write, [analysis.context.name(path)])
    elif _replaces(write, path) and os.path.isfile(path) and not holds_nothing:
        yield from _judge_overwrite(analysis, write, path)


def _installs_projects_hook(analysis: Analysis, write: Write, hook: Path) -> bool:
    """Whether one of the project's scripts installs a committed file, and displaces no other hook.

    Some Makefiles do this whatever the target is.
    """
    source, repo = write.source, analysis.context.repo
    if not (write.location and source and repo and is_under(source, repo.root)):
        return False
    if analysis.worktrees.entry(repo, source) or not analysis.worktrees.tracks(repo, source):
        return False
    if source in analysis.earlier.written:
        return False
    with suppress(OSError):
        return not os.path.lexists(hook) or filecmp.cmp(source, hook, shallow=False)
    return False


def _replaces(write: Write, path: Path) -> bool:
    """An edit that leaves nothing of a secret file, as `sed -i d` does, counts as replacing it."""
    if write.edit and names.may_be_secret(path) and has_content(path):
        with suppress(OSError), open(path, errors="replace") as file:
            return write.edit(file.read(_MOST_CHARACTERS_READ)) == ""
    return write.mode == "replace"


def _judge_overwrite(analysis: Analysis, write: Write, path: Path) -> Iterator[Stop]:
    run = write.origin
    if analysis.earlier.writes_committed_version(run):
        yield from analysis.stop_unless_safe("git.discard", write, lambda: _edits(analysis, path))
    is_searched = bool(run and {"find", "xargs"} & {*run.wrappers})
    bulk = deletes.empties_file(write) and (is_searched or "*" in write.spelled)
    yield from deletes.judge_loss(analysis, write, path, bulk=bulk)


def _edits(analysis: Analysis, path: Path) -> Iterator[Loss]:
    """The loss of a tracked file's edits, when a committed version is written over it."""
    repo = analysis.places.repository(path)
    if not repo or analysis.places.is_disposable(path):
        return
    entry = analysis.worktrees.entry(repo, path)
    if entry and entry.staged in "?!":
        return
    is_removed_from_index = entry and entry.staged == "D"
    is_edited = entry and entry.staged != "U" and entry in analysis.worktrees.edits(repo)
    if is_edited or is_removed_from_index:
        yield analysis.work.loss(path)
    yield from analysis.earlier.written_in(path)
    analysis.require_standard_level()
    analysis.earlier.require_unchanged_tree()
