"""Tells a script that the project has committed from one that the agent has had a hand in."""

from __future__ import annotations

from itertools import takewhile

from handrail import Context, Delete, Effect, Run, Unknown, Write
from handrail.git import GitError
from handrail_kit.git import hash_files, tree_entries
from handrail_kit.services.checkpoints import Checkpoints

__all__ = ["committed_sources", "typed_run"]


def _before(context: Context, effect: Effect) -> list[Effect]:
    return list(takewhile(lambda each: each is not effect, context.effects))


def typed_run(context: Context, effect: Effect) -> Run | None:
    """Return the typed command that leads to a script's effect, such as `make lint`."""
    earlier = reversed(_before(context, effect))
    return next((each for each in earlier if isinstance(each, Run) and not each.location), None)


def committed_sources(context: Context, effect: Effect) -> list[str]:
    """Return the files that lead to an effect, if all are as the project has committed them.

    The names are relative to the project. The list is empty for a typed command, for a script that
    is given a word whose value is not known, and if this session has changed one of the files,
    even if it has committed the change. It is also empty if no session record could show that.
    """
    typed = typed_run(context, effect)
    if not (effect.location and typed) or any(isinstance(word, Unknown) for word in typed.args):
        return []
    earlier = _before(context, effect)
    # Earlier lines count too, because they can set the variables that this one uses.
    lines = [each for each in (*earlier[earlier.index(typed) :], effect) if each.location]
    names = sorted({each.location.rpartition(":")[0] for each in lines})
    changed = {
        each.path
        for each in earlier
        if isinstance(each, Delete) or (isinstance(each, Write) and each.mode != "metadata")
    }
    paths = (context.root / name for name in names)
    if any(not changed.isdisjoint((path, *path.parents)) for path in paths):
        return []
    return names if context.once(_CommittedFiles).holds(tuple(names)) else []


class _CommittedFiles:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._answers: dict[tuple[str, ...], bool] = {}

    def holds(self, names: tuple[str, ...]) -> bool:
        if names not in self._answers:
            self._context.looked_at.append(f"whether the project has committed {', '.join(names)}")
            self._answers[names] = self._equal_head(names) and self._are_untouched(names)
        return self._answers[names]

    def _equal_head(self, names: tuple[str, ...]) -> bool:
        """The content is hashed, because `git status` can be told to overlook an edit."""
        repo = self._context.repo
        if not repo or repo.root != self._context.root:
            return False
        try:
            committed = tree_entries(repo, "HEAD", *names) or {}
            blobs = {name: entry.blob for name, entry in committed.items()}
            return blobs.keys() == set(names) and blobs == hash_files(repo, names)
        except GitError:
            return False

    def _are_untouched(self, names: tuple[str, ...]) -> bool:
        checkpoints, session = self._context.service(Checkpoints), self._context.event.session_id
        if not (checkpoints and checkpoints.enabled) or checkpoints.is_new(self._context.root):
            return False
        changes = checkpoints.changed_files(session=session) if session else ()
        return not any(change.path in names for change in changes)
