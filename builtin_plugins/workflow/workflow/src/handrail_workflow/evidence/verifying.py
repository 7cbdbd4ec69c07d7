"""Runs all of a project's checks and records the result as evidence."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from handrail import cached_property
from handrail_kit import git, test_output
from handrail_kit.file_classes import LOCK_FILES
from handrail_kit.records.verifier import CheckStatus
from handrail_kit.services.verifier import EXISTING_TESTS
from handrail_workflow.content import Content, Diff, differing
from handrail_workflow.discipline import cycle, weakening
from handrail_workflow.evidence import (
    acceptance,
    copies,
    coverage,
    discovery,
    document,
    scenarios,
)
from handrail_workflow.evidence.comparison import Comparer, Comparison, Suite
from handrail_workflow.evidence.document import Evidence
from handrail_workflow.evidence.package import GUESSED, Step
from handrail_workflow.evidence.results import function_of
from handrail_workflow.evidence.running import COUNTED, Outcome, Runner
from handrail_workflow.layout import WORK_BASE_FILE, Layout, read, write_file
from handrail_workflow.settings import Verify
from handrail_workflow.tickets.ticket import Ticket, now

NO_TESTS = "no tests were found: add one, or name the command as `test` under `[verify]`"
MAX_LISTED = 10


@dataclass
class VerifyRun:
    """One run of `handrail verify`. Call `run` once."""

    layout: Layout
    ticket: Ticket | None = None
    write: bool = False
    offline: bool = False
    base: str | None = None
    """Set to judge everything since the branch left this ref, with that commit's commands."""
    compare: bool = True
    """Whether to compare the tests with the base's, and to measure coverage of the changes."""
    accept_tests: str = ""
    """A person's reason for accepting all changes to existing tests."""
    announce: Callable[[str], None] = lambda _: None
    """Called with each command before it is run."""
    _comparison: Comparison = field(default_factory=Comparison)

    @cached_property
    def _content(self) -> Content:
        return Content(self.layout)

    @cached_property
    def _base_commit(self) -> str | None:
        repo = self.layout.repo
        if self.base:
            return git.fork_point(repo, self.base)
        if self.ticket and self.ticket.record.exists:
            return self.ticket.record.base and git.commit_id(repo, self.ticket.record.base)
        # The hook names the commit at which the turn began, if the agent has committed since.
        return git.commit_id(repo, read(self.layout.local / WORK_BASE_FILE).strip() or "HEAD")

    @cached_property
    def _diff(self) -> Diff:
        if self.base and self._base_commit:
            return self._content.against(self._base_commit)
        return self._content.since(self._base_commit or "HEAD")

    @cached_property
    def steps(self) -> list[Step]:
        """The commands to run. With `base`, all but the test commands are taken from the base."""
        scope_commands = self.ticket.values("verify_commands") if self.ticket else ()
        steps = discovery.plan(self._content, scope_commands)
        if not self.base or self.accept_tests or not self._diff.files:
            return steps
        with copies.with_reverted(self._content, self._diff, self._diff.files) as root:
            at_base = discovery.plan(Content(self.layout.of_copy(root)))
        # The base's test commands are run by the comparison.
        kept = [
            s for s in at_base if s.kind not in COUNTED and (self.layout.root / s.folder).is_dir()
        ]
        known = {(step.kind, step.folder) for step in kept}
        return [step for step in steps if (step.kind, step.folder) not in known] + kept

    def run(self) -> Evidence:
        layout = self.layout
        runner = Runner(layout, layout.root, self.offline, external_caches=not self.write)
        checks = []
        for step in self.steps:
            self.announce(step.command)
            checks.append(self._soften_audit(step, runner.run(step)))
        after = Content(layout)
        tests = [c for c in checks if c.kind in COUNTED or (c.kind == "scope" and c.counts)]
        if not tests:
            checks.insert(0, Outcome("test", "", ".", "failed", note=NO_TESTS))
        elif self.compare and self._diff.files and self._diff.old:
            checks = self._compared(checks)
            checks += self._coverage(runner, checks)
        checks += scenarios.missing_runner(after, checks)
        checks += _changed_meanwhile(self._content, after)
        if self.base:
            checks += self._weakenings()
        passed = all(check.status != "failed" for check in checks)
        ticket_id = self.ticket.id if self.ticket else None
        commit = git.commit_id(layout.repo)
        evidence = Evidence(ticket_id, passed, after.evidence_hash, commit, now(), checks)
        if self.write:
            self._record(evidence)
        return evidence

    def _soften_audit(self, step: Step, outcome: Outcome) -> Outcome:
        """An audit that the project did not ask for fails only work that changes dependencies."""
        if step.kind != "audit" or step.source != GUESSED or outcome.status != "failed":
            return outcome
        manifests = (*discovery.MANIFESTS, "requirements.txt")
        changes_dependencies = any(
            LOCK_FILES.matches(name) or posixpath.basename(name) in manifests
            for name in self._diff.files
        )
        if changes_dependencies or self.layout.settings.require_audit:
            return outcome
        return replace(outcome, status="warning", note="this work changed no dependency")

    def _compared(self, checks: list[Outcome]) -> list[Outcome]:
        """Excuse the failures that the base has too, and add the check of the existing tests."""
        present = Suite([check for check in checks if check.kind in COUNTED])
        steps = [step for step in self.steps if step.kind in COUNTED]
        is_refactor = bool(self.ticket and self.ticket.type == "refactor")
        thorough = bool(self.base) or is_refactor
        comparer = Comparer(
            self._content, self._diff, steps, present, self.announce, thorough=thorough
        )
        try:
            self._comparison = comparer.compare()
        except OSError as error:
            note = f"the project could not be copied, to run the base's tests: {error}"
            return [*checks, Outcome(EXISTING_TESTS, "", ".", self._status_if_unknown, note=note)]
        redact = self.layout.context.redact
        checks = [_excused(check, self._comparison.failing_on_base) for check in checks]
        checks = [replace(check, note=redact(check.note)) for check in checks]
        base = self._comparison.base
        if base and base.outcomes and not (base.passes or base.is_green or base.tests.failed):
            note = "the base's tests could not be run, so nothing was compared"
            checks.append(Outcome(EXISTING_TESTS, "", ".", self._status_if_unknown, note=note))
        return checks + list(self._lost_tests(present))

    @property
    def _status_if_unknown(self) -> CheckStatus:
        """A refactoring rests on the comparison alone, so it fails if none could be made."""
        is_refactor = self.ticket and self.ticket.type == "refactor"
        return "failed" if is_refactor and not self.accept_tests else "not run"

    def _lost_tests(self, present: Suite) -> Iterator[Outcome]:
        lost, base = self._comparison.lost, self._base_commit or ""
        allowed = set(lost)
        if not self.accept_tests:
            # In a pull request, the ticket's waivers and record are the contributor's own word.
            allowed = (
                set()
                if self.base
                else acceptance.allowed(self.layout, self.ticket, base, lost, present)
            )
        elif self.write and self.ticket and lost:
            acceptance.waive(self.ticket, lost, self.layout.context.redact(self.accept_tests))
        if allowed:
            if self.write:
                acceptance.remember(self.layout, base, allowed)
            note = f"changes were accepted or made test-first: {_listed(allowed)}"
            yield Outcome(EXISTING_TESTS, "", ".", "passed", note=self.layout.context.redact(note))
        if refused := {test: how for test, how in lost.items() if test not in allowed}:
            note = self.layout.context.redact(_listed(_by_function(refused)))
            yield Outcome(EXISTING_TESTS, "", ".", "failed", note=note)

    def _coverage(self, runner: Runner, checks: list[Outcome]) -> list[Outcome]:
        tests = [check for check in checks if check.kind in COUNTED]
        limit = self.layout.context.settings(Verify).coverage_seconds
        has_failed = any(check.status == "failed" for check in checks)
        if has_failed or not limit or not any(map(self.layout.needs_test, self._diff.files)):
            return []
        if sum(check.seconds for check in tests) > limit:
            note = f"the tests take longer than `coverage_seconds`, {limit:g}"
            return [Outcome("coverage", "", ".", "not run", note=note)]
        self.announce("the tests again, to measure coverage")
        steps = [step for step in self.steps if step.kind in COUNTED]
        statements = coverage.changed_statements(runner, steps, self._diff)
        missed = [statement for statement in statements if not statement.ran]
        if not missed:
            note = "the tests ran every changed line"
            return [Outcome("coverage", "", ".", "passed", note=note)] if statements else []
        note = f"no test ran the changed lines {coverage.describe(missed)}"[:2000]
        in_functions = [statement.ran for statement in statements if statement.in_function]
        if in_functions and not any(in_functions) and self._is_test_first():
            note += ". The tests never call the new code, so they prove nothing about it"
            return [Outcome("coverage", "", ".", "failed", note=note)]
        return [Outcome("coverage", "", ".", "warning", note=note)]

    def _is_test_first(self) -> bool:
        ticket = self.ticket
        return bool(ticket and ticket.type != "patch" and not ticket.waived("red-green"))

    def _weakenings(self) -> list[Outcome]:
        """List new suppressions and laxer settings, about which a hook would have asked."""
        names = (name for name in self._diff.files if weakening.concerns(self.layout, name))
        found = [str(each) for each in weakening.find(self.layout, self._diff.texts(names))]
        note = self.layout.context.redact(_listed(found))
        return [Outcome("weaker checks", "", ".", "warning", note=note)] if found else []

    def _record(self, evidence: Evidence) -> None:
        if ticket := self.ticket:
            tests = [
                c for c in evidence.checks if c.kind in COUNTED or (c.kind == "scope" and c.counts)
            ]
            for check in [check for check in tests if check.status == "failed"] or tests[:1]:
                if check.exit_code is None:
                    continue
                run = test_output.read_run(check.output, check.exit_code)
                if check.status == "warning":
                    run = replace(run, outcome="green")
                cycle.observe(
                    ticket, self._content, check.command, run, self._comparison.failing_on_base
                )
            _move_aside_notes(ticket)
            write_file(document.path_of(self.layout, ticket), evidence.text)
        self.layout.write_local(document.EVIDENCE_FILE, evidence.text)
        document.seal(self.layout.context, evidence)


def _listed(items: Collection[str]) -> str:
    shown = ", ".join(" ".join(item.split())[:300] for item in sorted(items)[:MAX_LISTED])
    return f"{shown} and {len(items) - MAX_LISTED} more" if len(items) > MAX_LISTED else shown


def _by_function(lost: dict[str, str]) -> list[str]:
    """Describe lost tests, with many parameters of one test in a single entry."""
    groups: dict[tuple[str, str], list[str]] = {}
    for test, how in lost.items():
        groups.setdefault((function_of(test), how), []).append(test)
    entries = []
    for (function, how), tests in groups.items():
        if len(tests) > 2:
            entries.append(f"`{function}` ({len(tests)} cases) {how}")
        else:
            entries += [f"`{test}` {how}" for test in tests]
    return entries


def _excused(check: Outcome, failing_on_base: set[str]) -> Outcome:
    """Turn a failed test command into a warning if all its failures occur on the base too."""
    failed, counts = check.tests.failed, check.counts
    if check.kind != "test" or check.status != "failed" or not counts or check.exit_code is None:
        return check
    all_are_named = 0 < counts["failed"] <= len(failed)
    if not (counts["passed"] and all_are_named and failed <= failing_on_base):
        return check
    return replace(check, status="warning", note=f"already failing on the base: {_listed(failed)}")


def _changed_meanwhile(before: Content, after: Content) -> list[Outcome]:
    """A build may leave files behind, but the code that was checked must be the code recorded."""
    changed = differing(before.blobs, after.blobs) & before.blobs.keys()
    sources = sorted(filter(before.layout.is_source, changed))
    note = f"`{'`, `'.join(sources[:3])}` changed while the checks ran: run them again"
    return [Outcome("content", "", ".", "failed", note=note)] if sources else []


def _move_aside_notes(ticket: Ticket) -> None:
    """Rename a `verify.md` that a person wrote, so that it is not overwritten."""
    path = ticket.folder / document.EVIDENCE_FILE
    if path.exists() and not document.parse(read(path)):
        names = (ticket.folder / f"verify-notes-{number}.md" for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
