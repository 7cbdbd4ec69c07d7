"""Covers the repository's other worktrees against a program that removes one of them.

Other agents may be at work there, so a call is never blamed for a change in such a worktree. It is
blamed only if the whole worktree disappears while the call runs.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from handrail import Context, HandrailError
from handrail.git import Repository
from handrail_checkpoints import stores
from handrail_checkpoints.model import Call, CallState
from handrail_checkpoints.observing import Depth, observed
from handrail_checkpoints.project import Project, opened
from handrail_kit.file_classes import is_generated
from handrail_kit.watching import next_full_scan

SECONDS_PER_CALL = 1
"""After this time, the remaining worktrees wait for the next call."""


def others(context: Context, covered: set[Path]) -> dict[str, str]:
    """The git folder of each linked worktree that the call is not known to work in, by its root."""
    roots = context.repo.worktrees[1:] if context.repo else []
    found = (Repository.find(root) for root in roots if root not in covered)
    linked = (repo for repo in found if repo and repo.git_dir != repo.common_dir)
    return {str(repo.root): str(repo.git_dir) for repo in linked}


def keep_uncommitted_files(project: Project, call: Call) -> None:
    """Keep the work in `call.worktrees` at the start of a turn, and then every minute or so."""
    deadline = time.monotonic() + SECONDS_PER_CALL
    looks = project.record.fact("worktrees", {})
    for root in call.worktrees:
        turn, due = looks.get(root, (None, 0))
        started = time.monotonic()
        if (turn == call.turn and time.time() < due) or started > deadline:
            continue
        with suppress(HandrailError):
            _keep(project.context, Path(root))
        looks[root] = call.turn, time.time() + next_full_scan(started) - started
        present = {root: look for root, look in looks.items() if root in call.worktrees}
        project.record.set_fact("worktrees", present)


def _keep(context: Context, root: Path) -> None:
    repo = Repository.find(root)
    entries = repo.status.entries if repo else ()
    names = [entry.name.rstrip("/") for entry in entries if not is_generated(entry.name)]
    if not (names or stores.has_store(root)):
        return
    with opened(context, root) as project:
        recorded = project.record.versions("ended IS NULL AND kind = 'file' AND NOT committed")
        with observed(project, Depth.NAMED, {*names, *(version.name for version in recorded)}):
            pass


def record_removed(context: Context, call: Call) -> list[Path]:
    """Record the losses of the worktrees that a finished call removed, and return their roots."""
    removed = [Path(root) for root, git_dir in call.worktrees.items() if _is_gone(root, git_dir)]
    removed = list(filter(stores.has_store, removed))
    for root in removed:
        with opened(context, root) as project:
            # Committed files are still on their branch, as they are after `git worktree remove`.
            remover = replace(call, id=None, named={}, worktrees={}, runs_git=True)
            turn = project.record.last_turn(call.session)
            remover.turn = turn.id if turn and not turn.is_over else None
            remover.state, remover.checkpoint = CallState.FINISHED, project.record.last_number()
            project.record.save_call(remover)
            with observed(project, Depth.NAMED, [""], finishing=remover):
                pass
    return removed


def _is_gone(root: str, git_dir: str) -> bool:
    """A worktree that was moved has noted its new place in its git folder."""
    if os.path.lexists(f"{root}/.git"):
        return False
    try:
        marker = os.fsdecode(Path(git_dir, "gitdir").read_bytes()).rstrip("\n")
    except OSError:
        return True
    return not Path(git_dir, marker).exists()
