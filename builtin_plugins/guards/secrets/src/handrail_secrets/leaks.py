"""A secret that was found in a file, with its line and column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from handrail_secrets.kinds import GENERIC

_NEARBY = 2000


@dataclass(frozen=True)
class Leak:
    kind: str
    name: str
    commit: str | None
    line: int
    column: int
    value: bytes = field(repr=False)
    match: bytes = field(repr=False)
    text: bytes = field(repr=False)
    """Its line, or in a very long line the part around it."""

    @property
    def allowed_inline(self) -> bool:
        return b"gitleaks:allow" in self.text

    def matches_rule(self, rule: str) -> bool:
        """Whether a gitleaks rule id means this leak. gitleaks calls some of our kinds generic."""
        return rule == self.kind or (rule == GENERIC and self.kind in _UNKNOWN_TO_GITLEAKS)


_UNKNOWN_TO_GITLEAKS = ("aws-secret-access-key", "url-credentials", "curl-auth-header")


def locate(
    name: str, data: bytes, commit: str | None, spans: Iterable[tuple[int, int, str, bytes]]
) -> Iterator[Leak]:
    """Leaks for `(start, end, kind, match)`. Without a match, the text up to the end is used."""
    line, line_start, counted = 1, 0, 0
    for start, end, kind, match in sorted(spans):
        if breaks := data.count(b"\n", counted, start):
            line, line_start = line + breaks, data.rfind(b"\n", counted, start) + 1
        counted = start
        lead = data[max(line_start, start - _NEARBY) : start]
        rest = data[end : end + _NEARBY].partition(b"\n")[0].rstrip(b"\r")
        value = data[start:end].replace(b"\r\n", b"\n")
        cut = start - line_start - len(lead)
        column = cut + len(lead.decode("utf-8", "replace")) + 1
        match = match or lead[-80:] + value + rest[:1]
        yield Leak(kind, name, commit, line, column, value, match, lead + value + rest)
