"""The one-line outcome with which most formats start or end."""

from handrail import Report


def outcome(report: Report) -> str:
    """`failed` or `passed`. A pass is qualified if some gates did not run."""
    if report.failed:
        return "failed"
    if not_run := report.facts.get("not_run"):
        return f"passed, but without these checks: {', '.join(not_run)}"
    return "passed"
