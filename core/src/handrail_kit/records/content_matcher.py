"""The records of the `ContentMatcher` service."""

from __future__ import annotations

from dataclasses import dataclass

__all__ = ["ContentMatch"]


@dataclass(frozen=True)
class ContentMatch:
    """A place at which a rule matched."""

    path: str
    """Relative to the folder that was searched, with `/` between its parts."""
    line: int
    end_line: int
    rule: str
