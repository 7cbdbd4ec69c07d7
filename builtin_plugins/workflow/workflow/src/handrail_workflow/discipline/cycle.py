"""Records observed test runs, and works out which tests went from failing to passing."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from functools import cache
from itertools import islice

from handrail.state import digest
from handrail_kit.test_output import TestRun
from handrail_workflow.content import Content, Diff
from handrail_workflow.discipline.cases import Cases, cases, named_in, title
from handrail_workflow.evidence.results import function_of, short_name
from handrail_workflow.layout import Role, read
from handrail_workflow.tickets.record import Record, Run
from handrail_workflow.tickets.ticket import Ticket, now

MAX_RUNS, MAX_TESTS, MAX_FILES = 30, 40, 2000


def _cases_in(content: Content, names: Iterable[str]) -> Cases:
    layout = content.layout
    sources = (name for name in names if layout.role(name) is Role.TEST or name.endswith(".rs"))
    return {
        f"{name}::{test}": body
        for name in islice(sources, MAX_FILES)
        for test, body in cases(read(layout.root / name)).items()
    }


def _failed_cases(content: Content, diff: Diff, failures: str) -> tuple[Cases, Cases]:
    """Return the tests that failed, and all tests that the ticket added.

    If the runner names no test, as after a compile error, the added tests are taken to have failed.
    """
    named = {os.path.basename(word) for word in re.findall(r"[\w./-]+", failures)}
    mentioned = _cases_in(content, (n for n in content.blobs if os.path.basename(n) in named))
    changed = _cases_in(content, diff.files)
    earlier = diff.texts({test.partition("::")[0] for test in changed})
    old = {body for before, _ in earlier.values() for body in cases(before).values()}
    # A new parameter, as in `test_total[0]`, leaves the body as it was.
    new = {t: body for t, body in changed.items() if body not in old or f"{title(t)}[" in failures}
    failed = (
        named_in(failures, mentioned or changed)
        or {test: body for test, body in mentioned.items() if test in new}
        or mentioned
        or (named_in(failures, _cases_in(content, content.blobs)) if failures else {})
        or new
    )
    return failed, new


def _red(content: Content, ticket: Ticket, failures: str) -> Run:
    """Build the record of a failed run.

    An existing test that this ticket's own code broke is marked as a regression, and proves
    nothing.
    """
    layout, record = content.layout, ticket.record
    diff = content.since(record.base)
    failed, new = _failed_cases(content, diff, failures)
    own = [name for name, blob in diff.files.items() if record.already_changed.get(name) != blob]
    test_files = [name for name in own if layout.role(name) is Role.TEST]
    # Where the runner names no test, a change to the failing file may be what fails.
    suspects = {test.partition("::")[0] for test in failed} or set(test_files)
    is_old = named_in(failures, failed) or suspects.isdisjoint(test_files)
    run: Run = {}
    if failed.keys() & new.keys():
        failed = {test: body for test, body in failed.items() if test in new}
    elif is_old and any(map(layout.needs_test, own)):
        failed, run = {}, {"regression": True}
    else:
        # If these edits to tests are later reverted, they were the cause of the failure.
        run = {"given": test_files[:MAX_TESTS]}
    if not any(layout.role(name) is Role.CODE for name in own):
        run["declared"] = _declared_among(ticket, failures)
    # The length and digest identify a test's body later, even after lines are added to its end.
    bodies = islice(failed.items(), MAX_TESTS)
    return run | {"failed": {test: [len(body), digest(body, 8)] for test, body in bodies}}


def _declared_among(ticket: Ticket, failures: str) -> list[str]:
    """Return the tests that the ticket declared it would change, and that have just failed."""
    declared = ticket.values("changed_tests")
    return [test for test in declared if named_in(failures, {short_name(function_of(test)): ""})]


def observe(
    ticket: Ticket,
    content: Content,
    command: str,
    result: TestRun,
    failing_on_base: Collection[str] | None = None,
) -> None:
    """Add one test run to the ticket's record. Only `verify` knows `failing_on_base`."""
    if result.outcome is None or ticket.type == "epic" or not ticket.active:
        return
    redact = content.layout.context.redact
    run: Run = {"outcome": result.outcome, "code": content.code_hash[:16]}
    if result.outcome == "red":
        run |= _red(content, ticket, "\n".join(result.failures))
    if failing_on_base is not None:
        run["failing_on_base"] = sorted({redact(function_of(test)) for test in failing_on_base})
    runs = ticket.record.runs
    if runs and run.items() <= runs[-1].items():
        return
    runs.append(run | {"at": now(), "command": redact(command)[:200]})
    if len(runs) > MAX_RUNS:
        idle = (old for old in runs[:-1] if old["outcome"] == "green" or "regression" in old)
        runs.remove(next(idle, runs[0]))
    ticket.record.save(ticket.folder)


def _still_failing(record: Record) -> str:
    """Return the ids of the tests that the last `verify` excused because the base fails them."""
    verified = [run for run in record.runs if "failing_on_base" in run]
    return "\n".join(verified[-1]["failing_on_base"]) if verified else ""


def turned_green(ticket: Ticket, content: Content) -> list[str]:
    """Return the tests that failed earlier, on different code, and are unchanged since.

    The caller must have checked that the suite passes now.
    """
    bodies_in = cache(lambda name: cases(read(content.layout.root / name)).values())
    changed = cache(lambda: content.since(ticket.record.base).files)
    still_failing = _still_failing(ticket.record)
    proven = []
    for run in ticket.record.reds:
        was_taken_back = any(name not in changed() for name in run.get("given", ()))
        if "regression" in run or was_taken_back or run["code"] == content.code_hash[:16]:
            continue
        if not run["failed"] and not still_failing:
            proven.append(run["command"])
        for test, (length, body) in run["failed"].items():
            if named_in(still_failing, {test: ""}):
                continue
            if any(digest(text[:length], 8) == body for text in bodies_in(test.partition("::")[0])):
                proven.append(test)
    return list(dict.fromkeys(proven))
