"""Judges changes to the project's files against the session's ticket."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice

from handrail import Change, Delete, Finding, Verdict
from handrail_kit import git
from handrail_kit.following import followed_status
from handrail_kit.git import operation_under_way
from handrail_workflow.content import GIT_SECONDS, Texts
from handrail_workflow.discipline import weakening
from handrail_workflow.discipline.cases import cases
from handrail_workflow.layout import Layout, Role, normalize_newlines, read
from handrail_workflow.tickets import limits, phases
from handrail_workflow.tickets.progress import planning_advice
from handrail_workflow.tickets.ticket import Ticket

MAX_IN_FOLDER = 500


def proposed(layout: Layout, changes: list[Change]) -> Texts:
    """Return the text before and after for each project file that the call changes.

    A deleted or moved folder is expanded to the files in it.
    """
    edits: dict[str, tuple[str, str]] = {}
    for change in changes:
        name, last = layout.name(change.path), change.effects[-1]
        if name is None or name.startswith(".git/") or layout.role(name) is Role.META:
            continue
        if not (isinstance(last, Delete) and os.path.isdir(change.path)):
            if not os.path.isdir(getattr(last, "source", None) or change.path):
                edits[name] = normalize_newlines(change.before), normalize_newlines(_after(change))
            continue
        for inner in _files_in(layout, name):
            text = read(layout.root / inner)
            edits[inner] = text, ""
            if moved := last.moved_to and layout.name(last.moved_to):
                edits[moved + inner.removeprefix(name)] = "", text
    return {name: pair for name, pair in edits.items() if pair[0] != pair[1]}


def _after(change: Change) -> str:
    """Return the new text.

    If it cannot be predicted, append the known additions to the old text.
    """
    if change.after is not None:
        return change.after
    return "\n".join([change.before, *(line for _, line in change.added), ""])


def _files_in(layout: Layout, folder: str) -> list[str]:
    if layout.role(f"{folder}/") is Role.EXEMPT:
        return []
    names = git.project_files(layout.repo, git.literal_pathspec(folder), timeout=GIT_SECONDS)
    return list(islice((n for n in names if layout.role(n) is not Role.META), MAX_IN_FOLDER))


def gated(layout: Layout, names: list[str]) -> tuple[str, ...]:
    """Return the names to which gates apply: none during a merge, and never ignored files."""
    if not names or operation_under_way(layout.repo):
        return ()
    # Other gates have already fetched the status, which lists the ignored files that exist. Git is
    # started only for new files.
    entries = followed_status(layout.repo).entries
    ignored = tuple(entry.name.rstrip("/") + "/" for entry in entries if entry.staged == "!")
    names = [name for name in names if not f"{name}/".startswith(ignored)]
    new = [name for name in names if not os.path.lexists(layout.root / name)]
    ignored_new = git.ignored_files(layout.repo, new)
    return tuple(name for name in names if name not in ignored_new)


def against_ticket(layout: Layout, ticket: Ticket, edits: Texts) -> Iterator[Finding]:
    """Return the findings for edits that are proposed or were already made."""
    code = [name for name in edits if layout.role(name) is Role.CODE]
    if ticket.problem:
        if gated(layout, code):
            yield Finding("workflow.ticket", Verdict.DENY, ticket.error.message, ticket.error.hint)
        return
    outside = [name for name in edits if limits.outside_scope(layout, ticket, name)]
    if names := gated(layout, outside):
        message = f"This changes files outside the scope of ticket {ticket.id}."
        advice = "Keep to the scope, or ask a person to approve `handrail scope add PATH`."
        yield Finding("workflow.scope", Verdict.DENY, message, advice, names)
    if not code:
        return
    if gaps := phases.before_code(layout, ticket):
        if gated(layout, code):
            message = f"Ticket {ticket.id} is not ready for code."
            advice = f"{planning_advice(layout, ticket)} Tests, docs and scratch/ stay editable."
            yield Finding("workflow.phase", Verdict.DENY, message, advice, tuple(gaps))
    elif names := gated(layout, _untested(layout, ticket, edits)):
        message = f"Ticket {ticket.id} needs a test run before code, and none has been seen yet."
        advice = "Write a test that fails without this change, and run `handrail verify`."
        if ticket.type == "refactor":
            advice = "Run `handrail verify`, to show that the tests pass before the change."
        yield Finding("workflow.red", Verdict.DENY, message, advice, names)


def _untested(layout: Layout, ticket: Ticket, edits: Texts) -> list[str]:
    if ticket.type not in limits.GATED_TYPES or ticket.waived("red-green") or ticket.record.runs:
        return []
    return [
        name
        for name, (before, after) in edits.items()
        if layout.needs_test(name)
        # Rust keeps tests beside the code.
        and not (name.endswith(".rs") and cases(after) not in ({}, cases(before)))
    ]


def weakenings(layout: Layout, edits: Texts) -> list[weakening.Weakening]:
    relevant = {name: pair for name, pair in edits.items() if weakening.concerns(layout, name)}
    found = weakening.find(layout, relevant)
    names = gated(layout, [each.name for each in found])
    return [each for each in found if each.name in names]


def weakening_finding(found: list[weakening.Weakening]) -> Finding:
    return Finding(
        "workflow.weaken",
        Verdict.ASK,
        "This makes the checks easier to pass.",
        "Fix the code instead. If the check itself is wrong, say why: a person decides.",
        tuple(map(str, found)),
    )
