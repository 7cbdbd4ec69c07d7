"""Keeps what git could not give back before each call, and undoes losses."""

from typing import TYPE_CHECKING

from handrail import Check, Command, Context, Finding, Gate, Occasion, RuleInfo, Verdict, hookimpl
from handrail_kit.tool_calls import is_read_only

if TYPE_CHECKING:
    from handrail.settings import Section

_RULES = (
    RuleInfo(
        "checkpoints.unkept",
        Verdict.ASK,
        "A delete of uncommitted work that no checkpoint can keep.",
    ),
    RuleInfo("checkpoints.failed", Verdict.WARN, "No checkpoint could be taken before a call."),
)

requires = ("shell",)


def _before_tool(context: Context) -> list[Finding]:
    if is_read_only(context):
        return []
    from handrail_checkpoints.gate import check

    return list(check(context))


@hookimpl
def handrail_gates() -> list[Gate]:
    return [Gate("checkpoints", _before_tool, timeout=20, rules=lambda _: _RULES)]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "checkpoints",
            "handrail_checkpoints.commands:checkpoints",
            "List the checkpoints, or show what changed after one.",
            ("handrail checkpoints", "handrail checkpoints 3fa9c2d1"),
            area="Every day",
        ),
        Command(
            "undo",
            "handrail_checkpoints.commands:undo",
            "Restore what the last loss took, or a chosen checkpoint or paths.",
            ("handrail undo", "handrail undo 3fa9c2d1 --yes", "handrail undo --path src/app.py"),
            area="Every day",
        ),
    ]


@hookimpl
def handrail_settings() -> "list[type[Section]]":
    from handrail_checkpoints.settings import CheckpointSettings

    return [CheckpointSettings]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check]:
    if occasion not in ("status", "doctor"):
        return []
    from handrail_checkpoints.health import checks

    return checks(context, probe=occasion == "doctor")
