"""What a review found, and the one comment that shows it."""

from __future__ import annotations

import re
import unicodedata
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, computed_field

from handrail.state import digest

MARKER = "<!-- handrail:pr-review:v1"
MAX_ITEMS, MAX_ITEM_LENGTH = 15, 500
State = Literal[
    "not_ready",
    "prerequisites_unconfigured",
    "prerequisites_pending",
    "prerequisites_failed",
    "reviewing",
    "stale",
    "model_unavailable",
    "complete",
    "incomplete",
    "failed",
]
FINAL = ("complete", "incomplete", "failed")
"""After one of these outcomes, the same head commit is not reviewed again."""
_HEADLINES = {
    "not_ready": "Not reviewed: this is a draft, or closed.",
    "prerequisites_unconfigured": "Not reviewed: the workflow names no checks to wait for.",
    "prerequisites_pending": "Waiting for checks.",
    "prerequisites_failed": "Not reviewed: a check has failed.",
    "reviewing": "A review of this head is under way.",
    "stale": "The head moved during the review. A new one will follow.",
    "model_unavailable": "The model's service is busy or down. The review will be tried again.",
    "complete": "Needs a human.",
    "incomplete": "Needs a human: part of the change was not reviewed.",
    "failed": "Needs a human: the review failed.",
}
_STAMP = re.compile(rf"{MARKER} (\w+) (\w+) -->")


class Remark(BaseModel):
    message: str
    path: str | None = None
    line: int | None = None

    @property
    def text(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class Stamp(NamedTuple):
    """The hidden first line of the comment, which says what was reviewed and with what result."""

    subject: str
    state: str


def subject_of(head: str, base: str) -> str:
    """Identifies a diff. The base is part of it, since a new base changes the diff."""
    return f"{head}_{digest(base, 8)}"


class Receipt(BaseModel):
    version: Literal[1] = 1
    number: int = 0
    head: str = Field(default="", pattern="^[0-9a-f]{0,64}$")
    base: str = ""
    state: State
    summary: str = ""
    findings: list[Remark] = []
    unknowns: list[str] = []
    """What the model could not settle."""
    gaps: list[str] = []
    """The files that were not reviewed, or the checks that are not green."""
    skipped: list[str] = []
    """Images, fonts and other media, which need no review."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def route(self) -> Literal["looks_ready", "needs_human", "waiting"]:
        if self.state not in FINAL:
            return "waiting"
        doubts = self.state != "complete" or self.findings or self.unknowns or self.gaps
        return "needs_human" if doubts else "looks_ready"

    @property
    def stamp(self) -> Stamp:
        return Stamp(subject_of(self.head, self.base), self.state)

    @property
    def headline(self) -> str:
        return "Looks ready." if self.route == "looks_ready" else _HEADLINES[self.state]

    def sections(self) -> dict[str, list[str]]:
        sections = {
            "Summary": [self.summary] if self.summary else [],
            "Findings": [finding.text for finding in self.findings],
            "Unknowns": self.unknowns,
            "Checks" if self.state.startswith("prerequisites") else "Not reviewed": self.gaps,
            "Skipped as media": self.skipped,
        }
        return {title: items for title, items in sections.items() if items}

    def comment(self) -> str:
        lines = [f"{MARKER} {' '.join(self.stamp)} -->", f"**{self.headline}**", ""]
        for title, items in self.sections().items():
            lines += [f"{title}:", "", *(f"- {as_code_span(item)}" for item in items[:MAX_ITEMS])]
            if len(items) > MAX_ITEMS:
                lines.append(f"- and {len(items) - MAX_ITEMS} more")
            lines.append("")
        return "\n".join([*lines, f"Handrail's advice on {self.head}. It is not an approval."])


def stamp_of(comment: str) -> Stamp | None:
    return Stamp(*found.groups()) if (found := _STAMP.match(comment)) else None


def as_code_span(text: str) -> str:
    """Untrusted text as one code span, in which GitHub renders and links nothing."""
    visible = "".join(c for c in " ".join(text.split()) if unicodedata.category(c)[0] != "C")
    cut = visible[:MAX_ITEM_LENGTH] + ("…" if visible[MAX_ITEM_LENGTH:] else "")
    return "` " + re.sub("[@<]", "\\g<0>\u200b", cut.replace("`", "'")) + " `"
