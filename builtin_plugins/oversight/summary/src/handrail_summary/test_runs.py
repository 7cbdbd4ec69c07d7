"""Remembers the result of each session's last test run, because the log holds no tool output."""

from __future__ import annotations

import time
from collections.abc import Iterable
from datetime import UTC, datetime

from handrail import Context, Event, EventKind, Registry, Run, lazy_pattern
from handrail_kit.records.summaries import LastTest

LONGEST_COMMAND = 500
OUTPUT_TAIL = 50_000
_STORE = "last-test"
# Commands that mention none of these words are never looked at.
_MAY_RUN_TESTS = lazy_pattern(r"test|spec|check|jest|mocha|behave|cucumber|tox|nox")
_RUNNERS = frozenset(
    ("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "behave")
)


def remember_test_run(context: Context) -> None:
    tool, result = context.event.tool, context.event.result
    if not (tool and tool.command and result and _MAY_RUN_TESTS.search(tool.command)):
        return
    runs = context.effects_of(Run)
    # Programs with known effects, such as `cat test.log`, only show an older result.
    if not any(not run.described and _MAY_RUN_TESTS.search(run.text) for run in runs):
        return
    from handrail_kit.test_output import read_run

    # The exit code belongs to the last program, which in `pytest | tail` is not the runner.
    has_own_exit_code = _is_test_runner(runs[-1])
    test_run = read_run(result.text[-OUTPUT_TAIL:], result.exit_code if has_own_exit_code else None)
    if test_run.outcome is None:
        return
    command = context.redact(tool.command) if Registry(context).can_redact else tool.name
    context.session_store(_STORE).write(
        {
            "time": time.time(),
            "command": command[:LONGEST_COMMAND],
            "passed": test_run.outcome == "green",
            "counts": test_run.counts or {},
        }
    )


def _is_test_runner(run: Run) -> bool:
    """Matches `pytest`, and tasks such as `npm test`, `make test` and `npm run test:unit`."""
    is_task = any(word.partition(":")[0] == "test" for word in run.operands[:2])
    return run.program in _RUNNERS or (is_task and not run.described and run.program != "git")


def last_test(sessions: Iterable[str], context: Context) -> LastTest | None:
    """The newest result of these sessions, with `edits_since` not yet counted."""
    results = []
    for session in sessions:
        event = Event(kind=EventKind.OTHER, cwd=context.cwd, session_id=session)
        if stored := context.derive(event).session_store(_STORE).read():
            results.append(stored)
    if not results:
        return None
    newest = max(results, key=lambda each: each["time"])
    return LastTest(
        time=datetime.fromtimestamp(newest["time"], UTC),
        command=newest["command"],
        passed=newest["passed"],
        counts=newest["counts"],
        edits_since=0,
    )
