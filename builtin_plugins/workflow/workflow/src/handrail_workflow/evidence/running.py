"""Runs one check and judges it."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from handrail import lazy_pattern
from handrail_kit.processes import end_group
from handrail_workflow.evidence import outputs
from handrail_workflow.evidence.discovery import Step
from handrail_workflow.layout import Layout
from handrail_workflow.settings import Verify

COUNTED = ("test", "scenarios")
MAX_OUTPUT = 8 << 20
AUDIT_SECONDS = 90
# These would let whoever calls `verify` choose which tests count.
_SELECTORS = ("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "MAKEFLAGS", "NODE_TEST_CONTEXT")
_UNREACHABLE = lazy_pattern(
    r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|ETIMEDOUT|audit endpoint|ConnectionError"
    r"|dns error|dial tcp|resolve host|name resolution|Network is unreachable|Failed to fetch"
    r"|couldn't fetch advisory|Failed to upgrade `pip`|error sending request"
    r"|advisories/bulk - (?:DNS|Connection)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Outcome:
    kind: str
    command: str
    folder: str
    status: Literal["passed", "failed", "not run"]
    exit_code: int | None = None
    counts: dict[str, int] | None = None
    seconds: float = 0
    note: str = ""
    output: str = field(default="", repr=False)

    def __str__(self) -> str:
        facts = [] if self.exit_code is None else [f"exit {self.exit_code}"]
        facts += [f"{n} {word}" for word, n in (self.counts or {}).items() if n or word == "passed"]
        command = "" if not self.command else f" `{' '.join(self.command.split())}`"
        place = "" if self.folder == "." else f" in `{self.folder}`"
        # A checksum covers these words, so those of evidence that passed must never change.
        facts.insert(0 if self.status == "failed" else len(facts), self.note)
        told = ", ".join(filter(None, facts))
        return f"{self.kind} {self.status}:{command}{place} ({told})"


def _environment(layout: Layout, step: Step, caches: str | None) -> dict[str, str]:
    env = {name: value for name, value in layout.context.env.items() if name not in _SELECTORS}
    env |= {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    if caches:
        env |= dict.fromkeys(("RUFF_CACHE_DIR", "MYPY_CACHE_DIR"), caches)
        env["PYTEST_ADDOPTS"] = shlex.join(("-o", f"cache_dir={caches}"))
    if re.search(r"\bpytest\b", step.command):  # As `python -m pytest` has it.
        paths = [str(layout.root / step.folder), env.get("PYTHONPATH", "")]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return env


def _execute(
    layout: Layout, step: Step, seconds: float, external_caches: bool
) -> tuple[int | None, str]:
    """The exit code, None if time ran out, and the end of the output."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            step.command,
            shell=True,
            cwd=layout.root / step.folder,
            env=_environment(layout, step, scratch if external_caches else None),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        code = None
        try:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(seconds)
        finally:
            if code is None:
                end_group(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_OUTPUT))
        return code, outputs.plain_text(output.read().decode("utf-8", "replace"))


def run(layout: Layout, step: Step, *, offline: bool, external_caches: bool) -> Outcome:
    """With `external_caches`, Python's tools keep their caches outside the project."""
    about = step.kind, layout.context.redact(step.command), step.folder
    if step.obstacle:
        return Outcome(*about, "failed" if step.kind in COUNTED else "not run", note=step.obstacle)
    if step.fault is not None:
        note = step.fault or "the lock file is up to date"
        return Outcome(*about, "failed" if step.fault else "passed", note=note)
    if offline and step.kind == "audit":
        return Outcome(*about, "not run", note="it needs the network")
    limit = AUDIT_SECONDS if step.kind == "audit" else layout.context.settings(Verify).timeout
    start = time.monotonic()
    code, output = _execute(layout, step, limit, external_caches)
    seconds = round(time.monotonic() - start, 1)
    counts = outputs.counts(output) if step.kind in (*COUNTED, "scope") else None
    status: Literal["passed", "failed", "not run"] = "passed" if code == 0 else "failed"
    note = f"stopped after {limit:g} seconds" if code is None else ""
    if code != 0 and step.kind in ("deps", "audit") and _UNREACHABLE.search(output):
        status, note = "not run", "the network cannot be reached"
    elif counts and counts["failed"]:
        status = "failed"
    elif counts and not counts["passed"]:
        status, note = "failed", "no tests ran"
    return Outcome(*about, status, code, counts, seconds, note, output)
