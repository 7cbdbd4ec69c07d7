"""The `Verifier` service: runs the project's own checks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from handrail import provided_by

__all__ = [
    "EXISTING_TESTS",
    "CheckResult",
    "CheckStatus",
    "PlannedCheck",
    "Verification",
    "Verifier",
]

EXISTING_TESTS = "existing tests"
"""The kind of the check that compares the tests with those of the base."""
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


@provided_by("workflow")
class Verifier(Protocol):
    """Runs the project's programs, so only commands may use it. Hooks must not."""

    def plan(self) -> list[PlannedCheck]:
        """Return the project's checks without running them."""

    def verify(
        self, *, offline: bool = False, base: str | None = None, accept_tests: bool = False
    ) -> Verification:
        """Run the checks as `handrail verify --no-write` does. No evidence is recorded.

        With `base`, the work since the branch left that ref is compared with it, and each test
        that passed there must still pass, unless `accept_tests` is set. Without `base`, every
        failing test counts, even one that failed before.
        """
