"""A second agent's review, bound to the content that it saw."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Command, hookimpl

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
