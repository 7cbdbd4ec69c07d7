"""Takes checkpoints, and gives the list of them as it stands now."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from handrail import Context, HandrailError
from handrail.state import locked
from handrail_checkpoints import pruning
from handrail_checkpoints.capture import Capture
from handrail_checkpoints.losses import record_losses
from handrail_checkpoints.settings import CheckpointSettings
from handrail_checkpoints.vault import Checkpoint, Tree, Vault

MOST_TOUCHED = 200


def take(
    context: Context,
    root: Path,
    command: str,
    touched: Collection[str] = (),
    *,
    is_undo: bool = False,
) -> tuple[Checkpoint, Tree]:
    """Keep the worktree as it is before `command`. An unchanged one keeps its last checkpoint.

    The tree that it gives is filled in only if files are `touched`.
    """
    vault = Vault(root)
    capture = Capture(context, vault, touched)
    branch = capture.repo.followed_status.branch if capture.repo else None
    settings = context.settings(CheckpointSettings)
    fingerprint, tree = capture.fingerprint(), None
    with locked(vault.objects):
        with vault.all_or_nothing(), vault.index.edit() as index:
            earlier = [Checkpoint(**each) for each in index.get("checkpoints", ())]
            if earlier and fingerprint and index.get("fingerprint") == fingerprint:
                stored = earlier[-1].tree
            else:
                stored, tree = _capture(capture, earlier), capture.tree
                index["fingerprint"] = "" if capture.is_late else fingerprint
            new = Checkpoint(
                os.urandom(4).hex(),
                time.time(),
                stored,
                command,
                context.event.session_id,
                branch,
                list(touched)[: None if is_undo else MOST_TOUCHED],
                is_undo,
            )
            if earlier and earlier[-1].tree == new.tree and not (is_undo or earlier[-1].is_undo):
                new.id = earlier.pop().id
            else:
                with suppress(HandrailError):  # A damaged checkpoint must not prevent new ones.
                    record_losses(vault, capture.repo, earlier, tree or vault.tree(new))
            size = index.get("bytes", 0) + sum(vault.added.values())
            kept, size, unused = pruning.prune(vault, [*earlier, new], size, settings)
            index.update(root=str(root), bytes=size, checkpoints=[vars(each) for each in kept])
        for path in unused:
            path.unlink(missing_ok=True)
    if not earlier or unused:
        pruning.remove_abandoned(vault, settings)
    return new, tree or Tree()


def _capture(capture: Capture, earlier: list[Checkpoint]) -> str:
    """Store the tree, and give its id."""
    with capture.vault.stamps.edit() as stamps:
        # Only the last checkpoint's content is sure to have outlived pruning.
        trusted = earlier and stamps.get("tree") == earlier[-1].tree
        stored = capture.vault.put_json(vars(capture.run(stamps["files"] if trusted else {})))
        stamps.update(tree=stored, files=capture.stamps)
    return stored


class Timeline:
    """The checkpoints and the present state, worked out without storing anything."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.vault = Vault(context.root, dry=True)
        self.checkpoints = self.vault.checkpoints()
        capture = Capture(context, self.vault)
        self.repo = capture.repo
        self.now = capture.run({}) if self.checkpoints else Tree()
        record_losses(self.vault, self.repo, self.checkpoints, self.now)

    def find(self, start: str) -> Checkpoint:
        found = [each for each in self.checkpoints if each.id.startswith(start)]
        if len(found) != 1:
            raise HandrailError(
                "unknown_checkpoint",
                f"'{start}' is not the id of one checkpoint of {self.vault.root}.",
                "`handrail checkpoints` lists them.",
            )
        return found[0]

    def after(self, checkpoint: Checkpoint) -> Tree:
        later = self.checkpoints[self.checkpoints.index(checkpoint) + 1 :]
        return self.vault.tree(later[0]) if later else self.now
