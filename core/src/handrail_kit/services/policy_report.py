"""The `PolicyReport` service: the policy in force, and what a proposed policy would change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any, Protocol

from handrail import Verdict, provided_by

__all__ = [
    "REPLAYED_EVENT",
    "ChangedCall",
    "LoosenedSetting",
    "PolicyReport",
    "ProposalCheck",
    "Replay",
    "Setting",
    "SettingChange",
]

REPLAYED_EVENT = "PolicyReplay"
"""The `Event.name` of a replayed call. Temporary waivers, such as a pause, must ignore it."""


@dataclass(frozen=True)
class Setting:
    """One value of the policy in force, as a redacted JSON value."""

    key: str
    value: Any
    origins: list[str]
    """The files or the variable that gave the value. The list is empty for a default."""


@dataclass(frozen=True)
class LoosenedSetting:
    """A value in the user's or the project's policy that reduces protection."""

    path: Path
    key: str
    value: Any
    granted: bool
    """Whether the value is in force."""
    grantable: bool
    """False if only the user may set the value, or if the machine-wide policy forbids it."""
    state: str
    """The same facts in words, such as "waits for trust"."""


@dataclass(frozen=True)
class SettingChange:
    """A value that a proposal would change."""

    key: str
    before: Any
    after: Any
    needs_trust: bool


@dataclass(frozen=True)
class ChangedCall:
    """A logged call that a proposal would stop, or would no longer stop."""

    id: str
    """The id of one of the call's log entries."""
    call: str
    count: int
    """How often the call was made."""
    before: Verdict
    after: Verdict
    rules: list[str]


@dataclass(frozen=True)
class Replay:
    """The result of judging logged calls under a proposal. Lists start with the most frequent."""

    calls: int
    skipped: int
    """The number of calls whose command was truncated in the log, or whose folder is gone."""
    stopped: list[ChangedCall]
    freed: list[ChangedCall]


@dataclass(frozen=True)
class ProposalCheck:
    """Whether a proposed policy file is valid and, if so, what it would change."""

    valid: bool
    target: Path
    """The policy file that the proposal would replace."""
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    changes: list[SettingChange] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """The keys that have no effect, because this file is not allowed to set them."""
    replay: Replay | None = None
    """None if the proposal is invalid or no audit log is installed."""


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
