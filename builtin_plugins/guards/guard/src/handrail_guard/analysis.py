"""The state that the guard keeps while it goes through the effects of one tool call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from handrail import Context, Effect
from handrail.git import GitError
from handrail_guard.earlier import EarlierCommands
from handrail_guard.ownership import Ownership
from handrail_guard.places import Places
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_guard.work import UnsavedWork
from handrail_guard.worktrees import Worktrees

MOST_LOSSES_NAMED = 200

LossFinder = Callable[[], Iterable[Loss]]
"""Lists what an effect would destroy. It raises `Unproven` if the list may be incomplete."""


class Analysis:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.places = Places(context)
        self.ownership = Ownership(self.places)
        self.earlier = EarlierCommands(context)
        self.worktrees = Worktrees(context)
        self.work = UnsavedWork(self.places, self.worktrees, self.earlier)
        self.strict = context.level != "standard"
        self.paranoid = context.level == "paranoid"
        self._git_failure: GitError | None = None

    def stop_unless_safe(self, rule: str, effect: Effect, find: LossFinder) -> Iterator[Stop]:
        """Yields a stop unless `find` shows that nothing would be lost."""
        lost, doubt = self._collect(find)
        if lost:
            yield Stop(rule, effect, [loss.text for loss in lost])
        elif doubt:
            yield Stop(rule, effect, doubt=doubt)

    def _collect(self, find: LossFinder) -> tuple[list[Loss], str]:
        """The losses found, and the reason why there may be more, if there is one."""
        if self._git_failure:  # Waiting for git again could use up the gate's time.
            return [], self._git_failure.message
        lost: list[Loss] = []
        try:
            lost.extend(islice(find(), MOST_LOSSES_NAMED))
            if not lost and self.worktrees.cached_status_was_stale():
                lost.extend(islice(find(), MOST_LOSSES_NAMED))
        except GitError as failure:
            self._git_failure = failure
            return lost, failure.message
        except (Unproven, OSError) as doubt:
            return lost, str(doubt)
        return lost, ""

    def stop_if_work_at(
        self, rule: str, effect: Effect, path: Path, pattern: str = "*"
    ) -> Iterator[Stop]:
        """Yields a stop if git could not restore all files at `path` that match `pattern`."""

        def find() -> Iterator[Loss]:
            self.places.require_visible(path)
            return self.work.lost_with(path, pattern)

        return self.stop_unless_safe(rule, effect, find)

    def require_standard_level(self) -> None:
        """Raises `Unproven` at the stricter levels, which accept no proof of safety."""
        if self.strict:
            raise Unproven(f"the {self.context.level} level stops it whatever the tree's state")
