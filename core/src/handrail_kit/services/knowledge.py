"""The `Knowledge` service: the project's learnings."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from handrail import provided_by

__all__ = ["Knowledge"]


@provided_by("workflow")
class Knowledge(Protocol):
    """Records what was learned while working on a project, for later sessions to read."""

    def learn(self, title: str, covers: str, text: str) -> Path:
        """Write a learning with its secrets masked, add it to the index, and return its path.

        `covers` says when a reader needs the learning. Raises `HandrailError` if the project is
        not enrolled, or if a learning with this title exists.
        """
