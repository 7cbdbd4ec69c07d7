"""The losses, the list of checkpoints, and what changed after each checkpoint."""

from __future__ import annotations

from flask import Blueprint, request

from handrail import HandrailError
from handrail_dashboard.rendering import Pager, current_context, render
from handrail_kit.records.checkpoints import Checkpoint
from handrail_kit.records.summaries import CallLoss
from handrail_kit.services.checkpoints import Checkpoints
from handrail_kit.services.summaries import Summaries

LOSSES_PER_PAGE = 10
CHECKPOINTS_PER_PAGE = 50
FILES_PER_PAGE = 100

blueprint = Blueprint("checkpoints", __name__)


def _losses() -> list[CallLoss]:
    summaries = current_context().service(Summaries)
    return summaries.losses() if summaries else []


@blueprint.get("/checkpoints")
def index() -> bytes:
    service = current_context().require(Checkpoints)
    losses = sorted(_losses(), key=lambda loss: not loss.is_open)
    loss_pager = Pager.requested("losses", LOSSES_PER_PAGE, len(losses))
    pager = Pager.requested("page", CHECKPOINTS_PER_PAGE, service.count())
    return render(
        "checkpoints.html",
        losses=loss_pager.of(losses),
        loss_pager=loss_pager,
        listed=service.checkpoints(limit=pager.size, offset=pager.start),
        pager=pager,
    )


@blueprint.get("/checkpoints/changes")
def changes() -> bytes:
    """List the changed files. Only the one that is asked for gets its diff."""
    service = current_context().require(Checkpoints)
    checkpoint = _find(service, request.args.get("id", ""))
    loss = next((each for each in _losses() if each.checkpoint == checkpoint.id), None)
    files = sorted(
        service.changes_after(checkpoint.id), key=lambda f: f.path not in checkpoint.lost
    )
    pager = Pager.requested("page", FILES_PER_PAGE, len(files))
    shown = pager.of(files)
    position = request.args.get("file", pager.start if len(files) == 1 else -1, int)
    opened = (
        service.diff(checkpoint.id, files[position].path) if 0 <= position < len(files) else None
    )
    values = {"checkpoint": checkpoint, "loss": loss, "files": shown, "opened": opened}
    return render("changes.html", pager=pager, **values)


def _find(service: Checkpoints, checkpoint_id: str) -> Checkpoint:
    for checkpoint in service.checkpoints():
        if checkpoint.id == checkpoint_id:
            return checkpoint
    raise HandrailError("unknown_id", "There is no such checkpoint.", "It may have been pruned.")
