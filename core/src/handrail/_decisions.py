"""Findings, and the one decision that they add up to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

MOST_FINDINGS_TOLD = 4
MOST_DETAILS_TOLD = 6
LONGEST_TOLD = 10_000
"""A host may drop a huge reply, and the denial with it, so longer lines are shortened."""


class Verdict(StrEnum):
    """The answer to an event: `pass`, `warn`, `ask` or `deny`, from mildest to strictest."""

    PASS = "pass"
    WARN = "warn"
    ASK = "ask"
    DENY = "deny"

    @property
    def rank(self) -> int:
        """A number that is higher for a stricter verdict. Compare verdicts by it."""
        return _RANKS[self]

    @property
    def stops(self) -> bool:
        """Whether the verdict keeps the call from running: `ask` and `deny` do."""
        return self in (Verdict.ASK, Verdict.DENY)


_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


@dataclass(frozen=True)
class Finding:
    """One gate's answer. A finding with the verdict `pass` is silent unless a policy raises it."""

    rule: str
    """A stable id, such as `git.discard`."""
    verdict: Verdict
    """How strict the answer is."""
    message: str = ""
    """What would be lost or what is wrong, in one plain sentence."""
    advice: str = ""
    """The safe next step."""
    details: tuple[str, ...] = ()
    """The things concerned, such as file names."""
    final: bool = False
    """Whether the finding is immune to approvals, overrides and trial mode."""
    personal: bool = False
    """Whether it comes from the user's own rules, which no project's policy can soften."""
    footer: str = ""
    """A line that is shown once, after all findings."""
    guidance: str = ""
    """Text that only the agent sees. It is given whatever the verdict is."""
    mask: Callable[[str], str] | None = field(default=None, repr=False, compare=False)
    """After a tool has run, rewrites each text in the output, on hosts that allow that."""
    ends_session: bool = False
    """Whether a stop also ends the agent's session, on hosts that allow that."""
    path: str | None = None
    """For a finding in a file, the path relative to the project or the scanned folder."""
    line: int | None = None
    """The line in that file, counted from 1."""
    column: int | None = None
    """The column in that line, counted from 1."""
    commit: str | None = None
    """For a finding in history, the commit."""
    fingerprint: str | None = None
    """Identifies the finding by content, so that a baseline survives moved lines."""
    size: int | None = None
    """How large the problem is, such as a file's length. A baseline excuses it until it grows."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "verdict", Verdict(self.verdict))

    @property
    def place(self) -> str:
        """`path:line:column`, as far as known, and the commit if it is in history."""
        place = ":".join(str(part) for part in (self.path, self.line, self.column) if part)
        return f"{place} in {self.commit[:10]}" if self.commit else place

    def describe(self) -> str:
        """Return the message, rule, details and next step in a few plain lines."""
        lines = [f"{self.message} [{self.rule}]"]
        lines += [f"  {detail}" for detail in self.details[:MOST_DETAILS_TOLD]]
        if (more := len(self.details) - MOST_DETAILS_TOLD) > 0:
            lines.append(f"  and {more} more")
        if self.advice:
            lines.append(self.advice)
        return "\n".join(map(_shortened, lines))


def _shortened(text: str) -> str:
    half = LONGEST_TOLD // 2
    return text if len(text) <= LONGEST_TOLD else f"{text[:half]} … {text[-half:]}"


@dataclass(frozen=True)
class Decision:
    """All the findings for one event. The strictest finding gives the verdict."""

    findings: tuple[Finding, ...] = ()
    """The findings, strictest first."""
    id: str = ""
    """Identifies the decision in the log and to `handrail approve`."""

    @property
    def verdict(self) -> Verdict:
        """The strictest verdict of the findings, or `pass` if there are none."""
        verdicts = (finding.verdict for finding in self.findings)
        return max(verdicts, key=_RANKS.__getitem__, default=Verdict.PASS)

    @property
    def rules(self) -> list[str]:
        """The ids of the findings that gave the verdict. The list is empty for a pass."""
        verdict = self.verdict
        if verdict is Verdict.PASS:
            return []
        return list(dict.fromkeys(f.rule for f in self.findings if f.verdict is verdict))

    @property
    def reason(self) -> str:
        """The text that the agent and the user see. It is empty for a pass."""
        told = (f.describe() for f in self.findings if f.verdict is not Verdict.PASS)
        parts = list(dict.fromkeys(told))
        if (more := len(parts) - MOST_FINDINGS_TOLD) > 0:
            parts[MOST_FINDINGS_TOLD:] = [f"And {more} more findings."]
        if not parts:
            return ""
        parts += dict.fromkeys(f.footer for f in self.findings if f.footer)
        return "Handrail: " + "\n".join(parts)

    @property
    def guidance(self) -> str:
        """The text that only the agent sees."""
        return "\n\n".join(dict.fromkeys(f.guidance for f in self.findings if f.guidance))

    @property
    def told(self) -> str:
        """Everything that the agent sees: the reason, then the guidance."""
        return "\n\n".join(filter(None, (self.reason, self.guidance)))

    def masked(self, text: str) -> str:
        """Return a text from the tool's output with every finding's mask applied."""
        for finding in self.findings:
            text = finding.mask(text) if finding.mask else text
        return text

    @property
    def ends_session(self) -> bool:
        """Whether a finding that stops the call also ends the session."""
        return any(f.ends_session and f.verdict.stops for f in self.findings)


def with_texts(value: Any, rewrite: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value in which `rewrite` has been applied to every string."""
    if isinstance(value, dict):
        return {key: with_texts(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value
