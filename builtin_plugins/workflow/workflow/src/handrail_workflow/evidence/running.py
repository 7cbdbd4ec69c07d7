"""Runs one check and decides whether it passed."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail import lazy_pattern
from handrail_kit import test_output
from handrail_kit.processes import end_group
from handrail_kit.records.verifier import CheckStatus
from handrail_workflow.evidence import results
from handrail_workflow.evidence.package import GUESSED, PROGRAM_FOLDERS, Step
from handrail_workflow.layout import Layout
from handrail_workflow.settings import Verify

COUNTED = ("test", "scenarios")
MAX_OUTPUT = 32 << 20
AUDIT_SECONDS = 90
# These would let whoever calls `verify` choose which tests count.
_SELECTORS = ("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "MAKEFLAGS", "NODE_TEST_CONTEXT")
_MAKE_LACKS_PROGRAM = lazy_pattern(r"^make\S*: (\S+): (?:No such file|Command not found)", re.M)
_UNREACHABLE = lazy_pattern(
    r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|ETIMEDOUT|audit endpoint|ConnectionError"
    r"|dns error|dial tcp|resolve host|name resolution|Network is unreachable|Failed to fetch"
    r"|couldn't fetch advisory|Failed to upgrade `pip`|error sending request"
    r"|advisories/bulk - (?:DNS|Connection)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Outcome:
    """The result of one check. `output` and `tests` are not stored in the evidence."""

    kind: str
    command: str
    folder: str
    status: CheckStatus
    exit_code: int | None = None
    counts: dict[str, int] | None = None
    seconds: float = 0
    note: str = ""
    output: str = field(default="", repr=False)
    tests: results.Results = field(default_factory=results.Results, repr=False)

    def __str__(self) -> str:
        facts = [] if self.exit_code is None else [f"exit {self.exit_code}"]
        facts += [f"{n} {word}" for word, n in (self.counts or {}).items() if n or word == "passed"]
        command = "" if not self.command else f" `{' '.join(self.command.split())}`"
        place = "" if self.folder == "." else f" in `{self.folder}`"
        # The checksum of stored evidence covers this text, so its wording must never change.
        facts.insert(0 if self.status == "failed" else len(facts), self.note)
        details = ", ".join(filter(None, facts))
        return f"{self.kind} {self.status}:{command}{place} ({details})"


@dataclass(frozen=True)
class Runner:
    """Runs steps in the project, or in a copy of it."""

    layout: Layout
    root: Path
    offline: bool = False
    external_caches: bool = True
    """Whether Python's tools keep their caches outside the project."""
    import_paths: Sequence[Path] = ()
    """Folders to put first on `PYTHONPATH`."""
    pytest_options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    def run(self, step: Step, options: Sequence[str] = ()) -> Outcome:
        """Run a step. `options` go to its test runner, if `results.runner_of` knows that runner."""
        about = step.kind, self.layout.context.redact(step.command), step.folder
        if step.obstacle:
            status: CheckStatus = "failed" if step.kind in COUNTED else "not run"
            return Outcome(*about, status, note=step.obstacle)
        if step.fault is not None:
            note = step.fault or "the lock file is up to date"
            return Outcome(*about, "failed" if step.fault else "passed", note=note)
        if self.offline and step.kind == "audit":
            return Outcome(*about, "not run", note="it needs the network")
        start = time.monotonic()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)
            code, output = self._execute(step, options, scratch)
            tests = results.read_results(output, scratch, self.root, step.folder)
        seconds = round(time.monotonic() - start, 1)
        counts = test_output.counts(output) if step.kind in (*COUNTED, "scope") else None
        status, note = _status(step, code, counts, output)
        if code is None:
            note = f"stopped after {self._time_limit(step):g} seconds"
        output = re.sub(r"(?m)^PASSED \S+::.*\n", "", output)
        return Outcome(*about, status, code, counts, seconds, note, output, tests)

    def _time_limit(self, step: Step) -> float:
        if step.kind == "audit" and step.source == GUESSED:
            return AUDIT_SECONDS
        return self.layout.context.settings(Verify).timeout

    def _environment(self, step: Step, scratch: Path, runner: str) -> dict[str, str]:
        folder = self.root / step.folder
        env = {k: v for k, v in self.layout.context.env.items() if k not in _SELECTORS}
        env |= {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        # The project's environment is activated, as it is under tox and in CI.
        places = [base / place for base in (folder, self.root) for place in PROGRAM_FOLDERS]
        _prepend(env, "PATH", [place for place in places if place.is_dir()])
        if re.search(r"\bpytest\b", step.command):  # `python -m pytest` does the same.
            _prepend(env, "PYTHONPATH", [folder])
        _prepend(env, "PYTHONPATH", self.import_paths)
        pytest_options = list(self.pytest_options)
        if step.kind == "test" and not runner:  # A wrapper such as `make test` may start pytest.
            pytest_options += results.reporting_options("pytest", scratch)
        if self.external_caches:
            env |= dict.fromkeys(("RUFF_CACHE_DIR", "MYPY_CACHE_DIR"), str(scratch))
            pytest_options += ["-o", f"cache_dir={scratch}"]
        if pytest_options:
            env["PYTEST_ADDOPTS"] = shlex.join(pytest_options)
        if step.kind == "test" and (folder / "go.mod").exists():
            env["GOFLAGS"] = f"-v {self.env.get('GOFLAGS', '')} {_go_build_flags(env)}".strip()
        return {**self.env, **env}

    def _execute(self, step: Step, options: Sequence[str], scratch: Path) -> tuple[int | None, str]:
        """Return the exit code, which is None if time ran out, and the end of the output."""
        command = step.command
        if self.root != self.layout.root:
            command = re.sub(
                rf"{re.escape(str(self.layout.root))}(?![\w.-])", str(self.root), command
            )
        runner = results.runner_of(command, self.root / step.folder) if step.kind == "test" else ""
        if runner:
            reporting = results.reporting_options(runner, scratch)
            command = results.with_options(command, [*reporting, *options])
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=self.root / step.folder,
                env=self._environment(step, scratch, runner),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            code = None
            try:
                with suppress(subprocess.TimeoutExpired):
                    code = process.wait(self._time_limit(step))
            finally:
                if code is None:
                    end_group(process)
            output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_OUTPUT))
            return code, test_output.plain_text(output.read().decode("utf-8", "replace"))


def _prepend(env: dict[str, str], name: str, folders: Sequence[Path]) -> None:
    if folders:
        env[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))


def _go_build_flags(env: Mapping[str, str]) -> str:
    """Return the caller's `GOFLAGS` without those that choose which tests run."""
    flags = env.get("GOFLAGS", "").split()
    return " ".join(flag for flag in flags if not re.match(r"-+(test\.)?(run|skip|short)\b", flag))


def _status(
    step: Step, code: int | None, counts: dict[str, int] | None, output: str
) -> tuple[CheckStatus, str]:
    if code != 0 and step.kind in ("deps", "audit") and _UNREACHABLE.search(output):
        return "not run", "the network cannot be reached"
    is_make_target = step.source == "Makefile" and step.kind not in COUNTED
    if code != 0 and is_make_target and (missing := _MAKE_LACKS_PROGRAM.search(output)):
        return "not run", f"{missing[1]} is not installed"
    if counts and counts["failed"]:
        return "failed", ""
    if counts and not counts["passed"]:
        return "failed", "no tests ran"
    return ("passed" if code == 0 else "failed"), ""
