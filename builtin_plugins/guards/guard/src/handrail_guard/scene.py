"""All that the guard knows while it goes through one call's effects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from handrail import Context, Effect
from handrail.git import GitError
from handrail_guard.line import Line
from handrail_guard.places import Places
from handrail_guard.scratch import Scratch
from handrail_guard.stops import Stop, Unproven
from handrail_guard.work import Work


class Scene:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.places = Places(context)
        self.scratch = Scratch(self.places)
        self.line = Line(context)
        self.work = Work(self.places, self.line)
        self.strict = context.level != "standard"
        self.paranoid = context.level == "paranoid"
        self._failure: GitError | None = None

    def unless_safe(
        self, rule: str, effect: Effect, look: Callable[[], Iterable[str]]
    ) -> Iterator[Stop]:
        """A stop, unless `look` shows that nothing would be lost."""
        try:
            if self._failure:  # Waiting for git once more could run out the gate's time.
                raise Unproven(self._failure.message)
            lost = list(look())
            if not lost and self.work.was_misled():
                lost = list(look())
            if lost:
                yield Stop(rule, effect, lost)
        except (GitError, Unproven, OSError) as doubt:
            self._failure = doubt if isinstance(doubt, GitError) else self._failure
            yield Stop(rule, effect, doubt=str(doubt))

    def unless_kept(self, rule: str, effect: Effect, path: Path, like: str = "*") -> Iterator[Stop]:
        """A stop, unless git could give back all at `path` that is named `like` this."""

        def lost() -> list[str]:
            self.places.require_visible(path)
            return self.work.lost_with(path, like)

        return self.unless_safe(rule, effect, lost)

    def require_standard(self) -> None:
        if self.strict:
            raise Unproven(f"the {self.context.level} level stops it whatever the tree's state")
