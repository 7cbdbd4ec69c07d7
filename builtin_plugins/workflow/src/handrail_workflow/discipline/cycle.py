"""RED, GREEN, REFACTOR, as observed from test runs."""

from __future__ import annotations

import os
import re
from typing import Any, Literal

from handrail.state import digest
from handrail_workflow.content import Content
from handrail_workflow.discipline.cases import cases
from handrail_workflow.evidence.outputs import Reading
from handrail_workflow.layout import Role, read
from handrail_workflow.tickets.ticket import Ticket, now

MOST_RUNS, MOST_TESTS = 30, 40
Step = Literal["none", "red", "green"]


def _failed_cases(content: Content, ticket: Ticket, failures: str) -> dict[str, list[Any]]:
    """The tests that failed, each with its body's length and digest, to know it again later."""
    layout = content.layout
    named = {os.path.basename(word) for word in re.findall(r"[\w./-]+", failures)}
    mentioned = [n for n in content.blobs if os.path.basename(n) in named]
    changed = content.since(ticket.record.base).files
    sources = [n for n in dict.fromkeys([*mentioned, *changed]) if _may_hold_tests(content, n)]
    known = {(n, t): body for n in sources for t, body in cases(read(layout.root / n)).items()}
    by_name = [
        (name, title)
        for name, title in known
        if re.search(rf"(?<![^\W_]){re.escape(title.partition(' #')[0])}(?!\w)", failures)
    ]
    # A file that cannot be imported or compiled fails with all of its tests.
    by_file = [(name, title) for name, title in known if name in mentioned]
    failed = (by_name or by_file or ([] if failures else list(known)))[-MOST_TESTS:]
    return {f"{n}::{t}": [len(known[n, t]), digest(known[n, t], 8)] for n, t in failed}


def _may_hold_tests(content: Content, name: str) -> bool:
    return content.layout.role(name) is Role.TEST or name.endswith(".rs")


def observe(ticket: Ticket, content: Content, command: str, reading: Reading) -> None:
    """Add one test run to the ticket's record."""
    if reading.outcome is None or ticket.type == "epic" or not ticket.active:
        return
    run: dict[str, Any] = {"outcome": reading.outcome, "code": content.code_hash[:16]}
    if reading.outcome == "red":
        run["failed"] = _failed_cases(content, ticket, "\n".join(reading.failures))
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
