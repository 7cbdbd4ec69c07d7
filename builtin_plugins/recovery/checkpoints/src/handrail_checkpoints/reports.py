"""Tells the agent and the user what a call destroyed, and how to get it back."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from handrail import Finding, Verdict
from handrail_checkpoints.model import LossRow, Weight
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import storable
from handrail_checkpoints.ref_names import describe
from handrail_kit.records.checkpoints import Loss
from handrail_kit.rule_ids import FILES_LOST

MOST_NAMED = 40
"""How many files a report names. `handrail checkpoints ID` names them all."""


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds)).astimezone()


def as_losses(project: Project, rows: list[LossRow]) -> list[Loss]:
    """One `Loss` for each checkpoint and call, newest first."""
    losses = []
    rows = sorted(rows, key=lambda row: (-row.checkpoint, row.call))
    for (number, call_id), group in groupby(rows, lambda row: (row.checkpoint, row.call)):
        checkpoint, call = project.record.checkpoint(number), project.record.call(call_id)
        if not (checkpoint and call):
            continue
        pairs = [(row, project.record.version(row.version)) for row in group]
        pairs.sort(key=lambda pair: pair[1].name)
        problems = project.problems(version for _, version in pairs)
        losses.append(
            Loss(
                checkpoint.id,
                moment(call.started),
                call.session,
                project.context.redact(call.command),
                lost={describe(version): row.how for row, version in pairs},
                not_kept={describe(v): problems[v.id] for _, v in pairs if v.id in problems},
                restored=all(row.restored for row, _ in pairs),
                undo_command=undo_command(checkpoint.id) if len(problems) < len(pairs) else "",
                missing=frozenset(describe(v) for row, v in pairs if not row.restored),
            )
        )
    return losses


def undo_command(checkpoint: str) -> str:
    return f"handrail undo {checkpoint} --lost --yes"


def take_untold(project: Project, session: str | None) -> list[Loss]:
    """The losses of one session, or of all, that nobody was told about. They count as told now."""
    record = project.record
    untold = f"weight = {Weight.REPORTED} AND NOT told"
    if not record.losses(f"{untold} LIMIT 1"):
        return []
    if session is not None:
        untold += " AND (SELECT session FROM calls WHERE id = call) IN (?, '')"
    values = [] if session is None else [storable(session)]
    with project.transaction():
        rows = record.losses(f"{untold} AND NOT restored", *values)
        record.execute(f"UPDATE losses SET told = 1 WHERE {untold}", *values)
    return as_losses(project, rows)


def findings(project: Project) -> Iterator[Finding]:
    for loss in take_untold(project, project.context.event.session_id):
        yield _finding(loss)


def _finding(loss: Loss) -> Finding:
    """The files go into the message, since a finding shows only its first few details."""
    names = sorted(loss.lost, key=lambda name: name not in loss.not_kept)
    lines = [f"Work that was there before `{loss.command[:80]}` is gone:"]
    for name in names[:MOST_NAMED]:
        not_kept = f"; NOT KEPT: {loss.not_kept[name]}" if name in loss.not_kept else ""
        lines.append(f"  {name} ({loss.lost[name]}{not_kept})")
    if more := names[MOST_NAMED:]:
        unkept = sum(name in loss.not_kept for name in more)
        of_which = f", {unkept} of them NOT KEPT" if unkept else ""
        listing = f"`handrail undo {loss.checkpoint} --lost` lists them"
        lines.append(f"  and {len(more)} more{of_which}; {listing}")
    if loss.undo_command:
        what = "what was kept" if loss.not_kept else "it"
        advice = f"Unless the user wanted this, restore {what} with `{loss.undo_command}`."
    else:
        advice = "Tell the user, who may have a backup."
    return Finding(FILES_LOST, Verdict.WARN, "\n".join(lines), advice)
