"""Records each session's changes, reports what a call destroyed, and undoes it.

docs/undo.md describes the behaviour. To read the code, start with `model.py` (what is recorded),
`observing.py` (one look at a project) and `gate.py` (what happens at each event).
"""

from typing import TYPE_CHECKING, Any

from handrail import (
    Check,
    Command,
    Context,
    Decision,
    EventKind,
    Finding,
    Gate,
    Occasion,
    Recorder,
    RuleInfo,
    Service,
    Verdict,
    hookimpl,
)
from handrail_kit.rule_ids import FILES_LOST
from handrail_kit.services.checkpoints import Checkpoints
from handrail_kit.tool_calls import is_read_only

if TYPE_CHECKING:
    from handrail.settings import Section

requires = ("shell",)

_RULES = (
    RuleInfo(
        "checkpoints.unkept",
        Verdict.ASK,
        "A call would destroy uncommitted work that no checkpoint can keep.",
    ),
    RuleInfo("checkpoints.failed", Verdict.WARN, "No checkpoint could be taken."),
    RuleInfo(FILES_LOST, Verdict.WARN, "A call destroyed a person's work."),
)
_AFTER_EVENTS = (EventKind.AFTER_TOOL, EventKind.STOP, EventKind.PROMPT, EventKind.SESSION_START)


def _before_tool(context: Context) -> list[Finding]:
    if is_read_only(context):
        return []
    from handrail_checkpoints.gate import before_tool

    return list(before_tool(context))


def _after_event(context: Context) -> list[Finding]:
    tool = context.event.tool
    if tool and tool.kind in ("read", "fetch", "internal") and is_read_only(context):
        return []
    from handrail_checkpoints.gate import after_event

    return list(after_event(context))


def _note_decision(context: Context, decision: Decision) -> None:
    kind, stops = context.event.kind, decision.verdict.stops
    is_stopped_call = kind is EventKind.BEFORE_TOOL and stops and not is_read_only(context)
    if is_stopped_call or (kind is EventKind.STOP and not stops):
        from handrail_checkpoints.gate import note_decision

        note_decision(context, decision)


def _service(context: Context) -> Checkpoints:
    from handrail_checkpoints.service import ProjectCheckpoints

    return ProjectCheckpoints(context)


@hookimpl
def handrail_gates() -> list[Gate]:
    return [
        Gate("checkpoints", _before_tool, timeout=20, rules=lambda _: _RULES),
        Gate("losses", _after_event, events=_AFTER_EVENTS, timeout=20),
    ]


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("checkpoints", _note_decision)]


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(Checkpoints, _service)]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "checkpoints",
            "handrail_checkpoints.listing:checkpoints",
            "List the checkpoints, or show what changed after one.",
            ("handrail checkpoints", "handrail checkpoints 3fa9c2d1"),
            people_only=("checkpoints --purge",),
            area="Every day",
        ),
        Command(
            "diff",
            "handrail_checkpoints.listing:diff",
            "Show everything that a session changed, committed or not.",
            ("handrail diff", "handrail diff --since 8h"),
            area="Every day",
        ),
        Command(
            "undo",
            "handrail_checkpoints.undo:undo",
            "Restore what the last loss took, or take back a call or a whole session.",
            (
                "handrail undo",
                "handrail undo 3fa9c2d1 --yes",
                "handrail undo --path src/app.py",
                "handrail undo --since 8h",
            ),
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
