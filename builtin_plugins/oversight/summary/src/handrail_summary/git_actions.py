"""Finds agents' commits and pushes in git's reflogs, including those that a script made."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from handrail import Context
from handrail.git import Repository
from handrail_kit.records.summaries import GitAction
from handrail_summary.calls import Call

_MAKES_COMMIT = re.compile(r"commit|cherry-pick|revert|am:|(merge|pull).*: Merge made")


def git_actions(repo: Repository, calls: list[Call], context: Context) -> list[GitAction]:
    """The commits and pushes that happened while one of these calls was running."""
    # Reflogs count whole seconds.
    periods = [
        (call.entry.time.replace(microsecond=0), call.end)
        for call in calls
        if call.entry.kind not in ("read", "write")
    ]
    if not periods:
        return []
    since = min(start for start, _ in periods)
    actions = [
        GitAction("commit", time, commit, context.redact(subject))
        for time, commit, _, action, subject in _reflog(repo, "HEAD", since)
        if _MAKES_COMMIT.match(action)
    ]
    actions += [
        GitAction("push", time, commit, context.redact(ref.removeprefix("refs/remotes/")))
        for time, commit, ref, action, _ in _reflog(repo, "--remotes", since)
        if action == "update by push" and not ref.endswith("/HEAD")
    ]
    return [each for each in actions if any(start <= each.time <= end for start, end in periods)]


def _reflog(
    repo: Repository, refs: str, since: datetime
) -> Iterator[tuple[datetime, str, str, str, str]]:
    """Yield the time, commit, ref, action and commit subject of each reflog entry."""
    options = ("--walk-reflogs", "--date=unix", "--format=%gD%x00%h%x00%gs%x00%s")
    # The exit status is 128 in a repository without commits.
    output = repo.text("log", *options, refs, "--", ok=(0, 128), timeout=None)
    for line in output.split("\n"):
        if found := re.fullmatch(r"(.*)@\{(\d+)\}\0(.*)\0(.*)\0(.*)", line):
            ref, seconds, commit, action, subject = found.groups()
            if (time := datetime.fromtimestamp(int(seconds), UTC)) >= since:
                yield time, commit, ref, action, subject
