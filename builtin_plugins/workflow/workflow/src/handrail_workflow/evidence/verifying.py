"""Runs all checks and records what came of them."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from handrail_kit.git import commit_id
from handrail_workflow.content import Content, differing
from handrail_workflow.discipline import cycle
from handrail_workflow.evidence import discovery, document, outputs, running
from handrail_workflow.evidence.document import Evidence
from handrail_workflow.evidence.running import COUNTED, Outcome
from handrail_workflow.layout import Layout, Role, read, write_file
from handrail_workflow.tickets.ticket import Ticket, now

NO_TESTS = "no tests were found: add one, or name the command as `test` under `[verify]`"


def _unrun_scenarios(content: Content, checks: list[Outcome]) -> list[Outcome]:
    layout = content.layout
    if not any(name.endswith(".feature") for name in content.blobs) or any(
        check.kind == "scenarios" for check in checks
    ):
        return []
    tests = (read(layout.root / n) for n in content.blobs if layout.role(n) is Role.TEST)
    if any(runner in text for text in tests for runner in ("pytest_bdd", "godog", "cucumber")):
        return []
    return [Outcome("scenarios", "", ".", "not run", note="no runner reads the feature files")]


def _moved_meanwhile(before: Content, after: Content) -> list[Outcome]:
    """A build may leave files behind, but the code that was checked must be the code recorded."""
    changed = differing(before.blobs, after.blobs) & before.blobs.keys()
    moved = sorted(filter(before.layout.is_source, changed))
    note = f"`{'`, `'.join(moved[:3])}` changed while the checks ran: run them again"
    return [Outcome("content", "", ".", "failed", note=note)] if moved else []


def verify(
    layout: Layout,
    ticket: Ticket | None,
    *,
    write: bool,
    offline: bool = False,
    announce: Callable[[discovery.Step], None] = lambda _: None,
) -> Evidence:
    before = Content(layout)
    checks = []
    for step in discovery.plan(before, ticket.values("verify_commands") if ticket else ()):
        announce(step)
        checks.append(running.run(layout, step, offline=offline, external_caches=not write))
    tests = [c for c in checks if c.kind in COUNTED or (c.kind == "scope" and c.counts)]
    if not tests:
        checks.insert(0, Outcome("test", "", ".", "failed", note=NO_TESTS))
    after = Content(layout)
    checks += _unrun_scenarios(after, checks) + _moved_meanwhile(before, after)
    passed = all(check.status != "failed" for check in checks)
    ticket_id = ticket.id if ticket else None
    evidence = Evidence(ticket_id, passed, after.hash, commit_id(layout.repo), now(), checks)
    if not write:
        return evidence
    if ticket:
        for check in [check for check in tests if check.status == "failed"] or tests[:1]:
            if check.exit_code is not None:
                reading = outputs.read_run(check.output, check.exit_code)
                cycle.observe(ticket, before, check.command, reading)
        _keep_authored(ticket)
        write_file(document.path_of(layout, ticket), evidence.text)
    layout.write_local(document.EVIDENCE_FILE, evidence.text)
    document.seal(layout.context, evidence)
    return evidence


def _keep_authored(ticket: Ticket) -> None:
    """A `verify.md` that someone wrote is moved aside, never overwritten."""
    path = ticket.folder / document.EVIDENCE_FILE
    if path.exists() and not document.parse(read(path)):
        names = (ticket.folder / f"verify-notes-{number}.md" for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
