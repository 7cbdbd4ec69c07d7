"""A report as one JSON object."""

import json

from handrail import Report
from handrail.cli import plain

FORMAT_VERSION = 1


def render(report: Report) -> str:
    whole = {"version": FORMAT_VERSION, "failed": report.failed, **plain(report)}
    return json.dumps(whole, indent=2)
