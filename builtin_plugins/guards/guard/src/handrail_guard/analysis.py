"""The state that the guard keeps for one tool call, and the verdict on what an effect destroys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from handrail import Context, Effect, Write
from handrail.git import GitError
from handrail_guard.earlier import EarlierCommands
from handrail_guard.ownership import Ownership
from handrail_guard.places import Places
from handrail_guard.stops import REPEAT_ADVICE, Loss, Stop, UnknownChanges, Unproven
from handrail_guard.work import UnsavedWork
from handrail_guard.worktrees import Worktrees

MOST_LOSSES_NAMED = 200

LossFinder = Callable[[], Iterable[Loss]]
"""Lists what an effect would destroy. It raises `Unproven` if the list may be incomplete."""


@dataclass
class _AtStake:
    """What one effect would destroy, sorted by what the guard does about it."""

    persons: list[Loss] = field(default_factory=list)
    """A person's work, or work of unknown origin."""
    own: list[Loss] = field(default_factory=list)
    """The agent's work of this turn."""
    minor: list[Loss] = field(default_factory=list)
    unsaved: list[Loss] = field(default_factory=list)
    """What earlier commands of this same call write, so that no checkpoint can hold it."""
    doubt: Exception | None = None
    """Why there may be more."""


class Analysis:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.places = Places(context)
        self.ownership = Ownership(context)
        self.earlier = EarlierCommands(context)
        self.worktrees = Worktrees(context)
        self.work = UnsavedWork(self.places, self.worktrees, self.earlier)
        self.strict = context.level != "standard"
        self.paranoid = context.level == "paranoid"
        self._git_failure: GitError | None = None
        self._warnings: list[Stop] = []
        self._swept: list[Loss] = []

    def stop_unless_safe(
        self, rule: str, effect: Effect, find: LossFinder, *, sweeping: bool = False
    ) -> Iterator[Stop]:
        """Yields a stop unless all that `find` lists is the agent's own and is kept.

        A `sweeping` command names no particular files, so the agent may not know what it loses.
        That gives a warning, which `stops_given_once` returns later.
        """
        found = self._sort_losses(find)
        is_foreseeable = found.doubt is None or isinstance(found.doubt, UnknownChanges)
        if found.persons:
            yield Stop(rule, effect, [loss.text for loss in found.persons])
        elif not is_foreseeable:
            yield Stop(rule, effect, doubt=str(found.doubt))
        elif not_kept := self._not_kept(effect, found.own + found.minor):
            yield Stop(rule, effect, not_kept)
        else:
            self._warn_of_own_losses(rule, effect, found, sweeping=sweeping)

    def _warn_of_own_losses(
        self, rule: str, effect: Effect, found: _AtStake, *, sweeping: bool
    ) -> None:
        swept, doubt = list(found.own) if sweeping else [], None
        # A project's script that clears away what it has just generated does so by design.
        if not effect.location:
            swept, doubt = swept + found.unsaved, found.doubt
        if swept:
            self._warnings.append(Stop(rule, effect, [loss.text for loss in swept]))
            self._swept += swept
        elif doubt:
            self._warnings.append(Stop(rule, effect, doubt=str(doubt)))

    def stops_given_once(self, *, is_stopped_anyway: bool) -> list[Stop]:
        """The stops for the agent's own work. The same call passes when the agent repeats it."""
        if not self._warnings or is_stopped_anyway or not self.ownership.turn:
            return self._warnings
        if self.ownership.repeats_warned_call(self._swept):
            return []
        return [stop._replace(advice=REPEAT_ADVICE) for stop in self._warnings]

    def _sort_losses(self, find: LossFinder) -> _AtStake:
        found = self._sort_once(find)
        if found.persons or self._git_failure:
            return found
        try:
            is_stale = self.worktrees.cached_status_was_stale()
        except GitError as failure:
            self._git_failure = failure
            return _AtStake(doubt=failure)
        return self._sort_once(find) if is_stale else found

    def _sort_once(self, find: LossFinder) -> _AtStake:
        if self._git_failure:  # Waiting for git again could use up the gate's time.
            return _AtStake(doubt=self._git_failure)
        found = _AtStake()
        try:
            for loss in find():
                self._list_for(loss, found).append(loss)
                if len(found.persons) == MOST_LOSSES_NAMED:
                    break
        except GitError as failure:
            found.doubt = self._git_failure = failure
        except (Unproven, OSError) as doubt:
            found.doubt = doubt
        return found

    def _list_for(self, loss: Loss, found: _AtStake) -> list[Loss]:
        if loss.is_from_this_call:
            return found.unsaved
        if loss.is_minor:
            return found.minor
        return found.own if self.ownership.is_own(loss) else found.persons

    def _not_kept(self, effect: Effect, losses: list[Loss]) -> list[str]:
        if self.ownership.checkpoints is None:
            return []  # Then no work counts as the agent's own, and minor files are not work.
        paths = [loss.path for loss in losses if loss.path and not loss.repo]
        reasons = (
            self.ownership.not_kept(paths, in_place=isinstance(effect, Write)) if paths else {}
        )
        return [
            f"{self.context.name(path)} (no checkpoint holds it: {reason})"
            for path, reason in reasons.items()
        ]

    def stop_if_work_at(
        self, rule: str, effect: Effect, path: Path, pattern: str = "*"
    ) -> Iterator[Stop]:
        """Judges destroying all files at `path` that match `pattern`."""

        def find() -> Iterator[Loss]:
            self.places.require_visible(path)
            return self.work.lost_with(path, pattern)

        return self.stop_unless_safe(rule, effect, find)

    def require_standard_level(self) -> None:
        """Raises `Unproven` at the stricter levels, which accept no proof of safety."""
        if self.strict:
            raise Unproven(f"the {self.context.level} level stops it whatever the tree's state")
