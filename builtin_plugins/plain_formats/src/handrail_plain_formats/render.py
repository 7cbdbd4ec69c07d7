"""A report as lines for a person, or as one JSON object."""

import json

import click

from handrail import Finding, Report, Verdict
from handrail.cli import check_lines, plain, printable

FORMAT_VERSION = 1


def as_json(report: Report) -> str:
    return json.dumps({"version": FORMAT_VERSION, **plain(report)}, indent=2)


def for_terminal(report: Report) -> str:
    findings = [finding for finding in report.findings if finding.verdict is not Verdict.PASS]
    lines = [line for finding in findings for line in _finding_lines(finding)]
    lines += [printable(f"skipped  {name}: {why}") for name, why in report.skipped.items()]
    lines += check_lines(report.checks).splitlines()
    count = f"{len(findings) or 'no'} finding{'' if len(findings) == 1 else 's'}"
    return "\n".join([*lines, f"{report.title}: {count}."])


def _finding_lines(finding: Finding) -> list[str]:
    verdict = click.style(f"{finding.verdict:4}", fg="red" if finding.verdict.stops else "yellow")
    place = ":".join(str(part) for part in (finding.path, finding.line, finding.column) if part)
    first, *rest = map(printable, finding.describe().split("\n"))
    return [f"{verdict}  {printable(place)}{place and ': '}{first}", *(f"      {r}" for r in rest)]
