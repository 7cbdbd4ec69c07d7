"""An outside program that matches files against rule files, for a pack's `semgrep` key."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.content_matcher import ContentMatch

__all__ = ["ContentMatcher"]


@provided_by("semgrep")
class ContentMatcher(Protocol):
    """Matches Semgrep rule files, without using the network."""

    def match(self, rule_files: Sequence[Path], folder: Path) -> list[ContentMatch]:
        """The matches in every file below `folder`. Raises `HandrailError` if it cannot check."""
