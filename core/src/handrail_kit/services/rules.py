"""The rule packs in force, and the check of a pack against its own examples."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import Finding, provided_by

if TYPE_CHECKING:
    from handrail_kit.records.rules import PackCheck, PackRule

__all__ = ["RISK_PACK", "VENDORED_PACKS", "Rules"]

RISK_PACK = "risk"
"""The pack whose rules name classes of ordinary work, which a team can choose to be asked about."""
VENDORED_PACKS = ".handrail/packs"
"""The folder of a project into which packs from git are copied."""


@provided_by("rules")
class Rules(Protocol):
    """The rules that come from packs and from policy files."""

    def in_force(self) -> list[PackRule]:
        """Every rule that applies in this project."""

    def knows_program(self, name: str) -> bool:
        """Whether an installed pack has a rule for this program."""

    def problems(self) -> list[str]:
        """A sentence for each pack that cannot be loaded, and for each id that is used twice."""

    def block_once(self, finding: Finding) -> Finding:
        """The finding as a denial, or as a warning if it already stopped this call this session."""

    def verify(self, path: Path) -> PackCheck:
        """Test a pack file's examples, without running any. Raises if the file is not valid."""
