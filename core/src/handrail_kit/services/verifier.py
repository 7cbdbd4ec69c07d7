"""The `Verifier` service: runs the project's own checks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail_kit.records.verifier import PlannedCheck, Verification

__all__ = ["EXISTING_TESTS", "Verifier"]

EXISTING_TESTS = "existing tests"
"""The kind of the check that compares the tests with those of the base."""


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
