"""Gets the result of each single test out of a test runner."""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from handrail import lazy_pattern
from handrail_kit.json_data import read_json, table_in
from handrail_workflow.evidence.node_steps import RUNS_SCRIPT
from handrail_workflow.layout import read

REPORT_FILE = "results.json"
_RUNNER = lazy_pattern(
    r"(?:\w+=\S+ |cross-env |npx |(?:pnpm|yarn) (?:exec )?|\S*(?:uv|poetry) run (?:-\S+ )*"
    r"|\S*python[\d.]* (?:-\S+ )*?-m )*(?:\S*/)?(pytest|vitest|jest)(?: (?!.* -- )[^|;<>&#]*)?"
)
_GO = lazy_pattern(r"^\s*--- (PASS|FAIL): (\S+)|^(?:ok|FAIL)[ \t]+(\S+)(.*)", re.M)
_PASSED = lazy_pattern(
    r"^test (\S+)(?: - should panic)? \.\.\. ok$"  # cargo
    r"|^\w+ \(([\w.]+)\)(?:\n.*)? \.\.\. ok$"  # unittest -v
    r"|^\s*ok \d+ (?:- )?([^#\n]+)$"  # TAP
    r"|^\s*[\u2714\u2713] (.+?)(?: \([\d.]+ ?m?s\))?$",  # Mocha, node --test
    re.M,
)
_FAILED = lazy_pattern(
    r"^test (\S+)(?: - should panic)? \.\.\. FAILED$"
    r"|^(?:FAIL|ERROR): \S+ \(([\w.]+)\)"
    r"|^\s*not ok \d+ (?:- )?([^#\n]+)$"
    r"|^\s*[\u2716\u2715] (.+?) \([\d.]+ ?m?s\)$"
    r"|^ {2,}\d+\) (.+)",
    re.M,
)


@dataclass
class Results:
    """The tests that passed and failed, by id. Two tests can share an id, so passes are counted."""

    passed: Counter[str] = field(default_factory=Counter)
    failed: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)
    """The type of each failed test's exception, where the runner gives it."""

    def add(self, other: Results) -> None:
        self.passed += other.passed
        self.failed |= other.failed
        self.errors |= other.errors

    def failing_alike(self, other: Results) -> set[str]:
        """Return the tests that fail in both runs, with the same type of exception."""
        both = self.failed & other.failed
        return {test for test in both if self.errors.get(test) == other.errors.get(test)}


class _Result(NamedTuple):
    test: str
    passed: bool
    message: str = ""


def runner_of(command: str, folder: Path) -> str:
    """Return `pytest`, `vitest` or `jest` if options appended to `command` reach that runner."""
    scripts = table_in(read_json(folder / "package.json"), "scripts")
    for depth in range(4):
        command = command.rpartition("&&")[2].strip()
        call = re.fullmatch(RUNS_SCRIPT, command)
        # npm passes options on only after `--`, which cannot be added inside a script.
        if not call or call[2] not in scripts or (depth and call[1] == "npm"):
            break
        command = str(scripts[call[2]])
    found = _RUNNER.fullmatch(command)
    return found[1] if found else ""


def with_options(command: str, options: Iterable[str]) -> str:
    """Append options for the runner that `runner_of` found."""
    call = re.fullmatch(RUNS_SCRIPT, command.rpartition("&&")[2].strip())
    separator = ["--"] if call and call[1] == "npm" else []
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"{command.rstrip()} {join([*separator, *options])}"


def reporting_options(runner: str, scratch: Path) -> list[str]:
    """Return the options that make a runner name every test, and run on after a failure."""
    report = scratch / REPORT_FILE
    return {
        "pytest": ["-rfEp", "--maxfail=0"],
        "vitest": ["--reporter=default", "--reporter=json", f"--outputFile.json={report}"],
        "jest": ["--json", f"--outputFile={report}"],
    }[runner]


def read_results(output: str, scratch: Path, root: Path, folder: str) -> Results:
    """Read a finished run. The ids are the same wherever the project's `root` is."""
    output = output.replace(f"{root}/", "")
    if report := read(scratch / REPORT_FILE):
        named = list(_from_report(report.replace(f"{root / folder}/", "")))
    else:
        named = [*_from_pytest(output), *_from_go(output)] or list(_from_lines(output))
    results, prefix = Results(), "" if folder == "." else f"{folder}/"
    for test, passed, message in named:
        if passed:
            results.passed[prefix + test] += 1
        else:
            results.failed.add(prefix + test)
            results.errors[prefix + test] = re.split(r"\W", message, maxsplit=1)[0]
    for test in results.failed:  # pytest lists a test as passed even if its teardown fails.
        del results.passed[test]
    return results


def _from_report(text: str) -> Iterator[_Result]:
    """Read the JSON report that Jest and Vitest share."""
    try:
        for suite in json.loads(text)["testResults"]:
            statuses = [test["status"] for test in suite["assertionResults"]]
            if suite["status"] == "failed" and "failed" not in statuses:
                yield _Result(suite["name"], False)
            for test in suite["assertionResults"]:
                if test["status"] in ("passed", "failed"):
                    titles = (suite["name"], *test["ancestorTitles"], test["title"])
                    message = "".join(test.get("failureMessages") or ())
                    yield _Result(
                        "::".join(filter(None, titles)), test["status"] == "passed", message
                    )
    except (ValueError, KeyError, TypeError):
        return


def _from_pytest(output: str) -> Iterator[_Result]:
    for line in output.partition(" short test summary info ")[2].split("\n"):
        # A failure's message follows " - ", which can also occur inside a parameter's id.
        found = re.match(
            r"(PASSED|FAILED|ERROR) ([^\[]+?\.\w+(?:::\S+?)?(?:\[.*?\])?)(?: - |$)", line
        )
        if found and found[1] == "PASSED":
            yield _Result(line.removeprefix("PASSED "), True)
        elif found:
            message = re.sub(r"^assert ", "AssertionError: ", line[found.end() :])
            yield _Result(found[2], False, message)


def _from_go(output: str) -> Iterator[_Result]:
    """Go prints a package's name after its tests."""
    waiting: list[tuple[str, bool]] = []
    for status, test, package, rest in _GO.findall(output):
        if test:
            waiting.append((test, status == "PASS"))
        elif waiting or "failed]" in rest:
            yield from (_Result(f"{package}::{name}", passed) for name, passed in waiting)
            if not waiting:
                yield _Result(package, False)
            waiting = []


def _from_lines(output: str) -> Iterator[_Result]:
    # After its summary, Mocha lists the failures again, under the names of their suites.
    output = re.sub(r"(?ms)^  \d+ failing$.*", "", output)
    for pattern, passed in ((_PASSED, True), (_FAILED, False)):
        for found in pattern.finditer(output):
            yield _Result(found[found.lastindex or 0].strip(), passed)


def function_of(test: str) -> str:
    """Return a test's id without its pytest parameters."""
    return re.sub(r"(?<=\w)\[.*\]$", "", test)


def short_name(test: str) -> str:
    """Return a test's own name, without its file, class or group."""
    function = function_of(test)
    is_dotted = re.fullmatch(r"[\w.]+", function)
    return function.rpartition("." if is_dotted else "::")[2] + test[len(function) :]
