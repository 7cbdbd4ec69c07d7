"""The records of the `Reviews` service."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

__all__ = ["ReviewState", "ReviewStatus"]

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
