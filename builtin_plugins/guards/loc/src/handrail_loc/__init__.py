"""Size gates for enrolled projects: file length, large changes and uncommitted lines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import (
    Check,
    Context,
    EventKind,
    FileGate,
    Gate,
    Occasion,
    RuleInfo,
    Verdict,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from handrail.settings import Section

_RULES = (
    RuleInfo(
        "loc.file-length",
        Verdict.DENY,
        "A new file is too long, or a long file grows by more than `max_growth_lines`.",
    ),
    RuleInfo(
        "loc.large-change",
        Verdict.ASK,
        "One call adds many lines. It only warns without `confirm_large_changes`.",
    ),
    RuleInfo(
        "loc.uncommitted",
        Verdict.DENY,
        "More is added while `max_uncommitted_lines` are uncommitted.",
    ),
)

requires = ("shell",)


@hookimpl
def handrail_gates() -> list[Gate | FileGate]:
    after = (EventKind.AFTER_TOOL,)
    return [
        Gate(
            "file size",
            lazy("handrail_loc.sizes:before_tool"),
            enrolled_only=True,
            rules=lambda _: _RULES,
        ),
        Gate("file size", lazy("handrail_loc.sizes:after_tool"), after, enrolled_only=True),
        Gate("uncommitted lines", lazy("handrail_loc.uncommitted:check"), enrolled_only=True),
        FileGate("loc", lazy("handrail_loc.sizes:check_files"), enrolled_only=True),
    ]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_loc.settings import Loc

    return [Loc]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    if occasion != "brief" or not context.enrolled:
        return None
    from handrail_loc.settings import Loc

    limits = context.settings(Loc)
    message = (
        f"Keep new files within {limits.max_file_lines} lines, "
        f"and commit before {limits.max_uncommitted_lines} lines are uncommitted."
    )
    return [Check("size", "info", message)]
