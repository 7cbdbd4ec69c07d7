"""The `Reviews` service: whether another agent has reviewed the work as it is now."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.reviews import ReviewStatus

__all__ = ["Reviews"]


@provided_by("review")
class Reviews(Protocol):
    """Reads the verdicts that `handrail review` has stored."""

    def status(self, base: str | None = None) -> ReviewStatus:
        """The status of all work since `base`, which defaults to the branch's base.

        Raises `HandrailError` outside a repository, or if `base` shares no history with HEAD.
        """
