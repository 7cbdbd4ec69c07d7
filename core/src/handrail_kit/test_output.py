"""Reads test counts and failures from the output of test runners."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from handrail import lazy_pattern

__all__ = ["TestRun", "counts", "plain_text", "read_run"]

_ESCAPES = lazy_pattern(r"\x1b\[[0-9;?]*[A-Za-z]")
# Each alternative captures the part of a summary line that holds counts, such as `3 passed`.
_SUMMARIES = lazy_pattern(
    r"^[= ]*((?:\d+ \w+(?: \w+)?, )*\d+ \w+(?: \w+)?) in [\d.]+ ?s"  # pytest
    r"|^ *Tests:? +(\d.*)"  # Jest, Vitest
    r"|^test result: \w+\. (.*)"  # cargo
    r"|^ +(\d+ (?:passing|failing|pending|pass|fail|skip|passed|failed))(?: \(\S+\))?$"  # Mocha
    r"|^\d+ scenarios? \((.*)\)"  # Cucumber
    r"|^(\d+ scenarios? passed, .*)"  # behave
    r"|^(?:ok|FAILED) \| (\d+ passed.*)",  # Deno
    re.MULTILINE,
)
_COUNT = lazy_pattern(r"(\d+) (?:scenarios? )?([a-z]+)")
_WORDS = {
    **dict.fromkeys(("passed", "passing", "pass", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "failing", "fail", "error", "errors", "undefined"), "failed"),
    **dict.fromkeys(("skipped", "skip", "pending", "ignored", "todo", "xfailed"), "skipped"),
}
_NODE = lazy_pattern(r"^[#\u2139] (pass|fail|skipped) (\d+)$", re.MULTILINE)
_GO = lazy_pattern(r"^--- (PASS|FAIL|SKIP): ", re.MULTILINE)
_UNITTEST = lazy_pattern(r"^Ran (\d+) tests? in \S+\s+(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
# pytest's progress is all that is left under `-qq`, or if a conftest ends the process early.
_PROGRESS = lazy_pattern(r"(?:^| )([.FEsxX]+|PASSED|FAILED|ERROR) +\[ *\d+%\]", re.MULTILINE)
_MARKS = {".": "pass", "X": "pass", "F": "fail", "E": "fail", "s": "skip", "x": "skip"}
_TAP = lazy_pattern(r"^(not )?ok \d+(.*)", re.MULTILINE)
_NO_TESTS = lazy_pattern(
    r"^[^\w\n]*(?:no tests? (?:ran|found|files found|specified|to run)|Error: no test specified"
    r"|0 (?:scenarios|examples|tests)\b|make\S*: Nothing to be done)"
    r"|\[no test files\]|\[no tests to run\]",
    re.MULTILINE | re.IGNORECASE,
)
_GO_PASSED = lazy_pattern(r"^ok[ \t]+\S+[ \t]+(?:\(cached\)|[\d.]+s)(?!.*no tests)", re.MULTILINE)
_FAILURE = lazy_pattern(
    r"^[ \t]*(?:FAILED|ERROR|FAIL|--- FAIL|not ok|\(fail\)|[\u25cf\u2715\u2716\u00d7]|\d+\) |-->)"
    r".*|^test .* FAILED$|^_+ .* _+$|^\S+_test\.go:\d+:\d+.*|^ +\S+\.feature:\d+ .*",
    re.MULTILINE,
)
_NEVER_STARTED = lazy_pattern(
    r"command not found|: not found|No module named|Missing script|No rule to make target"
    r"|usage:|is not recognized as|Permission denied|no such command|could not find `Cargo",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TestRun:
    """What one run of a test command printed."""

    counts: dict[str, int] | None
    """`passed`, `failed` and `skipped`; None if the runner gives no count."""
    failures: tuple[str, ...]
    """The lines that name a failed test."""
    outcome: Literal["red", "green"] | None
    """`red` or `green`; None if no test was run."""


def plain_text(output: str) -> str:
    """Remove colour codes and Windows line endings from a program's output."""
    return _ESCAPES.sub("", output).replace("\r\n", "\n")


_Tally = list[tuple[str, int]]
"""Pairs of a runner's word for a result, such as `passing`, and a number of tests."""


def _from_summaries(text: str) -> _Tally:
    found: _Tally = []
    for summary in _SUMMARIES.finditer(text):
        line = summary[summary.lastindex or 0]
        pairs = [(word, int(number)) for number, word in _COUNT.findall(line) if word in _WORDS]
        found += pairs
        if not pairs and re.search("deselected|total|warning", line):
            found.append(("pass", 0))
    found += [(word, int(number)) for word, number in _NODE.findall(text)]
    found += [(word.lower(), 1) for word in _GO.findall(text)]
    for ran, details in _UNITTEST.findall(text):
        given = dict(re.findall(r"(?:\(|, )(failures|errors|skipped)=(\d+)", details))
        others = [("skip" if word == "skipped" else "fail", int(n)) for word, n in given.items()]
        found += [*others, ("pass", max(0, int(ran) - sum(number for _, number in others)))]
    return found


def _from_tap(text: str) -> _Tally:
    found = []
    for failed, rest in _TAP.findall(text):
        if failed:
            found.append(("fail", 1))
        else:
            found.append(("skip" if "# skip" in rest.lower() else "pass", 1))
    return found


def _from_progress(text: str) -> _Tally:
    found = []
    for marks in _PROGRESS.findall(text):
        if marks.lower() in _WORDS:
            found.append((marks.lower(), 1))
        else:
            found += [(_MARKS[mark], 1) for mark in marks]
    return found


def counts(text: str) -> dict[str, int] | None:
    """Count the passed, failed and skipped tests. Returns None if the output gives no count."""
    found = _from_summaries(text) or _from_tap(text) or _from_progress(text)
    if not found and (not _NO_TESTS.search(text) or _GO_PASSED.search(text)):
        return None
    totals = dict.fromkeys(("passed", "failed", "skipped"), 0)
    for word, number in found:
        totals[_WORDS[word]] += number
    return totals


def read_run(output: str, exit_code: int | None) -> TestRun:
    """Interpret a test command's output. `exit_code` is None if it is not known."""
    text = plain_text(output)
    counted = counts(text)
    failures = tuple(line.strip()[:300] for line in _FAILURE.findall(text)[:200])
    outcome: Literal["red", "green"] | None = None
    if counted and counted["failed"]:
        outcome = "red"
    elif counted and counted["passed"]:
        outcome = "red" if exit_code and failures else "green"
    # This happens when a test does not compile yet.
    elif exit_code and (failures or not counted):
        started = exit_code not in (126, 127) and (failures or not _NEVER_STARTED.search(text))
        outcome = "red" if started else None
    elif not counted and (exit_code == 0 or _GO_PASSED.search(text)):
        outcome = "red" if failures and exit_code is None else "green"
    return TestRun(counted, failures, outcome)
