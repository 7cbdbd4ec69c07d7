"""The documents that a ticket needs before it can enter each phase."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from handrail import lazy_pattern
from handrail_workflow.layout import Layout, read
from handrail_workflow.tickets import catalog
from handrail_workflow.tickets.ticket import PHASES, Ticket

SPEC, SCENARIOS, PLAN = "spec.md", "test-definitions.md", "impl-plan.md"
PLAN_SECTIONS = (
    *("Approach", "Decisions", "Design alignment"),
    *("Known deviations", "Assessment triggers"),
)
_SCOPE_OPTIONS = {"scope": "--covers", "out_of_scope": "--non-goal", "done_when": "--done-when"}
_RULE = lazy_pattern(r"^#{3,5} +((?:\S*\.)?(?:R|AC)\d+)\b", re.MULTILINE)
_SCENARIO = lazy_pattern(r"^[# \t]*Scenario(?: Outline)?: *\S", re.MULTILINE)
_SKIP = lazy_pattern(r"^[ \t]*skip: *\S", re.MULTILINE | re.IGNORECASE)


def _written(text: str) -> str:
    """Return a document without its template comments and its unfilled `{{blank}}` lines."""
    first, *commented = text.replace("\N{NO-BREAK SPACE}", " ").split("<!--")
    text = first + "".join(part.partition("-->")[2] for part in commented)
    unfilled = r"^.*\{\{.*$|^[^\w\n]*(?:TODO|TBD)[^\w\n]*$"
    return re.sub(unfilled, "", text, flags=re.MULTILINE)


def _section(text: str, title: str) -> str:
    """Return the text under the second-level heading that contains `title`."""
    for part in re.split(r"^## ", text, flags=re.MULTILINE)[1:]:
        heading, _, body = part.partition("\n")
        if title.lower() in heading.lower():
            return body.strip()
    return ""


def _ready(layout: Layout, ticket: Ticket) -> Iterator[str]:
    for key, option in _SCOPE_OPTIONS.items():
        if not ticket.values(key):
            yield f"ticket.md has no `{key}` (`handrail scope set {option} TEXT`)"
    spec = _written(ticket.file(SPEC))
    jobs = _section(spec, "Jobs to be done")
    if not jobs:
        yield f"{SPEC} has nothing under `## Jobs To Be Done`"
    if not (_RULE.search(spec) or _section(spec, "Rules") or _SKIP.search(jobs)):
        yield f"{SPEC} has no rule (`#### R1: ...` under a job)"
    # Tickets that were specified before inspiration was asked for stay valid.
    is_asked = ticket.value("inspiration_contract") or ticket.phase == "intake"
    if is_asked and not _section(spec, "Inspiration"):
        yield f"{SPEC} has nothing under `## Product Inspiration`"


def _scenarios(layout: Layout, ticket: Ticket) -> str:
    """Return the ticket's scenarios, followed by the `.feature` files that they name."""
    text = _written(ticket.file(SCENARIOS))
    named = [word for word in re.split(r"[^\w./-]+", text) if word.rstrip(".").endswith(".feature")]
    paths = [layout.resolve(name.rstrip(".")) for name in dict.fromkeys(named)]
    return "\n".join([text, *(ticket.proposed.get(path) or read(path) for path in paths)])


def _has_scenarios(layout: Layout, ticket: Ticket) -> Iterator[str]:
    if not _SCENARIO.search(_scenarios(layout, ticket)):
        yield f"{SCENARIOS} has no scenario (`### Scenario: ...`)"


def _rules_covered(layout: Layout, ticket: Ticket) -> Iterator[str]:
    first = ticket.record.first_phase or ticket.phase
    if first in PHASES[PHASES.index("plan-implementation") :]:
        # The ticket had passed this phase before Handrail first saw it.
        return
    text = _scenarios(layout, ticket)
    if not _SCENARIO.search(text):
        return
    if not re.search(r"\bThen\b\W{1,9}\w", text, re.IGNORECASE):
        yield f"{SCENARIOS} has no scenario with an expected outcome (`Then ...`)"
    mentioned = set(re.findall(r"\b(?:R|AC)\d+\b", text))
    for rule in _RULE.findall(_written(ticket.file(SPEC))):
        if rule.rpartition(".")[2] not in mentioned:
            yield f"{SCENARIOS} names no scenario for the rule {rule}"


def _planned(layout: Layout, ticket: Ticket) -> Iterator[str]:
    plan = _written(ticket.file(PLAN))
    if not re.search(r"^\*\*Status:\*\* *(planned|implemented)\b", plan, re.MULTILINE):
        yield f"{PLAN} has no `**Status:** planned` line"
    if empty := [title for title in PLAN_SECTIONS if not _section(plan, title)]:
        yield f"{PLAN} has nothing under: {', '.join(empty)} (write it, or `skip: REASON`)"


_TO_LEAVE: dict[str, Callable[[Layout, Ticket], Iterator[str]]] = {
    "intake": _ready,
    "define-behavior": _has_scenarios,
    "scenario-gate": _rules_covered,
    "plan-implementation": _planned,
}


def gaps(layout: Layout, ticket: Ticket, phase: str = "implement") -> list[str]:
    """List what the ticket lacks to be in `phase`, whichever phase its front matter states."""
    if phase == "intake":
        return []
    blockers = catalog.open_blockers(layout, ticket)
    found = [f"it is blocked on {blocker.id}, which is not done" for blocker in blockers]
    skipped = ticket.reasons("phase_skips")
    if ticket.type != "feature":
        return found
    for earlier in PHASES[: PHASES.index(phase)]:
        if earlier in _TO_LEAVE and earlier not in skipped:
            found += _TO_LEAVE[earlier](layout, ticket)
    return found


def following(ticket: Ticket) -> str:
    """Return the phase that comes after the ticket's present one."""
    phases = PHASES if ticket.type == "feature" else ("intake", "implement", "verify", "done")
    return next((p for p in phases if PHASES.index(p) > PHASES.index(ticket.phase)), "done")


def before_code(layout: Layout, ticket: Ticket) -> list[str]:
    """List what must still be done before any code may be written."""
    found = gaps(layout, ticket)
    is_early = PHASES.index(ticket.phase) < PHASES.index("implement")
    if ticket.type == "feature" and is_early and not found:
        return [f"it is still in the phase {ticket.phase}"]
    return found
