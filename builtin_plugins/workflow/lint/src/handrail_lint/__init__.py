"""Lints edited files with the project's own tools, and checks its installed dependencies."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from handrail import (
    Check,
    Command,
    Context,
    EventKind,
    Finding,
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
    RuleInfo("lint.problems", Verdict.WARN, "The linter found problems in an edited file."),
    RuleInfo("lint.not-run", Verdict.WARN, "A linter could not be run."),
    RuleInfo("lint.dependencies", Verdict.WARN, "Dependencies are missing or outdated."),
    RuleInfo("lint.fixed", Verdict.PASS, "Tells the agent that a file was reformatted."),
    RuleInfo("lint.installed", Verdict.PASS, "Tells the agent that dependencies were installed."),
)

requires = ("shell",)


@hookimpl
def handrail_gates() -> list[Gate]:
    after_edit = lazy("handrail_lint.gates:after_edit")
    at_start = lazy("handrail_lint.gates:at_start")

    def after_tool(context: Context) -> Iterable[Finding] | None:
        return after_edit(context) if context.changes else None

    gate = partial(Gate, enrolled_only=True, timeout=25)
    return [
        gate("lint", after_tool, (EventKind.AFTER_TOOL,), rules=lambda _: _RULES),
        gate("dependencies", at_start, (EventKind.SESSION_START,)),
    ]


@hookimpl
def handrail_commands() -> list[Command]:
    summary = "Fix and lint files with the project's own tools, or offer starter configs."
    examples = ("handrail lint", "handrail lint --no-fix src/app.py", "handrail lint --starter")
    return [Command("lint", "handrail_lint.cli:lint", summary, examples, area="Workflow")]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_lint.settings import Lint

    return [Lint]


@hookimpl
def handrail_trust(context: Context) -> list[Path]:
    from handrail_lint.health import files_to_trust

    return files_to_trust(context) if context.enrolled else []


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check] | None:
    if occasion not in ("doctor", "explain") or not context.enrolled:
        return None
    from handrail_lint import health

    return health.doctor(context) if occasion == "doctor" else health.explain(context)
