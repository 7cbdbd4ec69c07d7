"""Decides which changes to existing tests are allowed, and records a person's acceptance."""

from __future__ import annotations

from collections.abc import Collection

from handrail_workflow.evidence.comparison import Suite
from handrail_workflow.evidence.results import function_of, short_name
from handrail_workflow.layout import ACCEPTED_FILE, Layout, read
from handrail_workflow.tickets.ticket import Ticket, one_line


def _subject(test: str) -> str:
    """Name a test as a ticket's waivers do. One waiver covers all of a test's parameters."""
    return "test " + one_line(function_of(test)).replace(": ", ":")


def _accepted_here(layout: Layout, base: str) -> list[str]:
    """Return what was allowed in this checkout since `base`, with or without a ticket."""
    first, *subjects = read(layout.local / ACCEPTED_FILE).split("\n")
    return subjects if first == _heading(base) else []


def _heading(base: str) -> str:
    return f"version 1, base {base}"


def allowed(
    layout: Layout, ticket: Ticket | None, base: str, lost: Collection[str], present: Suite
) -> set[str]:
    """Return the lost tests that a person accepted, or that were changed test-first."""
    subjects = set(_accepted_here(layout, base))
    if ticket:
        subjects.update(ticket.reasons("waivers"))
    found = {test for test in lost if _subject(test) in subjects}
    if ticket and ticket.type != "refactor":
        seen_failing = [name for run in ticket.record.reds for name in run.get("declared", ())]
        for test in lost:
            still_passes = present.by_function[function_of(test)] or not present.names_its_tests
            if still_passes and any(_is_named(test, name) for name in seen_failing):
                found.add(test)
    return found


def _is_named(test: str, declared: str) -> bool:
    function, wanted = function_of(test), function_of(declared)
    if "::" in function and "::" in wanted:
        return function.endswith(wanted)
    return short_name(function) == short_name(wanted)


def remember(layout: Layout, base: str, tests: Collection[str]) -> None:
    """Keep an acceptance for later work in this checkout that starts from the same commit."""
    subjects = {*_accepted_here(layout, base), *map(_subject, tests)} - {""}
    layout.write_local(ACCEPTED_FILE, "\n".join([_heading(base), *sorted(subjects), ""]))


def waive(ticket: Ticket, tests: Collection[str], reason: str) -> None:
    """Write a person's acceptance into the ticket, where a reviewer sees it."""
    waivers = ticket.waiving(sorted(set(map(_subject, tests))), reason)
    ticket.changed(waivers, f"Accepted changes to existing tests: {reason}").save()
