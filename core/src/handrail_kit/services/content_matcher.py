"""An outside program that matches files against rule files, for a pack's `semgrep` key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from handrail import provided_by

__all__ = ["ContentMatch", "ContentMatcher"]


@dataclass(frozen=True)
class ContentMatch:
    """A place at which a rule matched."""

    path: str
    """Relative to the folder that was searched, with `/` between its parts."""
    line: int
    end_line: int
    rule: str


@provided_by("semgrep")
class ContentMatcher(Protocol):
    """Matches Semgrep rule files, without using the network."""

    def match(self, rule_files: Sequence[Path], folder: Path) -> list[ContentMatch]:
        """The matches in every file below `folder`. Raises `HandrailError` if it cannot check."""
