"""Decides whose work a loss is, by asking the session record of the checkpoints plugin.

Without that plugin, or wherever the record is not sure, all work is the person's.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from handrail import Context, HandrailError, cached_property
from handrail.state import digest
from handrail_guard.stops import Loss
from handrail_kit.services.checkpoints import Checkpoints

_MOST_WARNINGS_REMEMBERED = 50


class Ownership:
    def __init__(self, context: Context) -> None:
        self.context = context

    @cached_property
    def checkpoints(self) -> Checkpoints | None:
        return self.context.service(Checkpoints)

    @cached_property
    def turn(self) -> str:
        """The id of the agent's current turn. It is empty outside a session."""
        return self.checkpoints.turn if self.checkpoints else ""

    def is_new(self, path: Path) -> bool:
        """Whether the agent created `path` in this turn, and nothing in it is a person's."""
        return self.checkpoints is not None and self.checkpoints.is_new(path)

    def is_own(self, loss: Loss) -> bool:
        """Whether only the agent's own work of this turn would be lost."""
        if not (self.checkpoints and self.turn):
            return False
        if loss.repo:
            is_new_repository = loss.path is not None and self.is_new(loss.path)
            return is_new_repository or self.checkpoints.is_own_commit(loss.repo, loss.commit)
        return loss.path is not None and self.checkpoints.is_own(loss.path)

    def not_kept(self, paths: Iterable[Path], *, in_place: bool) -> dict[Path, str]:
        """The files that no checkpoint holds, each with the reason."""
        if self.checkpoints is None:
            return dict.fromkeys(paths, "the checkpoints plugin is not installed")
        return self.checkpoints.not_kept(paths, in_place=in_place)

    def repeats_warned_call(self, losses: Sequence[Loss]) -> bool:
        """Whether this turn has already been stopped once for this call and these same files.

        If it has not, the stop that the caller is about to give is remembered.
        """
        tool = self.context.event.tool
        call = (tool.command or tool.name) if tool else ""
        versions = sorted(f"{loss.text} {_version(loss.path)}" for loss in losses)
        key = digest("\0".join([self.turn, call, *versions]))
        store = self.context.session_store("guard-warnings")
        try:
            if self.context.dry_run:
                return key in store.read().get("calls", ())
            with store.edit() as stored:
                warned = stored.get("calls", [])
                if key not in warned:
                    stored["calls"] = [*warned, key][-_MOST_WARNINGS_REMEMBERED:]
                return key in warned
        except (OSError, HandrailError):
            return False


def _version(path: Path | None) -> tuple[int, int] | None:
    """The change time is left out, because a checkpoint's hard link alters it."""
    if path is None or not os.path.lexists(path):
        return None
    status = os.lstat(path)
    return status.st_size, status.st_mtime_ns
