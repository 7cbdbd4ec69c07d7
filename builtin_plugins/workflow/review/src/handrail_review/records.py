"""Stores verdicts, and finds the one that covers the present content."""

from __future__ import annotations

from typing import Any

from handrail import Context
from handrail.state import locked
from handrail_kit.git import is_ancestor
from handrail_kit.locations import require_repo
from handrail_kit.records.reviews import ReviewState, ReviewStatus
from handrail_review.settings import Review
from handrail_review.subject import Subject, diff_subject

MAX_RECORDS = 100
CROSS_AGENT = "cross-agent"
SELF_REVIEW = "self-review"
Record = dict[str, Any]
_MESSAGES: dict[ReviewState, str] = {
    "missing": "The {kind} has no review.",
    "stale": "No review covers the {kind} as it is now.",
    "changes_requested": "The reviewer asks for changes to the {kind}.",
    "not_independent": "The {kind} has no review by an independent agent.",
    "passed": "The {kind} passed its review.",
}


def policy_accepts(context: Context, independence: str) -> bool:
    """Whether a review with this independence label counts under the policy."""
    return independence == CROSS_AGENT or not context.settings(Review).cross_agent_only


class StoredReviews:
    """The project's verdicts. This implements the `Reviews` service."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.store = context.project_store("review")

    def check_writable(self) -> None:
        """Raises `OSError` if a verdict could not be stored, as inside an agent's sandbox."""
        with locked(self.store.path):
            self.store.read()

    def add(self, record: Record) -> None:
        with self.store.edit() as stored:
            stored["reviews"] = [*stored.get("reviews", []), record][-MAX_RECORDS:]

    def status(self, base: str | None = None) -> ReviewStatus:
        return self.look_up("diff", diff_subject(self.context, base, with_text=False))[0]

    def look_up(self, kind: str, subject: Subject) -> tuple[ReviewStatus, Record | None]:
        """The subject's status, and the latest record that covers the subject."""
        records = [each for each in self.store.read().get("reviews", []) if each["kind"] == kind]
        record = next((each for each in reversed(records) if self._covers(each, subject)), None)
        state: ReviewState
        if not record:
            state = "stale" if records else "missing"
        elif record["verdict"] != "approve":
            state = "changes_requested"
        elif policy_accepts(self.context, record["independence"]):
            state = "passed"
        else:
            state = "not_independent"
        independent = bool(record and record["independence"] == CROSS_AGENT)
        is_self_review = bool(record and record["independence"] == SELF_REVIEW)
        message = _MESSAGES[state].format(kind=kind)
        if is_self_review:
            message += " This was a self-review."
        return ReviewStatus(state, message, independent, is_self_review), record

    def _covers(self, record: Record, subject: Subject) -> bool:
        """Whether the review saw the same content, in a diff that started at least as early."""
        if record["hash"] != subject.hash:
            return False
        if record["base"] == subject.base:
            return True
        return is_ancestor(require_repo(self.context), record["base"], str(subject.base))
