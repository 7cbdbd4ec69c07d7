"""Reads and writes `verify.md`: a readable page, the same facts as JSON, and a checksum of both."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail import Context, HandrailError, lazy_pattern
from handrail.cli import plain
from handrail.state import digest
from handrail_kit.services.verifier import EXISTING_TESTS
from handrail_workflow.content import Content
from handrail_workflow.evidence.running import Outcome
from handrail_workflow.layout import Layout, read
from handrail_workflow.tickets.ticket import Ticket

EVIDENCE_FILE = "verify.md"
MAX_SEALS = 500
_OPENING = "<!-- handrail:evidence:1\n"
_CHECKSUM = lazy_pattern(r"<!-- checksum:(\w+) -->\s*\Z")


def _checksum(text: str) -> str:
    """Hash a text without its whitespace, which a checkout or a formatter may change."""
    return digest("".join(text.split()), 32)


@dataclass(frozen=True)
class Evidence:
    ticket: str | None
    passed: bool
    tree: str
    """The hash of the project's files, not counting tickets and changelogs."""
    commit: str | None
    at: str
    checks: list[Outcome]

    @property
    def lost_tests(self) -> list[str]:
        """Describes the existing tests that were changed, skipped or removed without consent."""
        return [c.note for c in self.checks if c.kind == EXISTING_TESTS and c.status == "failed"]

    @property
    def _page(self) -> str:
        lines = [
            f"# Verification: {'passed' if self.passed else 'failed'}\n",
            "Written by `handrail verify`. Any edit voids it.\n",
            f"- Ticket: `{self.ticket or 'none'}`",
            f"- Content: `{self.tree}`",
            f"- Last commit: `{self.commit or 'none'}`",
            f"- Time: {self.at}",
            "\n## Checks\n",
            *(f"- {str(check).replace('<!--', '<! --')}" for check in self.checks),
        ]
        facts = json.dumps(plain(self)).replace(">", "\\u003e").replace("<", "\\u003c")
        return "\n".join([*lines, "", f"{_OPENING}{facts}\n-->\n"])

    @property
    def checksum(self) -> str:
        return _checksum(self._page)

    @property
    def text(self) -> str:
        return f"{self._page}\n<!-- checksum:{self.checksum} -->\n"


def parse(text: str) -> Evidence | None:
    """Parse `verify.md`. Returns None if Handrail did not write it, or if it was edited."""
    stamp = _CHECKSUM.search(text)
    if not stamp or stamp[1] != _checksum(text[: stamp.start()]):
        return None
    try:
        facts = json.loads(text.partition(_OPENING)[2].partition("-->")[0])
        return Evidence(**facts | {"checks": [Outcome(**check) for check in facts["checks"]]})
    except (ValueError, TypeError, KeyError):
        return None


def path_of(layout: Layout, ticket: Ticket | None) -> Path:
    """Return the ticket's `verify.md`, or with no ticket the checkout's copy of the latest one."""
    return (ticket.folder if ticket else layout.local) / EVIDENCE_FILE


def load(layout: Layout, ticket: Ticket | None) -> Evidence | None:
    evidence = parse(read(path_of(layout, ticket)))
    return evidence if evidence and (not ticket or evidence.ticket == ticket.id) else None


def problem(layout: Layout, ticket: Ticket | None, content: Content | None) -> str:
    """Say why the evidence does not prove `content`, or return "" if it does.

    With `content` None, evidence for any content is accepted.
    """
    evidence = load(layout, ticket)
    if not evidence:
        if path_of(layout, ticket).exists():
            return f"{EVIDENCE_FILE} was written or edited by hand"
        return "`handrail verify` has not been run"
    if content and not content.has_hash(evidence.tree):
        return "the evidence is stale: files have changed since `handrail verify` ran"
    failed = [str(check) for check in evidence.checks if check.status == "failed"]
    return "" if evidence.passed else "; ".join(failed[:3]) or "its checks failed"


def seal(context: Context, evidence: Evidence) -> None:
    """Record in the state folder that a real run wrote this evidence.

    A sandbox may forbid the write, and `ticket close` then runs the checks again.
    """
    with suppress(OSError, HandrailError), context.project_store("evidence").edit() as store:
        earlier = [known for known in store.get("seals", []) if known != evidence.checksum]
        store["seals"] = [*earlier[-MAX_SEALS:], evidence.checksum]


def is_sealed(context: Context, evidence: Evidence) -> bool:
    try:
        return evidence.checksum in context.project_store("evidence").read().get("seals", ())
    except HandrailError:
        return False
