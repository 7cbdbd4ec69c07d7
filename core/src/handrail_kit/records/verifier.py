"""The records of the `Verifier` service."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

__all__ = ["CheckResult", "CheckStatus", "PlannedCheck", "Verification"]

CheckStatus = Literal["passed", "failed", "warning", "not run"]
"""Only `failed` fails a verification."""


@dataclass(frozen=True)
class PlannedCheck:
    """A command that a verification would run."""

    kind: str
    command: str
    folder: str
    source: str
    """Where the command comes from, such as `tox`, `CI` or `package.json`."""
    obstacle: str
    """Why the command cannot be run, or an empty string."""


@dataclass(frozen=True)
class CheckResult:
    """The result of one check."""

    kind: str
    """What was checked, such as `test`, `lint` or `types`."""
    command: str
    """The command that ran, with secrets masked. It is empty for a check that needs none."""
    folder: str
    status: CheckStatus
    exit_code: int | None
    counts: Mapping[str, int] | None
    """The numbers of `passed`, `failed` and `skipped` tests, if the runner printed them."""
    seconds: float
    note: str
    output: str
    """The end of a failed command's output, with secrets masked."""


@dataclass(frozen=True)
class Verification:
    """The results of all of a project's checks."""

    passed: bool
    checks: tuple[CheckResult, ...]
