"""Generates a map of modules and dependencies, and linter rules that enforce the map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Check, Command, Context, Occasion, hookimpl

if TYPE_CHECKING:
    from handrail.settings import Section


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "architecture",
            "handrail_architecture.cli:architecture",
            "Map the project's modules and dependencies, or check the map for drift.",
            (
                "handrail architecture",
                "handrail architecture --check",
                "handrail architecture --rules",
            ),
            area="Project knowledge",
        )
    ]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_architecture.settings import Architecture

    return [Architecture]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    if occasion not in ("doctor", "report"):
        return None
    from handrail_architecture.cli import health

    return health(context, "fail" if occasion == "report" else "warn")
