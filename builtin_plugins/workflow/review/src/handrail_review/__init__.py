"""Has a second agent review the work, and remembers which content each verdict is about."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from handrail import Command, Context, Service, hookimpl
from handrail_kit.services.reviews import Reviews

if TYPE_CHECKING:
    from handrail.settings import Section

requires = ("secrets",)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "review",
            "handrail_review.cli:review",
            "Have another agent review the diff, a plan or scenarios.",
            (
                "handrail review run",
                "handrail review run plan --file docs/plan.md",
                "handrail review status --json",
            ),
            area="Workflow",
        )
    ]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_review.settings import Review

    return [Review]


def _reviews(context: Context) -> Reviews:
    from handrail_review.records import StoredReviews

    return StoredReviews(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(Reviews, _reviews)]
