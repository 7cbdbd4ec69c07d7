"""What each job of the workflow does. Only `publish` writes, and only `inspect` asks a model."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from handrail import Context, HandrailError
from handrail_pr_review.github import GitHubRepository, Json
from handrail_pr_review.model import Model, review
from handrail_pr_review.receipt import FINAL, Receipt, Stamp, State, stamp_of, subject_of

MAX_PULLS_PER_SWEEP = 20
REVIEW_TIMEOUT = timedelta(minutes=20)
_GREEN = ("success", "neutral", "skipped")


class Prerequisites(NamedTuple):
    check: tuple[str, ...]
    no_checks: bool


def _identity(pull: Json) -> dict[str, Any]:
    return {"number": pull["number"], "head": pull["head"]["sha"], "base": pull["base"]["ref"]}


def _subject(pull: Json) -> str:
    return subject_of(pull["head"]["sha"], pull["base"]["ref"])


def _ready(pull: Json) -> bool:
    return bool(pull["state"] == "open" and not pull["draft"])


def _state_in_comment(pull: Json, comments: list[Json]) -> str | None:
    """The state that our comment shows, if it is about the present head."""
    stamp = stamp_of(comments[0]["body"]) if comments else None
    return stamp.state if stamp and stamp.subject == _subject(pull) else None


def current_state(github: GitHubRepository, pull: Json, needs: Prerequisites) -> Receipt:
    """The pull request's state before a review. `reviewing` means that the review may start."""
    state: State = "reviewing"
    gaps = []
    if not _ready(pull):
        state = "not_ready"
    elif not (needs.check or needs.no_checks):
        state = "prerequisites_unconfigured"
    elif needs.check:
        outcomes = github.outcomes(pull["head"]["sha"])
        seen = [(name, outcome) for name, outcome in outcomes if name in needs.check]
        seen += [(name, "pending") for name in needs.check if name not in dict(seen)]
        not_green = {
            f"{name}: {outcome}": outcome for name, outcome in seen if outcome not in _GREEN
        }
        if gaps := sorted(not_green):
            waiting = set(not_green.values()) == {"pending"}
            state = "prerequisites_pending" if waiting else "prerequisites_failed"
    return Receipt(**_identity(pull), state=state, gaps=gaps)


def sweep(github: GitHubRepository, needs: Prerequisites) -> list[int]:
    """The pull requests whose comment is outdated. One that is still waiting is not listed."""
    due = []
    for pull in filter(
        _ready, github.each("pulls", state="open", sort="updated", direction="desc")
    ):
        comments = github.comments(pull["number"])
        shown = _state_in_comment(pull, comments)
        if shown in FINAL:
            continue
        if shown == "reviewing":
            began = datetime.fromisoformat(comments[0]["updated_at"])
            behind = datetime.now(UTC) - began > REVIEW_TIMEOUT
        else:
            behind = current_state(github, pull, needs).state != shown
        if behind:
            due.append(pull["number"])
        if len(due) == MAX_PULLS_PER_SWEEP:
            break
    return due


def inspect(
    context: Context, github: GitHubRepository, number: int, needs: Prerequisites, model: Model
) -> Receipt:
    pull = github.call("GET", f"pulls/{number}")
    receipt = current_state(github, pull, needs)
    if receipt.state != "reviewing" or _state_in_comment(pull, github.comments(number)) in FINAL:
        return receipt
    files, gaps = github.files(pull)
    # The list of files cannot be asked for at a commit, so it may mix two heads.
    if _subject(github.call("GET", f"pulls/{number}")) != _subject(pull):
        return Receipt(**_identity(pull), state="stale")
    about = f"Title: {pull['title']}\n{pull['body'] or ''}"
    try:
        return review(context, model, files, gaps, about).model_copy(update=_identity(pull))
    except HandrailError as error:  # The scan failed, and would again at every sweep.
        return Receipt(**_identity(pull), state="failed", gaps=[context.redact(error.message)])


def publish(github: GitHubRepository, number: int, receipt: Receipt | None) -> Stamp:
    """Bring the one comment up to date. Without a receipt, only withdraw an old verdict."""
    comments, pull = github.comments(number), github.call("GET", f"pulls/{number}")
    shown = _state_in_comment(pull, comments)
    if not _ready(pull):
        receipt = Receipt(**_identity(pull), state="not_ready")
        keep = not comments or (pull["state"] != "open" and shown in FINAL)
    elif receipt and receipt.stamp.subject == _subject(pull):
        keep = shown in FINAL
    else:
        receipt = Receipt(**_identity(pull), state="stale" if receipt else "reviewing")
        keep = shown not in (None, "not_ready")
    if keep:
        return Stamp(_subject(pull), shown or receipt.state)
    body = {"body": receipt.comment()}
    if not comments:
        github.call("POST", f"issues/{number}/comments", json=body)
    elif comments[0]["body"] != body["body"]:
        github.call("PATCH", f"issues/comments/{comments[0]['id']}", json=body)
    for extra in comments[1:]:
        github.call("DELETE", f"issues/comments/{extra['id']}")
    return receipt.stamp
