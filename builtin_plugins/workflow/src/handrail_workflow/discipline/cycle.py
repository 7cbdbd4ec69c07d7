"""RED, GREEN, REFACTOR, as observed from test runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, Literal

from handrail.state import digest
from handrail_workflow.content import Content
from handrail_workflow.discipline.cases import Cases, cases, named_in
from handrail_workflow.evidence.outputs import Reading
from handrail_workflow.layout import Role, read
from handrail_workflow.tickets.ticket import Ticket, now

MOST_RUNS, MOST_TESTS, MOST_FILES = 30, 40, 2000
Step = Literal["none", "red", "green"]


def _cases_in(content: Content, names: Iterable[str]) -> Cases:
    layout = content.layout
    sources = (name for name in names if layout.role(name) is Role.TEST or name.endswith(".rs"))
    return {
        f"{name}::{title}": body
        for name in islice(sources, MOST_FILES)
        for title, body in cases(read(layout.root / name)).items()
    }


def _failed_cases(content: Content, ticket: Ticket, failures: str) -> Cases:
    """Those that the runner names. If it names none, as when one cannot compile: the new ones."""
    named = {os.path.basename(word) for word in re.findall(r"[\w./-]+", failures)}
    mentioned = _cases_in(content, (n for n in content.blobs if os.path.basename(n) in named))
    diff = content.since(ticket.record.base)
    changed = _cases_in(content, diff.files)
    earlier = diff.texts({test.partition("::")[0] for test in changed})
    old = {body for before, _ in earlier.values() for body in cases(before).values()}
    new = {test: body for test, body in changed.items() if body not in old}
    return (
        named_in(failures, mentioned or changed)
        or {test: body for test, body in mentioned.items() if test in new}
        or mentioned
        or (named_in(failures, _cases_in(content, content.blobs)) if failures else {})
        or new
    )


def observe(ticket: Ticket, content: Content, command: str, reading: Reading) -> None:
    """Add one test run to the ticket's record."""
    if reading.outcome is None or ticket.type == "epic" or not ticket.active:
        return
    run: dict[str, Any] = {"outcome": reading.outcome, "code": content.code_hash[:16]}
    if reading.outcome == "red":
        # A body's length and digest let it be known again, even if more is added to it.
        failed = islice(
            _failed_cases(content, ticket, "\n".join(reading.failures)).items(), MOST_TESTS
        )
        run["failed"] = {test: [len(body), digest(body, 8)] for test, body in failed}
    runs = ticket.record.runs
    if runs and run.items() <= runs[-1].items():
        return
    runs.append(run | {"at": now(), "command": content.layout.context.redact(command)[:200]})
    if len(runs) > MOST_RUNS:
        runs.remove(next((old for old in runs[:-1] if old["outcome"] == "green"), runs[0]))
    ticket.record.save(ticket.folder)


def step(ticket: Ticket) -> Step:
    outcome: Step = ticket.record.runs[-1]["outcome"] if ticket.record.runs else "none"
    return outcome


def saw_red(ticket: Ticket) -> bool:
    return any(run["outcome"] == "red" for run in ticket.record.runs)


def turned_green(ticket: Ticket, content: Content) -> list[str]:
    """Given that the suite passes now: the tests that failed as they stand, on other code."""
    proven = []
    present: dict[str, dict[str, str]] = {}
    for run in ticket.record.runs:
        if run["outcome"] != "red" or run["code"] == content.code_hash[:16]:
            continue
        if not run["failed"]:
            proven.append(run["command"])
        for test, (length, body) in run["failed"].items():
            name = test.partition("::")[0]
            if name not in present:
                present[name] = cases(read(content.layout.root / name))
            if any(digest(text[:length], 8) == body for text in present[name].values()):
                proven.append(test)
    return list(dict.fromkeys(proven))
