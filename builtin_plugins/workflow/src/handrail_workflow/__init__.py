"""Tickets, phase gates, scope, test-first, evidence and receipts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from handrail import (
    Check,
    Command,
    Context,
    EventKind,
    Gate,
    Occasion,
    RuleInfo,
    Verdict,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from handrail.settings import Section

_GATES = {
    "before:check": (EventKind.BEFORE_TOOL,),
    "after:check": (EventKind.AFTER_TOOL,),
    "turns:at_stop": (EventKind.STOP,),
    "turns:at_boundary": (EventKind.PROMPT, EventKind.SESSION_END),
}
_COMMANDS = {
    "ticket": (
        "Open, advance and close tickets.",
        "new fix-login --type patch",
        "list --all",
        "advance --to implement",
        "close K7QM2D",
    ),
    "scope": (
        "Declare which files the work may change, and its plan.",
        "set --goal 'Export to CSV' --in src/export/ --out src/billing/",
        "add src/cli.py",
    ),
    "verify": ("Run the project's checks and record the evidence.", "", "--no-write --json"),
    "receipt": (
        "Write and validate the account of a ticket's work.",
        "fill K7QM2D",
        "validate K7QM2D",
    ),
    "knowledge": (
        "Keep the project's learnings, principles, personas, glossary and surfaces.",
        "",
        "learn 'Dates are UTC' --covers 'time zones in exports'",
        "template decision",
    ),
}

_RULES = (
    RuleInfo(
        "workflow.ticket", Verdict.DENY, "An edit breaks a ticket, or is made under a broken one."
    ),
    RuleInfo("workflow.scope", Verdict.DENY, "An edit lies outside the ticket's scope."),
    RuleInfo(
        "workflow.phase",
        Verdict.DENY,
        "Code, or a later phase, comes before what the ticket needs.",
    ),
    RuleInfo("workflow.red", Verdict.DENY, "A code edit comes before any observed test run."),
    RuleInfo("workflow.done", Verdict.DENY, "A ticket is marked done by hand."),
    RuleInfo("workflow.evidence", Verdict.DENY, "An edit to evidence, which only Handrail writes."),
    RuleInfo("workflow.weaken", Verdict.ASK, "A change makes the checks easier to pass."),
    RuleInfo("workflow.loosen", Verdict.ASK, "A change loosens a ticket, or waives a gate."),
    RuleInfo(
        "workflow.checkpoint", Verdict.ASK, "The work has changed more files than its checkpoint."
    ),
    RuleInfo("workflow.size", Verdict.WARN, "The work has outgrown its ticket's type."),
    RuleInfo(
        "workflow.verdict",
        Verdict.DENY,
        "A turn that changed files ends without CONFIDENT or BLOCKED.",
    ),
    RuleInfo(
        "workflow.unverified", Verdict.DENY, "A turn ends CONFIDENT without passing evidence."
    ),
)


@hookimpl
def handrail_gates() -> list[Gate]:
    return [
        Gate(
            "workflow",
            lazy(f"handrail_workflow.gates.{target}"),
            events,
            True,
            timeout=15,
            rules=lambda _: _RULES,
        )
        for target, events in _GATES.items()
    ]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            name,
            f"handrail_workflow.commands.{name}:{name}",
            summary,
            tuple(f"handrail {name} {example}".rstrip() for example in examples),
            area="Workflow",
        )
        for name, (summary, *examples) in _COMMANDS.items()
    ]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_workflow.settings import Docs, Paths, Verify, Workflow

    return [Workflow, Verify, Paths, Docs]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check] | None:
    if not context.enrolled:
        return None
    from handrail_workflow.health import checks

    return checks(occasion, context)


@hookimpl
def handrail_needs() -> list[str]:
    return ["shell"]
