"""The records of the `PolicyReport` service."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handrail import Verdict

__all__ = ["ChangedCall", "LoosenedSetting", "ProposalCheck", "Replay", "Setting", "SettingChange"]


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
