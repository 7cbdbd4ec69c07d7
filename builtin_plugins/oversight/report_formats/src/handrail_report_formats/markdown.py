"""GitHub-flavoured Markdown, for a job summary or a comment."""

import re
from collections.abc import Sequence

from handrail import Report
from handrail.cli import printable
from handrail_report_formats.outcome import outcome, told_facts

MOST_ROWS = 300
"""GitHub drops a job summary that is larger than 1 MiB."""
MOST_CHARACTERS = 400


def _text(value: object) -> str:
    """Escape with HTML entities, because a backslash does not prevent mentions and bare links."""
    text = printable(value)[:MOST_CHARACTERS]
    text = re.sub(r"[\\`*_{}\[\]<>|&~$!#]", lambda found: f"&#{ord(found[0])};", text)
    return re.sub(r"(@|:(?=//|[a-z_]\w*:)|(?<=www)\.)", "\\1&#8203;", text)


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    if not rows:
        return []
    cells = [header, ["---"] * len(header), *(list(map(_text, row)) for row in rows[:MOST_ROWS])]
    more = [f"And {len(rows) - MOST_ROWS} more.", ""] if len(rows) > MOST_ROWS else []
    return [f"### {title}", "", *(f"| {' | '.join(row)} |" for row in cells), "", *more]


def render(report: Report) -> str:
    checks = [(c.name, c.status, f"{c.message} {c.next_step}".strip()) for c in report.checks]
    findings = [
        (f.verdict, f.place, f.rule, " ".join((f.message, *f.details, f.advice)).strip())
        for f in report.shown
    ]
    lines = [
        f"## {_text(report.title)}: {_text(outcome(report))}",
        "",
        *(f"- {_text(name)}: {_text(value)}" for name, value in told_facts(report).items()),
        "",
        *_table("Checks", ("Check", "Result", "Details"), checks),
        *_table("Findings", ("Verdict", "Place", "Rule", "Details"), findings),
        *_table("Skipped", ("File", "Why"), list(report.skipped.items())),
    ]
    return "\n".join(lines)
