"""Health checks, and the report that a `Format` renders."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from handrail._decisions import Finding, Verdict

Occasion = Literal["status", "doctor", "report", "commit", "explain", "brief", "uninstall"]
"""When health checks are collected. The hook `handrail_health` describes each occasion."""


@dataclass(frozen=True)
class Check:
    """One line of output about the state of the installation or the work."""

    name: str
    """What was checked, in a word or two."""
    status: Literal["ok", "info", "warn", "fail"]
    """A check with the status `fail` makes `doctor` and `report` exit with 1."""
    message: str
    """The result, in a sentence."""
    next_step: str = ""
    """What the reader should do about the result."""
    data: Any = None
    """The same facts as plain values, for `--json`."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of a scan or a check, which a `Format` renders."""

    title: str
    """The report's heading."""
    findings: tuple[Finding, ...] = ()
    """All findings, including the silent ones."""
    checks: tuple[Check, ...] = ()
    """The checks of a governance report."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """For each file that was not read, the reason."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Plain values about the run, such as the commit and the number of files."""

    @property
    def shown(self) -> list[Finding]:
        """The findings that are not silent."""
        return [finding for finding in self.findings if finding.verdict is not Verdict.PASS]

    @property
    def failed(self) -> bool:
        """Whether a finding stops or a check fails."""
        stops = any(finding.verdict.stops for finding in self.findings)
        return stops or any(check.status == "fail" for check in self.checks)
