"""Tickets, phase gates, scope, test-first, evidence and receipts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from handrail import Check, Command, Context, EventKind, Gate, Occasion, hookimpl, lazy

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


@hookimpl
def handrail_gates() -> list[Gate]:
    return [
        Gate("workflow", lazy(f"handrail_workflow.gates.{target}"), events, True, timeout=15)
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
