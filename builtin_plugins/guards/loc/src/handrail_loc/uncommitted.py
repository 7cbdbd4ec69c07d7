"""Stops further edits once too many lines are uncommitted."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Context, Finding, Run, Verdict
from handrail.git import GitError, Repository
from handrail_kit.following import followed_status
from handrail_kit.git import changed_files, literal_pathspec, operation_under_way
from handrail_loc import counting
from handrail_loc.bounds import upper_bounds
from handrail_loc.settings import Loc

REPAIR_LINES = 100
"""The extra lines allowed for fixing whatever made a commit fail."""
MAX_NAMED = 100
MAX_BYTES = 1 << 20
ENOUGH_LINES = 100_000


def _first_bytes(path: Path, size: int) -> bytes:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(size)
    return b""


def _blob_id(data: bytes, like: str) -> str:
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


def _tracked(repo: Repository, context: Context) -> dict[str, int]:
    counts: dict[str, int] = {}
    names = [entry.name for entry in followed_status(repo).entries if entry.staged not in "?!"]
    if not any(counting.counts_name(name, context) for name in names):
        return counts
    # Naming the files spares git a second look at every other one.
    paths = [literal_pathspec(name) for name in names] if len(names) <= MAX_NAMED else []
    total = 0
    for change in changed_files(repo, "HEAD", pathspecs=paths, options=["--ignore-cr-at-eol"]):
        if total >= ENOUGH_LINES:
            break
        if not change.binary and counting.counts_name(change.name, context):
            head = _first_bytes(repo.root / change.name, counting.HEAD_CHARS)
            if counting.counts_content(head.decode("utf-8", "replace")):
                counts[change.name] = change.added + change.deleted
                total += counts[change.name]
    return counts


def _untracked(repo: Repository, context: Context) -> dict[str, int]:
    """Return the length of each untracked file. A file that was only moved counts as 0."""
    entries = followed_status(repo).entries
    deleted = {entry.blob: entry.name for entry in entries if entry.unstaged == "D"}
    counts: dict[str, int] = {}
    total = 0
    for name in (entry.name for entry in entries if entry.staged == "?"):
        if total < ENOUGH_LINES and counting.counts_name(name, context):
            data = _first_bytes(repo.root / name, MAX_BYTES)
            if deleted and (moved := deleted.pop(_blob_id(data, next(iter(deleted))), None)):
                counts[moved] = 0
            elif counting.counts_content(text := data.decode("utf-8", "replace")):
                counts[name] = counting.length(text)
                total += counts[name]
    return counts


def _uncommitted(repo: Repository, untracked: dict[str, int], context: Context) -> dict[str, int]:
    """Return the lines added plus the lines deleted since HEAD, for each counted file."""
    counts = _tracked(repo, context) | untracked
    if sum(counts.values()) >= context.settings(Loc).max_uncommitted_lines:
        for name in counting.marked_generated(counts, context):
            del counts[name]
    return counts


def check(context: Context) -> list[Finding]:
    commits = any(
        r.program == "git" and r.operands[:1] == ("commit",) for r in context.effects_of(Run)
    )
    if not (commits or context.changes) or not context.repo or operation_under_way(context.repo):
        return []
    try:
        if commits:
            _note_attempt(context.repo, context)
            return []
        return list(_judge(context.repo, context))
    except GitError as error:
        # Nothing is lost by an uncounted edit, so a slow repository does not stop work.
        context.looked_at.append(f"uncommitted lines were not counted: {error}")
        return []


def _note_attempt(repo: Repository, context: Context) -> None:
    """Record a commit attempt, so that the agent can still edit if a git hook refuses it."""
    if context.dry_run or not followed_status(repo).head:
        return
    total = sum(_uncommitted(repo, _untracked(repo, context), context).values())
    if total >= context.settings(Loc).max_uncommitted_lines:
        with suppress(OSError), context.project_store("loc").edit() as attempt:
            if attempt.get("head") != followed_status(repo).head:
                attempt.update(head=followed_status(repo).head, lines=total)


def _judge(repo: Repository, context: Context) -> Iterator[Finding]:
    adding = {
        name: change
        for name, change in context.once(counting.authored).items()
        if change.after is None or change.added
    }
    if not adding or not followed_status(repo).head:
        return
    limit = context.settings(Loc).max_uncommitted_lines
    coming = sum(len(change.added) for change in adding.values() if not change.is_copy)
    untracked = _untracked(repo, context)
    room = limit - coming - sum(untracked.values())
    if room > 0 and (bounds := upper_bounds(repo)) and sum(bounds.values()) < room:
        return
    counts = _uncommitted(repo, untracked, context)
    total = sum(counts.values())
    if total + coming < limit or adding.keys() <= counting.left_out_by_git(adding, context):
        return
    attempt = context.project_store("loc").read()
    is_repairing = (
        attempt.get("head") == followed_status(repo).head
        and total < attempt["lines"] + REPAIR_LINES
    )
    if total < limit or is_repairing:
        message = f"With this change about {total + coming} lines are uncommitted."
        yield Finding("loc.uncommitted", Verdict.WARN, message, "Commit before the next edit.")
        return
    largest = sorted(counts, key=counts.__getitem__, reverse=True)
    yield Finding(
        "loc.uncommitted",
        Verdict.DENY,
        f"{total} lines are uncommitted; edits wait for a commit at {limit}.",
        "Commit the work so far, then go on.",
        tuple(f"{name}: {counts[name]}" for name in largest if counts[name]),
    )
