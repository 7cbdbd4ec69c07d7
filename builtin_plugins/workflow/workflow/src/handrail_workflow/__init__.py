"""Tickets, phase gates, scope, test-first, evidence and receipts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from handrail import (
    Check,
    Command,
    Context,
    EventKind,
    Finding,
    Gate,
    Occasion,
    RuleInfo,
    Run,
    Service,
    Verdict,
    hookimpl,
    lazy,
)
from handrail_kit.services.knowledge import Knowledge
from handrail_kit.services.tickets import Tickets
from handrail_kit.services.verifier import Verifier
from handrail_kit.tool_calls import is_read_only

if TYPE_CHECKING:
    from handrail.settings import Section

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
        "Write and validate a ticket's receipt, which summarises its work.",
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
_RULES = {
    Verdict.DENY: {
        "ticket": "An edit makes a ticket unreadable, or the active ticket is unreadable.",
        "scope": "An edit lies outside the ticket's scope.",
        "phase": "Code is edited, or a phase is entered, before the ticket is ready for it.",
        "untracked": "Work larger than a patch has no ticket, and `require_ticket` is set.",
        "red": "A code edit comes before any observed test run.",
        "done": "A ticket is marked done by hand.",
        "evidence": "An edit changes an evidence file, which only Handrail may write.",
        "verdict": "A turn that changed code ends without CONFIDENT or BLOCKED.",
        "unverified": "A turn ends CONFIDENT without passing evidence.",
    },
    Verdict.ASK: {
        "weaken": "A change silences a linter, or makes lint or CI settings laxer.",
        "loosen": "A change loosens or cancels a ticket, waives a gate, or accepts changed tests.",
        "checkpoint": "The work has changed more files than its checkpoint.",
    },
    Verdict.WARN: {"size": "The work has outgrown its ticket's type."},
}

requires = ("shell",)


def _rules(context: Context) -> Iterable[RuleInfo]:
    for verdict, summaries in _RULES.items():
        yield from (RuleInfo(f"workflow.{name}", verdict, text) for name, text in summaries.items())


def _skip_read_only(target: str) -> Callable[[Context], list[Finding] | None]:
    """Wrap a gate so that read-only calls, which are the majority, import no workflow code."""
    check = lazy(target)

    def gate(context: Context) -> list[Finding] | None:
        runs = (effect for effect in context.effects if isinstance(effect, Run))
        matters = not is_read_only(context) or any(run.program == "handrail" for run in runs)
        return check(context) if matters and context.repo else None

    return gate


@hookimpl
def handrail_gates() -> list[Gate]:
    checks = {
        (EventKind.BEFORE_TOOL,): _skip_read_only("handrail_workflow.gates.before:check"),
        (EventKind.AFTER_TOOL,): _skip_read_only("handrail_workflow.gates.after:check"),
        (EventKind.STOP,): lazy("handrail_workflow.gates.turns:at_stop"),
        (EventKind.PROMPT, EventKind.SESSION_END): lazy(
            "handrail_workflow.gates.turns:at_boundary"
        ),
    }
    return [
        Gate("workflow", check, events, enrolled_only=True, timeout=15, rules=_rules)
        for events, check in checks.items()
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
    from handrail_workflow.settings import Docs, OutsideEvidence, Paths, Verify, Workflow

    return [Workflow, Verify, Paths, Docs, OutsideEvidence]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check] | None:
    if not context.enrolled:
        return None
    if not context.repo:
        return [Check("workflow", "warn", "Tickets and evidence need git.", "Run `git init`.")]
    if occasion == "status":
        from handrail_workflow.status import current_ticket

        return current_ticket(context)
    from handrail_workflow.health import checks

    return checks(occasion, context)


def _tickets(context: Context) -> Tickets:
    from handrail_workflow.services.tickets import ProjectTickets

    return ProjectTickets(context)


def _verifier(context: Context) -> Verifier:
    from handrail_workflow.services.verifier import ProjectVerifier

    return ProjectVerifier(context)


def _knowledge(context: Context) -> Knowledge:
    from handrail_workflow.services.knowledge import ProjectKnowledge

    return ProjectKnowledge(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [
        Service(Tickets, _tickets),
        Service(Verifier, _verifier),
        Service(Knowledge, _knowledge),
    ]
