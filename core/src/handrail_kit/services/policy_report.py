"""The `PolicyReport` service: the policy in force, and what a proposed policy would change."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.policy_report import LoosenedSetting, ProposalCheck, Setting

__all__ = ["REPLAYED_EVENT", "PolicyReport"]

REPLAYED_EVENT = "PolicyReplay"
"""The `Event.name` of a replayed call. Temporary waivers, such as a pause, must ignore it."""


@provided_by("policy")
class PolicyReport(Protocol):
    """Describes the policy of the context's project. It changes nothing."""

    def settings(self) -> list[Setting]:
        """Every setting of every installed plugin."""

    def loosenings(self) -> list[LoosenedSetting]:
        """Every loosening, from any file, whether or not it is in force."""

    def trial_end(self) -> date | None:
        """The last day of trial mode, while trial mode is on."""

    def check_proposal(
        self,
        file: Path,
        *,
        for_user: bool,
        since: datetime,
        progress: Callable[[int, int], None] | None = None,
    ) -> ProposalCheck:
        """Validate a proposal and replay the calls that were logged since a time.

        `progress` is called with the number of distinct calls replayed so far, and their total.
        """
