"""The outcome and the facts with which most formats start or end."""

from handrail import Report


def outcome(report: Report) -> str:
    """`failed` or `passed`. A pass is qualified if some gates did not run."""
    if report.failed:
        return "failed"
    if not_run := report.facts.get("not_run"):
        return f"passed, but without these checks: {', '.join(not_run)}"
    return "passed"


def told_facts(report: Report) -> dict[str, str]:
    """The facts as text for people, without the empty ones."""
    texts = {}
    for name, value in report.facts.items():
        if value not in (None, []):
            items = value if isinstance(value, list) else [value]
            texts[name.replace("_", " ")] = ", ".join(map(str, items))
    return texts
