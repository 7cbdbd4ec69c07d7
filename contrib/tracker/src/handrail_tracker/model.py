"""The issue that a ticket should have, and the interface that each tracker implements."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from handrail import Context, HandrailError
from handrail.cli import printable
from handrail.state import digest
from handrail_kit.records.tickets import TicketInfo
from handrail_tracker.settings import TrackerSettings

LONGEST_TITLE, LONGEST_BODY = 200, 50_000
State = Literal["backlog", "started", "completed", "canceled"]
_STATES: dict[str, State] = {
    "backlog": "backlog",
    "done": "completed",
    **dict.fromkeys(("cancelled", "superseded", "wontfix"), "canceled"),
}


@dataclass(frozen=True)
class DesiredIssue:
    """The issue that a ticket should have in the tracker."""

    ticket: str
    key: str
    """Identifies the ticket in every clone. It is stored in the issue, to find the issue again."""
    created: str
    link: str | None
    title: str
    body: str
    state: State
    labels: tuple[str, ...]

    @property
    def finished(self) -> bool:
        return self.state in ("completed", "canceled")

    @classmethod
    def of(cls, context: Context, ticket: TicketInfo, text: str, epic: str | None) -> DesiredIssue:
        # The text goes in a code block, with a zero-width space after `@` and inside `<!`, so that
        # it cannot mention anyone or be read as markup.
        title, text = (
            re.sub("@|<(?=!)", "\\g<0>\u200b", context.redact(t)) for t in (ticket.title, text)
        )
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        cut = text[:LONGEST_BODY] + ("\n[cut]" if len(text) > LONGEST_BODY else "")
        quoted = f"\n\n{fence}text\n{cut.strip()}\n{fence}" if text.strip() else ""
        name = re.sub(r"[^\w.-]", "", ticket.id)
        return cls(
            ticket=ticket.id,
            key=digest(f"{ticket.id} {ticket.created or ticket.slug}", 32),
            created=ticket.created or "",
            link=ticket.external_issue,
            title=printable(title).strip()[:LONGEST_TITLE],
            body=f"Ticket `{name}`, kept in the repository.{quoted}",
            state="started" if ticket.unproven else _STATES.get(ticket.status, "started"),
            labels=(f"type:{ticket.type}", *([f"epic:{epic}"[:50]] if epic else ())),
        )


@dataclass(frozen=True)
class Issue:
    id: str
    url: str
    changes: dict[str, Any]
    """The fields that must be sent to bring the issue up to date."""


class Tracker(ABC):
    title: ClassVar[str]
    token_variables: ClassVar[tuple[str, ...]]

    def __init__(
        self, context: Context, settings: TrackerSettings, wanted: list[DesiredIssue]
    ) -> None:
        self.settings, self.wanted = settings, wanted
        tokens = (context.env.get(name, "").strip() for name in self.token_variables)
        self.token = next(filter(None, tokens), "")
        if not re.fullmatch("[ -~]+", self.token):
            hint = f"Set {' or '.join(self.token_variables)}."
            raise HandrailError("no_token", f"There is no usable token for {self.title}.", hint)

    def failure(self, problem: object, status: int = 0) -> HandrailError:
        """Build the error for a failed request. `status` is the HTTP status, or its equivalent."""
        reason = printable(str(problem).replace(self.token, "[redacted]"))[:300]
        code = "not_found" if status in (404, 410) else "tracker_failed"
        hint = "Run it again later: it goes on from there, and makes no duplicate."
        if status in (401, 403):
            hint = f"Check that {' or '.join(self.token_variables)} is valid and may write issues."
        elif code == "not_found":
            hint = "Check `target` under [tracker], the token's access and the ticket's link."
        return HandrailError(code, f"{self.title} failed: {reason}.", hint)

    @abstractmethod
    def owns(self, link: str) -> bool:
        """Return whether a ticket's link names an issue in the configured repository or team."""

    @abstractmethod
    def find(self, wanted: DesiredIssue) -> Issue | None:
        """Return the linked issue, or else the one that an earlier run created."""

    @abstractmethod
    def create(self, wanted: DesiredIssue) -> str:
        """Create the issue and return its URL. A failure is not retried, as the issue may exist."""

    @abstractmethod
    def update(self, issue: Issue) -> None: ...
