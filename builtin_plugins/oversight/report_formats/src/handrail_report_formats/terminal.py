"""A report as lines for a person at a terminal."""

import click

from handrail import Finding, Report
from handrail.cli import check_lines, counted, printable

MOST_BINARIES_LISTED = 10


def render(report: Report) -> str:
    lines = [line for finding in report.shown for line in _finding_lines(finding)]
    lines += [*_skipped_lines(report), *check_lines(report.checks).splitlines()]
    outcome = f"{report.title}: {_count(len(report.shown), 'finding')}"
    if "files" in report.facts:
        outcome += f" in {_count(report.facts['files'], 'file')}"
    if known := report.facts.get("baselined"):
        outcome += f", besides {known} in the baseline"
    if failed := sum(check.status == "fail" for check in report.checks):
        outcome += f"; {_count(failed, 'failed check')}"
    return "\n".join([*lines, f"{outcome}."])


def _count(number: int, noun: str) -> str:
    return counted(number, noun) if number else f"no {noun}s"


def _skipped_lines(report: Report) -> list[str]:
    """List each skipped file with its reason, but not so many binaries that they bury findings."""
    binaries = [name for name, why in report.skipped.items() if why == "binary"]
    unlisted = set(binaries[MOST_BINARIES_LISTED:])
    lines = [f"{name}: {why}" for name, why in report.skipped.items() if name not in unlisted]
    if unlisted:
        lines.append(f"{_count(len(unlisted), 'more binary file')}, which `--format json` lists")
    return [printable(f"skipped  {line}") for line in lines]


def _finding_lines(finding: Finding) -> list[str]:
    verdict = click.style(f"{finding.verdict:4}", fg="red" if finding.verdict.stops else "yellow")
    place = f"{finding.place}: " if finding.place else ""
    heading = printable(f"{place}{finding.message} [{finding.rule}]")
    below = (line for line in (*finding.details, finding.advice) if line)
    return [f"{verdict}  {heading}", *(f"      {printable(line)}" for line in below)]
