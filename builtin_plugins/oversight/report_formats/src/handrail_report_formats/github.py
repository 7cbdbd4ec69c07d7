"""Workflow commands, which GitHub Actions shows as annotations."""

from handrail import Finding, Report
from handrail.cli import printable
from handrail_report_formats.outcome import outcome


def _escaped(value: object) -> str:
    return printable(value).replace("%", "%25")


def _command(level: str, message: str, **properties: object) -> str:
    given = (
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {','.join(given)}::{_escaped(message.strip())}"


def _annotation(finding: Finding) -> str:
    parts = [finding.message, *finding.details]
    if finding.commit:  # An annotation has no property for the commit.
        parts.append(f"({finding.place})")
    return _command(
        "error" if finding.verdict.stops else "warning",
        " ".join([*parts, finding.advice]),
        file=finding.path,
        line=finding.line,
        col=finding.column,
        title=finding.rule,
    )


def render(report: Report) -> str:
    lines = [_annotation(finding) for finding in report.shown]
    levels = {"fail": "error", "warn": "warning"}
    lines += [
        _command(levels[check.status], f"{check.message} {check.next_step}", title=check.name)
        for check in report.checks
        if check.status in levels
    ]
    # Printed as debug commands, so that the runner cannot take a file's name for a command.
    lines += [_command("debug", f"Skipped {name}: {why}") for name, why in report.skipped.items()]
    counts = f"findings: {len(report.shown)}, skipped files: {len(report.skipped)}"
    return "\n".join([*lines, f"{report.title} {printable(outcome(report))}; {counts}."])
