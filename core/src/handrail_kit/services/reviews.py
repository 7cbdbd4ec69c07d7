"""The `Reviews` service: whether another agent has reviewed the work as it is now."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

from handrail import provided_by

__all__ = ["ReviewState", "ReviewStatus", "Reviews"]

ReviewState = Literal["passed", "missing", "stale", "changes_requested", "not_independent"]
"""`stale` means that there are reviews, but that none of them saw the present content."""


@dataclass(frozen=True)
class ReviewStatus:
    """The result of the latest review that covers the present content."""

    state: ReviewState
    message: str
    """The state as a sentence."""
    independent: bool
    """Whether the reviewer is known to have written none of the work."""
    is_self_review: bool = False
    """Whether the author gave the verdict, because no other agent was installed."""

    @property
    def passing(self) -> bool:
        """Whether the reviewer approved, and the policy accepts that reviewer."""
        return self.state == "passed"


@provided_by("review")
class Reviews(Protocol):
    """Reads the verdicts that `handrail review` has stored."""

    def status(self, base: str | None = None) -> ReviewStatus:
        """The status of all work since `base`, which defaults to the branch's base.

        Raises `HandrailError` outside a repository, or if `base` shares no history with HEAD.
        """
