"""A branch's pull request, as `gh` reports it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from handrail import Context, HandrailError
from handrail_closeout.programs import run


class CheckRun(BaseModel):
    """A check run or a commit status. A status has `context` and `state` as its fields."""

    model_config = ConfigDict(alias_generator=to_camel)
    name: str = ""
    workflow_name: str = ""
    conclusion: str = ""
    context: str = ""
    state: str = ""
    started_at: str = ""

    @property
    def outcome(self) -> str:
        return (self.conclusion or self.state or "pending").lower()


class Pull(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    number: int
    url: str
    state: str
    is_draft: bool
    is_cross_repository: bool
    head_ref_name: str
    head_ref_oid: str
    base_ref_name: str
    mergeable: str
    review_decision: str
    status_check_rollup: list[CheckRun] | None

    @classmethod
    def of(cls, context: Context, cwd: Path, branch: str) -> Pull:
        fields = ",".join(map(to_camel, cls.model_fields))
        try:
            return cls.model_validate_json(
                run(context, cwd, "gh", "pr", "view", branch, "--json", fields)
            )
        except ValidationError as error:
            raise HandrailError("gh_failed", "`gh pr view` gave no pull request.") from error
        except HandrailError as error:
            hint = "Open a pull request for the branch, or merge it here with --local."
            raise HandrailError(error.code, error.message, hint) from error

    def obstacles(self) -> Iterator[str]:
        """The reasons why the pull request cannot be merged now."""
        conditions = {
            "is closed": self.state == "CLOSED",
            "is a draft": self.is_draft,
            "has conflicts": self.mergeable == "CONFLICTING",
            "has a review that asks for changes": self.review_decision == "CHANGES_REQUESTED",
            "lacks a required review": self.review_decision == "REVIEW_REQUIRED",
        }
        yield from (
            f"The pull request {fault}." for fault, applies in conditions.items() if applies
        )
        # A rerun replaces the earlier run with the same name. A queued run has no start time yet.
        runs = sorted(
            self.status_check_rollup or [], key=lambda c: (c.outcome == "pending", c.started_at)
        )
        latest = {(c.workflow_name, c.name or c.context): c.outcome for c in runs}
        for (_, name), outcome in latest.items():
            if outcome not in ("success", "neutral", "skipped"):
                yield f"The check '{name}' is not green: {outcome}."
        if set(latest.values()) <= {"neutral", "skipped"}:
            yield "No check has passed on this head."
