"""What each job of the workflow does. Only `publish` writes, and only `inspect` asks a model."""

from __future__ import annotations

import random
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from handrail import Context, HandrailError
from handrail_pr_review.github import GitHubRepository, Json
from handrail_pr_review.model import UNAVAILABLE, Model, review
from handrail_pr_review.receipt import FINAL, Receipt, Stamp, State, stamp_of, subject_of

MAX_RECENT_PULLS = 20
MAX_OLDER_PULLS = 10
RECENT = timedelta(hours=1)
RETRY_AFTER = timedelta(minutes=20)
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


def _age(item: Json) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(item["updated_at"])


def sweep(github: GitHubRepository, needs: Prerequisites) -> list[int]:
    """The pull requests whose comment is outdated.

    Each one costs up to three requests, and a workflow's token has an hourly limit. So a sweep
    looks at those that changed recently and at a random sample of the others.
    """
    pulls = list(github.each("pulls", state="open", sort="updated", direction="desc"))
    recent = [pull for pull in pulls[:MAX_RECENT_PULLS] if _age(pull) < RECENT]
    older = pulls[len(recent) :]
    chosen = recent + random.sample(older, min(len(older), MAX_OLDER_PULLS))
    return [pull["number"] for pull in chosen if _is_outdated(github, pull, needs)]


def _is_outdated(github: GitHubRepository, pull: Json, needs: Prerequisites) -> bool:
    comments = github.comments(pull["number"])
    shown = _state_in_comment(pull, comments)
    if not _ready(pull):
        return bool(comments) and shown != "not_ready"
    if shown in FINAL:
        return False
    if shown in ("reviewing", UNAVAILABLE):
        return _age(comments[0]) > RETRY_AFTER
    return current_state(github, pull, needs).state != shown


def inspect(
    context: Context, github: GitHubRepository, number: int, needs: Prerequisites, model: Model
) -> Receipt:
    pull = github.call("GET", f"pulls/{number}")
    receipt = current_state(github, pull, needs)
    shown = _state_in_comment(pull, github.comments(number))
    if receipt.state != "reviewing" or shown in FINAL:
        return receipt
    files, gaps = github.files(pull)
    # The list of files cannot be asked for at a commit, so it may mix two heads.
    if _subject(github.call("GET", f"pulls/{number}")) != _subject(pull):
        return Receipt(**_identity(pull), state="stale")
    about = f"Title: {pull['title']}\n{pull['body'] or ''}"
    try:
        receipt = review(context, model, files, gaps, about, may_retry=shown != UNAVAILABLE)
        return receipt.model_copy(update=_identity(pull))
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
