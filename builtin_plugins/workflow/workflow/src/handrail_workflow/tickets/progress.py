"""Works out what a ticket has changed, what keeps it open, and what its next step is."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from handrail import HandrailError, cached_property
from handrail_kit.services.reviews import Reviews
from handrail_kit.services.verifier import EXISTING_TESTS
from handrail_workflow.content import Content, Diff
from handrail_workflow.discipline import cycle, weakening
from handrail_workflow.evidence import document, providers
from handrail_workflow.layout import Layout
from handrail_workflow.settings import Review
from handrail_workflow.tickets import catalog, limits, phases
from handrail_workflow.tickets.ticket import Ticket


class Obstacle(NamedTuple):
    """One reason why a ticket cannot be closed, with the step that removes it."""

    code: str
    """`phase`, `children`, `evidence`, `size`, `scope`, `weakening`, `red-green`, `audit` or
    `review`.
    """
    message: str
    remedy: str


def waive_advice(ticket: Ticket, subject: str) -> str:
    return f"`handrail ticket waive {ticket.id} {subject} REASON`, which needs a person's approval"


def size_advice(ticket: Ticket | None, needed: str) -> str:
    if not ticket:
        return f"Open a ticket: `handrail ticket new SLUG --type {needed}`."
    retype = f"`handrail ticket set {ticket.id} --type {needed}`"
    return f"Run {retype}. For a mechanical change, run {waive_advice(ticket, 'size')}."


def planning_advice(layout: Layout, ticket: Ticket) -> str:
    if catalog.open_blockers(layout, ticket):
        return "Finish what it is blocked on first."
    advance = f"`handrail ticket advance {ticket.id} --to implement`"
    if not phases.gaps(layout, ticket):
        return f"Run {advance}."
    return f"Fill in what is missing in {layout.context.name(ticket.folder)}/, then run {advance}."


CHANGED_TESTS_ADVICE = (
    "Restore these tests and fix the code. If the behaviour is meant to change, ask a person to "
    "approve `handrail verify --accept-tests REASON`."
)


def _evidence_advice(ticket: Ticket, problem: str) -> str:
    if problem.startswith(EXISTING_TESTS):
        return CHANGED_TESTS_ADVICE
    verb = "Make the checks pass, then run" if "failed" in problem else "Run"
    return f"{verb} `handrail verify {ticket.id}`."


class Progress:
    """The state of one ticket's work.

    It is computed from the project's files, so it is the same in a hook, in a sandbox and in CI.
    """

    def __init__(self, layout: Layout, ticket: Ticket) -> None:
        self.layout, self.ticket = layout, ticket

    @cached_property
    def content(self) -> Content:
        return Content(self.layout)

    @cached_property
    def diff(self) -> Diff:
        """The ticket's changes, without files that only another active ticket has in its scope."""
        diff = self.content.since(self.ticket.record.base, self.ticket.record.already_changed)
        loose = [name for name in diff.files if not limits.declares(self.ticket, name)]
        tickets = catalog.all_tickets(self.layout, archived=False) if loose else []
        for name in limits.declared_by((other for other in tickets if other.active), loose):
            del diff.files[name]
        return diff

    @cached_property
    def weakenings(self) -> list[weakening.Weakening]:
        names = (name for name in self.diff.files if weakening.concerns(self.layout, name))
        return weakening.find(self.layout, self.diff.texts(names))

    @property
    def outside_scope(self) -> list[str]:
        return [n for n in self.diff.files if limits.outside_scope(self.layout, self.ticket, n)]

    @cached_property
    def turned_green(self) -> list[str]:
        return cycle.turned_green(self.ticket, self.content)

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """Everything that keeps the ticket open, in the order in which to deal with it."""
        layout, ticket = self.layout, self.ticket
        found = list(self._open_children())
        if ticket.type == "epic":
            return found
        remedy = planning_advice(layout, ticket)
        found += [Obstacle("phase", gap, remedy) for gap in phases.before_code(layout, ticket)]
        found += self._exceeded_limits()
        if ticket.record.last_outcome != "red":  # While tests fail, making them pass comes first.
            found += self._missing_red()
        if problem := document.problem(layout, ticket, self.content):
            found.append(Obstacle("evidence", problem, _evidence_advice(ticket, problem)))
        found = found or list(self._missing_red())
        return found or [
            *self._missing_audit(),
            *self._missing_providers(),
            *self._missing_review(),
        ]

    def _open_children(self) -> Iterator[Obstacle]:
        children = catalog.children(self.layout, self.ticket)
        if self.ticket.type == "epic" and not children:
            remedy = f"Add them: `handrail ticket new SLUG --parent {self.ticket.id}`."
            yield Obstacle("children", "an epic closes with its children, and has none", remedy)
        for id_ in (child.id for child in children if not child.finished):
            yield Obstacle("children", f"its child {id_} is open", f"Close or cancel {id_}.")

    def _exceeded_limits(self) -> Iterator[Obstacle]:
        ticket = self.ticket
        needed, why = limits.outgrown(self.layout, ticket, self.diff.code_lines)
        if needed:
            message = f"the change has outgrown a {ticket.type}: {why}"
            yield Obstacle("size", message, size_advice(ticket, needed))
        widen = "Undo that, or run `handrail scope add PATH`, which needs a person's approval."
        for name in self.outside_scope:
            yield Obstacle("scope", f"{name} is outside its scope", widen)
        remedy = f"Undo that, or run {waive_advice(ticket, 'weakening')}."
        unwaived = (each for each in self.weakenings if not ticket.waived(each.subject))
        yield from (Obstacle("weakening", str(each), remedy) for each in unwaived)

    def _missing_red(self) -> Iterator[Obstacle]:
        ticket = self.ticket
        needs_red = ticket.type in ("task", "feature") and not ticket.waived("red-green")
        if not needs_red or self.turned_green:
            return
        names = self.diff.files or self.content.since(ticket.record.base).files
        if not any(map(self.layout.needs_test, names)):  # Docs or settings have nothing to prove.
            return
        message = "no test has been seen to fail and then pass"
        if ticket.record.reds:
            message += " through a change to the code (undoing a breakage does not count)"
        remedy = (
            "Run a test that fails without the change (undo the change for one run), "
            "then make it pass. If behaviour is unchanged, ask a person to approve "
            f"`handrail ticket set {ticket.id} --type refactor --force`."
        )
        yield Obstacle("red-green", message, remedy)

    def _missing_audit(self) -> Iterator[Obstacle]:
        ticket = self.ticket
        if (
            not self.layout.settings.require_audit
            or ticket.type == "patch"
            or ticket.waived("audit")
        ):
            return
        evidence = document.load(self.layout, ticket)
        audits = [check for check in evidence.checks if check.kind == "audit"] if evidence else []
        if not audits or any(check.status != "passed" for check in audits):
            remedy = (
                "Run `handrail verify` with a network. If it lists no audit, a person must name "
                "one as `audit` under `[verify]`."
            )
            yield Obstacle("audit", "the project requires an audit, and none has passed", remedy)

    def _missing_providers(self) -> Iterator[Obstacle]:
        if self.ticket.type == "patch" or self.ticket.waived("audit"):
            return
        for name in providers.missing(self.ticket, self.content):
            command = f"handrail receipt attach --provider {shlex.quote(name)} --commit HEAD"
            remedy = f"Commit the work, have {name} check that commit, then run `{command}`."
            yield Obstacle("audit", f"the present content has no evidence from {name}", remedy)

    def _missing_review(self) -> Iterator[Obstacle]:
        ticket, required = self.ticket, self.layout.settings.require_review
        if required is Review.OFF or ticket.type == "patch" or ticket.waived("review"):
            return
        base = ticket.record.base
        try:
            review = self.layout.context.require(Reviews).status(base)
        except HandrailError as error:
            yield Obstacle("review", f"a review is required: {error.message}", error.hint)
            return
        is_enough, kind = {
            Review.SELF: (True, "review"),
            Review.ANY: (not review.is_self_review, "review by another agent"),
            Review.INDEPENDENT: (review.independent, "independent review"),
        }[required]
        if not (review.passing and is_enough):
            message = f"the present content has no passing {kind}"
            command = f"handrail review run --base={base}" if base else "handrail review run"
            yield Obstacle("review", message, f"Run `{command}`.")

    @property
    def next_step(self) -> str:
        ticket = self.ticket
        if ticket.problem:
            return f"Repair {self.layout.context.name(ticket.path)}: {ticket.problem}."
        if not ticket.active:
            return "" if ticket.finished else f"Begin it with `handrail ticket start {ticket.id}`."
        if not self.obstacles:
            return f"Run `handrail ticket close {ticket.id}`."
        if self.obstacles[0].code in ("evidence", "red-green") and not self.diff.code_lines:
            if ticket.type == "patch" and not self.diff.files:
                return "Make the change, then run `handrail verify`."
            if ticket.type == "refactor" and not ticket.record.runs:
                return "Run `handrail verify`, to show that the tests pass before the change."
            if ticket.type in ("task", "feature") and not ticket.record.reds:
                return "Write a test that fails without the change, and run it."
        return self.obstacles[0].remedy
