"""How a ticket's work stands: what it changed, what keeps it open, and what comes next."""

from __future__ import annotations

from typing import NamedTuple

from handrail import HandrailError, cached_property
from handrail_workflow.content import Content, Diff
from handrail_workflow.discipline import cycle, weakening
from handrail_workflow.evidence import document
from handrail_workflow.layout import Layout
from handrail_workflow.settings import Review
from handrail_workflow.tickets import limits, phases, shelf
from handrail_workflow.tickets.ticket import DROPPED, Ticket


class Obstacle(NamedTuple):
    code: str
    """`phase`, `children`, `evidence`, `size`, `scope`, `weakening`, `red-green` or `review`."""
    message: str
    remedy: str


def to_waive(ticket: Ticket, subject: str) -> str:
    return f"`handrail ticket waive {ticket.id} {subject} REASON`, which is put to a person"


def to_grow(ticket: Ticket | None, needed: str) -> str:
    if not ticket:
        return f"Open a ticket: `handrail ticket new SLUG --type {needed}`."
    retype = f"`handrail ticket set {ticket.id} --type {needed}`"
    return f"Run {retype}. For a mechanical change, run {to_waive(ticket, 'size')}."


def to_plan(layout: Layout, ticket: Ticket) -> str:
    if shelf.open_blockers(layout, ticket):
        return "Finish what it is blocked on first."
    advance = f"`handrail ticket advance {ticket.id} --to implement`"
    if not phases.gaps(layout, ticket):
        return f"Run {advance}."
    return f"Fill in what is missing in {layout.context.name(ticket.folder)}/, then run {advance}."


class Standing:
    """Of a ticket, or of the uncommitted change if there is none. It reads only the project."""

    def __init__(self, layout: Layout, ticket: Ticket | None) -> None:
        self.layout, self.ticket = layout, ticket

    @cached_property
    def content(self) -> Content:
        return Content(self.layout)

    @cached_property
    def diff(self) -> Diff:
        if not self.ticket:
            return self.content.since("HEAD")
        diff = self.content.since(self.ticket.record.base, self.ticket.record.already_changed)
        for name in self._others_files(self.ticket, diff):
            del diff.files[name]
        return diff

    def _others_files(self, ticket: Ticket, diff: Diff) -> list[str]:
        """Files that are in the scope of another ticket under way, and not in this one's."""
        loose = [n for n in diff.files if not limits.declares(ticket, n)]
        tickets = shelf.everything(self.layout, archived=False) if loose else []
        others = [other for other in tickets if other.values("files_in") and other.active]
        return [name for name in loose if any(limits.declares(other, name) for other in others)]

    @cached_property
    def weakenings(self) -> list[weakening.Weakening]:
        names = (name for name in self.diff.files if weakening.concerns(self.layout, name))
        return weakening.find(self.layout, self.diff.texts(names))

    @property
    def outside_scope(self) -> list[str]:
        ticket = self.ticket
        return [
            n for n in self.diff.files if ticket and limits.outside_scope(self.layout, ticket, n)
        ]

    @cached_property
    def turned_green(self) -> list[str]:
        return cycle.turned_green(self.ticket, self.content) if self.ticket else []

    @property
    def needs_red(self) -> bool:
        """Work that shows only docs, tests or settings has no behaviour to prove."""
        if not self.ticket or self.ticket.type == "patch" or self.ticket.waived("red-green"):
            return False
        names = self.diff.files or self.content.since(self.ticket.record.base).files
        return any(map(self.layout.needs_test, names))

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """All that keeps the ticket from closing, in the order in which to deal with it."""
        ticket = self.ticket
        assert ticket
        found = self._open_children(ticket)
        if ticket.type == "epic":
            return found
        remedy = to_plan(self.layout, ticket)
        found += [Obstacle("phase", gap, remedy) for gap in phases.before_code(self.layout, ticket)]
        found += self._overreach(ticket)
        if self.needs_red and not self.turned_green and cycle.step(ticket) != "red":
            found.append(self._no_red(ticket))
        if fault := document.fault(self.layout, ticket, self.content.hash):
            mend = "Make them pass, then run" if "failed" in fault else "Run"
            found.append(Obstacle("evidence", fault, f"{mend} `handrail verify {ticket.id}`."))
        if not found and self.needs_red and not self.turned_green:
            found.append(self._no_red(ticket))
        return found or self._unreviewed(ticket)

    def _open_children(self, ticket: Ticket) -> list[Obstacle]:
        children = shelf.children(self.layout, ticket)
        if ticket.type == "epic" and not children:
            remedy = f"Add them: `handrail ticket new SLUG --parent {ticket.id}`."
            return [Obstacle("children", "an epic closes with its children, and has none", remedy)]
        return [
            Obstacle("children", f"its child {child.id} is open", f"Close or cancel {child.id}.")
            for child in children
            if child.active or child.status not in ("done", *DROPPED)
        ]

    def _overreach(self, ticket: Ticket) -> list[Obstacle]:
        found = []
        needed, why = limits.outgrown(self.layout, ticket, self.diff.code_lines)
        if needed:
            message = f"the change has outgrown a {ticket.type}: {why}"
            found.append(Obstacle("size", message, to_grow(ticket, needed)))
        widen = "Undo that, or run `handrail scope add PATH`, which is put to a person."
        found += [Obstacle("scope", f"{n} is outside its scope", widen) for n in self.outside_scope]
        remedy = f"Undo that, or run {to_waive(ticket, 'weakening')}."
        unwaived = (each for each in self.weakenings if not ticket.waived(each.subject))
        return found + [Obstacle("weakening", str(each), remedy) for each in unwaived]

    def _no_red(self, ticket: Ticket) -> Obstacle:
        message = "no test has been seen to fail and then pass"
        if cycle.saw_red(ticket):
            message += " through a change to the code alone"
        remedy = (
            "Run a test that fails without the change (if that is made, undo it for one run), "
            f"then make it pass. If behaviour is unchanged, run {to_waive(ticket, 'red-green')}."
        )
        return Obstacle("red-green", message, remedy)

    def _unreviewed(self, ticket: Ticket) -> list[Obstacle]:
        required = self.layout.settings.require_review
        if required is Review.OFF or ticket.type == "patch" or ticket.waived("review"):
            return []
        base = [f"--base={ticket.record.base}"] if ticket.record.base else []
        try:
            review = self.layout.context.call("review", "status", *base)
        except HandrailError as error:
            return [Obstacle("review", f"a review is required: {error.message}", error.hint)]
        if review.get("passing") and (required is Review.ANY or review.get("independent")):
            return []
        kind = "independent " * (required is Review.INDEPENDENT)
        message = f"the present content has no passing {kind}review"
        return [Obstacle("review", message, f"Run `{' '.join(['handrail review run', *base])}`.")]

    @property
    def next_step(self) -> str:
        ticket = self.ticket
        assert ticket
        if ticket.problem:
            return f"Repair {self.layout.context.name(ticket.path)}: {ticket.problem}."
        if not ticket.active:
            waiting = ticket.status == "backlog"
            return f"Begin it with `handrail ticket start {ticket.id}`." if waiting else ""
        if not self.obstacles:
            return f"Run `handrail ticket close {ticket.id}`."
        if self.obstacles[0].code in ("evidence", "red-green") and not self.diff.code_lines:
            if ticket.type == "patch" and not self.diff.files:
                return "Make the change, then run `handrail verify`."
            if ticket.type != "patch" and not cycle.saw_red(ticket):
                return "Write a test that fails without the change, and run it."
        return self.obstacles[0].remedy
