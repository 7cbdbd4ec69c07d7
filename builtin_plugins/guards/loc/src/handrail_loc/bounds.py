"""Computes an upper bound on the uncommitted lines, which avoids most runs of `git diff`."""

from __future__ import annotations

from handrail.git import Repository
from handrail_kit.following import followed_status
from handrail_kit.git import recent_blobs

MAX_FILES = 12
MAX_BYTES = 100_000


def _between_same_ends(old: bytes, new: bytes) -> int:
    """Count the lines of both versions that lie between their common start and common end.

    No diff of the two versions can be longer than that.
    """
    before, after = old.split(b"\n"), new.split(b"\n")
    for _ in ("end", "start"):
        while before and after and before[-1] == after[-1]:
            del before[-1], after[-1]
        before.reverse()
        after.reverse()
    return len(before) + len(after) + 2  # A last line may have gained or lost its line end.


def upper_bounds(repo: Repository) -> dict[str, int] | None:
    """Return a bound for each modified file, or None unless all are a few small unstaged edits."""
    entries = [entry for entry in followed_status(repo).entries if entry.staged not in "?!"]
    if len(entries) > MAX_FILES:
        return None
    bounds = {}
    for entry in entries:
        path = repo.root / entry.name
        is_edit = (entry.staged, entry.unstaged) == (".", "M") and not path.is_symlink()
        if not (is_edit and path.is_file() and path.stat().st_size <= MAX_BYTES):
            return None
        old = recent_blobs(repo, [entry.blob], max_bytes=MAX_BYTES).get(entry.blob)
        if old is None:
            return None
        bounds[entry.name] = _between_same_ends(old, path.read_bytes())
    return bounds
