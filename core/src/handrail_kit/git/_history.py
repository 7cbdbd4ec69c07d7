"""Finds commits and branches."""

from __future__ import annotations

from contextlib import suppress

from handrail import HandrailError
from handrail.git import LOOK_SECONDS, GitError, Repository
from handrail_kit.git._files import FATAL

TRUNKS = ("main", "master", "trunk", "develop", "development")
"""The usual names of a repository's long-lived branch, the most likely first."""
_NEEDS_HISTORY = "Check the name. A CI checkout needs the history: `fetch-depth: 0`."
_REMOTE_HEAD = "refs/remotes/origin/HEAD"


def commit_id(
    repo: Repository, revision: str = "HEAD", *, timeout: float | None = LOOK_SECONDS
) -> str | None:
    """The full id of the commit that `revision` names, or None if it names none."""
    query = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    found = repo.text(*query, ok=(0, 1, FATAL), timeout=timeout)
    return found if found.isalnum() else None  # Git prints `^ID` for the exclusion `^main`.


def merge_base(
    repo: Repository, one: str, other: str = "HEAD", *, timeout: float | None = LOOK_SECONDS
) -> str | None:
    """The newest commit that two revisions share. None if they share none, or one is unknown."""
    query = ("merge-base", "--end-of-options", one, other)
    return repo.text(*query, ok=(0, 1, FATAL), timeout=timeout) or None


def require_commit(repo: Repository, base: str) -> str:
    """The commit that a user's `--base` names. Raises `HandrailError` if there is none."""
    if commit := commit_id(repo, base, timeout=None):
        return commit
    raise HandrailError("unknown_base", f"There is no commit '{base}'.", _NEEDS_HISTORY)


def fork_point(repo: Repository, base: str) -> str:
    """The commit at which HEAD's branch left `base`. Raises `HandrailError` if there is none."""
    if fork := merge_base(repo, require_commit(repo, base), timeout=None):
        return fork
    raise HandrailError("unknown_base", f"HEAD shares no history with '{base}'.", _NEEDS_HISTORY)


def is_ancestor(
    repo: Repository, earlier: str, later: str, *, timeout: float | None = LOOK_SECONDS
) -> bool:
    """Whether the history of `later` contains `earlier`. A commit is its own ancestor."""
    shared = merge_base(repo, earlier, later, timeout=timeout)
    return shared is not None and shared in (earlier, commit_id(repo, earlier, timeout=timeout))


def default_branch(repo: Repository) -> str | None:
    """The default branch of the remote `origin`, such as `main`, if the clone has recorded it."""
    target = repo.text("symbolic-ref", "-q", _REMOTE_HEAD, ok=(0, 1))
    return target.removeprefix("refs/remotes/origin/") or None


def base_branches(repo: Repository) -> list[str]:
    """The branches into which the current work may be merged, the most likely first.

    The order is the remote's default branch, the `TRUNKS` (each as `origin/NAME`, then as `NAME`),
    the current branch's upstream, and finally any remote branch. Only existing branches are listed.
    """
    fields = "--format=%(refname)%00%(symref)%00%(if)%(HEAD)%(then)%(upstream)%(end)"
    listed = repo.text("for-each-ref", fields, "refs/heads", "refs/remotes")
    rows = [line.split("\0") for line in listed.split("\n") if line]
    targets = {name: target or name for name, target, _ in rows}
    candidates = [_REMOTE_HEAD]
    for trunk in TRUNKS:
        candidates += [f"refs/remotes/origin/{trunk}", f"refs/heads/{trunk}"]
    candidates += [upstream for _, _, upstream in rows]
    candidates += [name for name in targets if name.startswith("refs/remotes/")][:1]
    existing = (targets[ref] for ref in candidates if ref in targets)
    return list(dict.fromkeys(ref.split("/", 2)[2] for ref in existing))


def operation_under_way(repo: Repository) -> str | None:
    """Return `merge`, `rebase`, `cherry-pick` or `revert` while one is in progress, or None."""
    markers = {
        "rebase-merge": "rebase",
        "rebase-apply": "rebase",
        "MERGE_HEAD": "merge",
        "CHERRY_PICK_HEAD": "cherry-pick",
        "REVERT_HEAD": "revert",
    }
    for marker, operation in markers.items():
        if (repo.git_dir / marker).exists():
            return operation
    # A reftable repository keeps these two in its tables. Both come with a draft message.
    if (repo.git_dir / "MERGE_MSG").exists() and (repo.common_dir / "reftable").is_dir():
        for marker in ("CHERRY_PICK_HEAD", "REVERT_HEAD"):
            with suppress(GitError):
                repo.run("rev-parse", "--verify", marker)
                return markers[marker]
    return None
