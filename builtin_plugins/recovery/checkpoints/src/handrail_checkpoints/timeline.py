"""Takes checkpoints, and gives the list of them as it stands now."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail import Context, HandrailError
from handrail.git import GitError
from handrail.state import locked, stamp
from handrail_checkpoints import pruning
from handrail_checkpoints.capture import Capture
from handrail_checkpoints.losses import record_losses
from handrail_checkpoints.settings import CheckpointSettings
from handrail_checkpoints.vault import Checkpoint, Tree, Vault
from handrail_checkpoints.worktree import Worktree

MOST_TOUCHED = 200
HOUR = 3600


def take(
    context: Context,
    root: Path,
    command: str,
    touched: Collection[str] = (),
    *,
    needs_tree: bool = False,
    is_undo: bool = False,
) -> tuple[str, Tree]:
    """Keep the worktree as it is before `command`. An unchanged one keeps its last checkpoint.

    Gives the checkpoint's id, and its tree, which without `needs_tree` may be left empty.
    """
    vault, worktree = Vault(root), Worktree(context, root)
    settings = context.settings(CheckpointSettings)
    branch = worktree.repo.followed_status.branch if worktree.repo else None
    now, session = time.time(), context.event.session_id
    call: dict[str, Any] = {"time": now, "command": command, "session": session, "branch": branch}
    call["touched"] = list(touched)[: None if is_undo else MOST_TOUCHED]
    fingerprint = "" if needs_tree else worktree.fingerprint(touched)

    def state() -> str:
        """With the hour in it, so that old checkpoints are pruned even if nothing changes."""
        bounds = settings.max_size_mb, settings.max_file_mb
        return f"{fingerprint} {bounds} {now // HOUR} {stamp(vault.index.path)}"

    latest = vault.latest.read() if fingerprint else {}
    # A file that was left out for want of room comes first once it is named.
    if latest and latest.get("state") == state() and not (touched and latest.get("skipped")):
        vault.latest.write(latest | {"call": call})
        return latest["id"], Tree()
    new = Checkpoint(os.urandom(4).hex(), tree="", is_undo=is_undo, **call)
    capture = Capture(worktree, vault, touched)
    with locked(vault.index.path):
        _add(new, capture, settings)
        latest = {"id": new.id, "call": call, "skipped": bool(capture.tree.skipped)}
        vault.latest.write(latest | {"state": not capture.is_late and state()})
    return new.id, capture.tree


def _add(new: Checkpoint, capture: Capture, settings: CheckpointSettings) -> None:
    vault = capture.vault
    try:
        index = vault.index.read()
    except HandrailError as error:
        if not isinstance(error.__cause__, json.JSONDecodeError):
            raise
        index = {}  # A power cut can leave it empty, which must not end all checkpoints.
    stamps = vault.stamps.read()
    earlier = vault.checkpoints(index)
    last = earlier[-1] if earlier else None
    # Only the last checkpoint's content is sure to have outlived pruning.
    known = stamps["files"] if last and stamps.get("tree") == last.tree else {}
    if last:  # Its call may have yet to run, side by side with this one.
        capture.named = dict.fromkeys([*capture.named, *last.touched])
    with vault.all_or_nothing():
        new.tree = vault.put_json(vars(capture.run(known)))
        if last and last.tree == new.tree and not (new.is_undo or last.is_undo):
            new.id = earlier.pop().id
        else:
            with suppress(HandrailError):  # A damaged checkpoint must not prevent new ones.
                record_losses(vault, earlier, capture.tree)
        size = index.get("bytes", 0) + sum(vault.added.values())
        kept, size, unused = pruning.prune(vault, [*earlier, new], size, settings)
        index = {"root": str(vault.root), "bytes": size, "checkpoints": list(map(vars, kept))}
        vault.index.write(index)
    if stamps != (present := {"tree": new.tree, "files": capture.stamps}):
        vault.stamps.write(present)
    for path in unused:
        path.unlink(missing_ok=True)
    if not last or unused:
        pruning.remove_abandoned(vault, settings)


class Timeline:
    """The checkpoints and the present state, worked out without storing anything."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.vault = Vault(context.root, dry=True)
        self.checkpoints = self.vault.checkpoints()
        capture = Capture(Worktree(context, context.root), self.vault)
        self.now = capture.run({}) if self.checkpoints else Tree()
        with suppress(GitError):
            record_losses(self.vault, self.checkpoints, self.now)

    def find(self, start: str) -> Checkpoint:
        found = [each for each in self.checkpoints if each.id.startswith(start)]
        if len(found) != 1:
            raise HandrailError(
                "unknown_checkpoint",
                f"'{start}' is not the id of one checkpoint of {self.vault.root}.",
                "`handrail checkpoints` lists them.",
            )
        return found[0]

    def since(self, checkpoint: Checkpoint) -> list[Checkpoint]:
        return self.checkpoints[self.checkpoints.index(checkpoint) :]

    def after(self, checkpoint: Checkpoint) -> Tree:
        later = self.since(checkpoint)[1:]
        return self.vault.tree(later[0]) if later else self.now
