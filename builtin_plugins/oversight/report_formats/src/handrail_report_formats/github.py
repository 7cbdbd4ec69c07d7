"""Workflow commands, which GitHub Actions shows as annotations."""

from handrail import Report
from handrail.cli import printable


def _data(value: object) -> str:
    return printable(value).replace("%", "%25")


def _command(level: str, message: str, **properties: object) -> str:
    given = (
        f"{name}={_data(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {','.join(given)}::{_data(message.strip())}"


def render(report: Report) -> str:
    lines = [
        _command(
            "error" if f.verdict.stops else "warning",
            " ".join((f.message, *f.details, *([f"({f.place})"] if f.commit else []), f.advice)),
            file=f.path,
            line=f.line,
            col=f.column,
            title=f.rule,
        )
        for f in report.shown
    ]
    levels = {"fail": "error", "warn": "warning"}
    lines += [
        _command(levels[check.status], f"{check.message} {check.next_step}", title=check.name)
        for check in report.checks
        if check.status in levels
    ]
    # Inside a command, so that the runner obeys nothing in a file's name.
    lines += [_command("debug", f"Skipped {name}: {why}") for name, why in report.skipped.items()]
    outcome = "failed" if report.failed else "passed"
    counts = f"findings: {len(report.shown)}, skipped files: {len(report.skipped)}"
    return "\n".join([*lines, f"{report.title} {outcome}; {counts}."])
