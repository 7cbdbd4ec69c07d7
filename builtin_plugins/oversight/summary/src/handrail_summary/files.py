"""Asks the checkpoints which files agents' calls really changed and lost."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from handrail import Context, HandrailError
from handrail_kit.records.checkpoints import Loss
from handrail_kit.records.summaries import CallLoss, ChangedFile
from handrail_kit.services.checkpoints import Checkpoints


@dataclass
class ObservedFiles:
    losses: list[CallLoss] = field(default_factory=list)
    changed: list[ChangedFile] = field(default_factory=list)
    outside: list[ChangedFile] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def observed_files(
    worktrees: list[Context], project: Context, session: str, since: datetime | None
) -> ObservedFiles:
    found = ObservedFiles()
    for worktree in worktrees:
        try:
            checkpoints = worktree.require(Checkpoints)
            _require_enabled(worktree)
            losses = call_losses(worktree, session, since)
            changes = checkpoints.changed_files(session=session or None, since=since)
        except HandrailError as error:
            found.problems.append(f"Losses are not known: {error.message}")
            continue
        found.losses += losses
        for change in changes:
            path = worktree.root / change.path
            listing = found.changed if path.is_relative_to(worktree.root) else found.outside
            listing.append(ChangedFile(project.name(path), change.change))
    found.losses.sort(key=lambda loss: loss.time, reverse=True)
    found.problems = list(dict.fromkeys(found.problems))
    return found


def _require_enabled(context: Context) -> None:
    if not context.require(Checkpoints).enabled:
        raise HandrailError("checkpoints_off", "checkpoints are turned off.")


def call_losses(
    context: Context, session: str = "", since: datetime | None = None
) -> list[CallLoss]:
    losses = context.require(Checkpoints).losses(session=session or None, since=since)
    return [_call_loss(loss, context) for loss in losses]


def _call_loss(loss: Loss, context: Context) -> CallLoss:
    kept = [name for name in loss.lost if name not in loss.not_kept]
    restorable = [name for name in kept if name in loss.missing]
    return CallLoss(
        time=loss.time,
        project=context.root,
        command=loss.command,
        checkpoint=loss.checkpoint,
        restorable=restorable,
        restored=sorted(set(kept).difference(restorable)),
        gone={} if loss.restored else dict(loss.not_kept),
        undo=loss.undo_command,
    )
