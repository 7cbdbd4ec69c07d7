"""The rule packs in force, and the check of a pack against its own examples."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from handrail import Finding, provided_by

__all__ = ["RISK_PACK", "VENDORED_PACKS", "PackCheck", "PackRule", "Rules"]

RISK_PACK = "risk"
"""The pack whose rules name classes of ordinary work, which a team can choose to be asked about."""
VENDORED_PACKS = ".handrail/packs"
"""The folder of a project into which packs from git are copied."""


@dataclass(frozen=True)
class PackRule:
    """One rule as its pack defines it, before the policy's overrides."""

    id: str
    verdict: str
    """`pass`, `warn`, `ask`, `deny`, `block-once`, `require-override` or `end-session`."""
    level: str
    """The lowest level of strictness at which the rule applies."""
    reason: str
    advice: str
    pack: str
    """The name of its pack."""
    origin: str
    """`installed`, `machine`, `user` or `project`."""
    file: Path


@dataclass(frozen=True)
class PackCheck:
    """The result of testing a pack's rules against their examples."""

    pack: str
    rules: int = 0
    examples: int = 0
    failures: tuple[str, ...] = ()
    """A sentence for each example that gave the wrong result."""
    untested: tuple[str, ...] = ()
    """The ids of the rules that lack an example to stop or an example to pass."""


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
