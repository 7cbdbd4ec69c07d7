"""A report as lines for a person, or as one JSON object."""

import json

import click

from handrail import Finding, Report
from handrail.cli import check_lines, plain, printable

FORMAT_VERSION = 1
MOST_BINARIES = 10


def as_json(report: Report) -> str:
    whole = {"version": FORMAT_VERSION, "failed": report.failed, **plain(report)}
    return json.dumps(whole, indent=2)


def for_terminal(report: Report) -> str:
    lines = [line for finding in report.shown for line in _finding_lines(finding)]
    lines += [*_skipped_lines(report), *check_lines(report.checks).splitlines()]
    told = f"{report.title}: {_count(len(report.shown), 'finding')}"
    if "files" in report.facts:
        told += f" in {_count(report.facts['files'], 'file')}"
    if known := report.facts.get("baselined"):
        told += f", besides {known} in the baseline"
    if failed := sum(check.status == "fail" for check in report.checks):
        told += f"; {_count(failed, 'failed check')}"
    return "\n".join([*lines, f"{told}."])


def _count(number: int, thing: str) -> str:
    return f"{number or 'no'} {thing}{'' if number == 1 else 's'}"


def _skipped_lines(report: Report) -> list[str]:
    """Every file with its reason, but not so many binaries that they bury the findings."""
    unlisted = set(
        [name for name, why in report.skipped.items() if why == "binary"][MOST_BINARIES:]
    )
    lines = [f"{name}: {why}" for name, why in report.skipped.items() if name not in unlisted]
    if unlisted:
        lines.append(f"{_count(len(unlisted), 'more binary file')}, which `--format json` lists")
    return [printable(f"skipped  {line}") for line in lines]


def _finding_lines(finding: Finding) -> list[str]:
    verdict = click.style(f"{finding.verdict:4}", fg="red" if finding.verdict.stops else "yellow")
    place = finding.place and f"{printable(finding.place)}: "
    first = f"{verdict}  {place}{printable(finding.message)} [{printable(finding.rule)}]"
    return [first, *(f"      {printable(r)}" for r in (*finding.details, finding.advice) if r)]
