"""Judges pushes that overwrite or delete what a remote holds."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.git import Repository
from handrail_guard.git_call import GitCall
from handrail_guard.stops import Stop

TRUNKS = ("main", "master", "trunk", "develop", "HEAD")


def judge(git: GitCall) -> Iterator[Stop]:
    if git.has("-n", "--dry-run") or _is_rehearsal(git):
        return
    remote, *refspecs = git.operands or ["origin"]
    refspecs = [spec.strip("\"'") for spec in refspecs]
    forced = [spec for spec in refspecs if spec.startswith("+")]
    if forced or git.has("-f", "--force", "--mirror"):
        yield Stop("git.force-push", git.run, forced or refspecs)
    deletes = git.has("-d", "--delete")
    deleted = [spec.lstrip(":") for spec in refspecs if deletes or (spec[:1] == ":" and spec[1:])]
    if git.has("--prune"):
        yield Stop("git.delete-remote", git.run)
    elif deleted:
        yield from git.scene.unless_safe(
            "git.delete-remote", git.run, lambda: _unmerged(git, remote, deleted)
        )


def _is_rehearsal(git: GitCall) -> bool:
    """Whether the line itself made both the repository and a remote for it."""
    has_own_remote = any("--bare" in run.flags for run in git.line.git["init"])
    names_url = any(
        ":" in word
        for run in git.line.git["clone"] + git.line.git["remote"]
        for word in run.operands
    )
    return (
        has_own_remote
        and not names_url
        and git.is_in_new_repository
        and ":" not in "".join(git.operands[:1])
    )


def _unmerged(git: GitCall, remote: str, names: list[str]) -> list[str]:
    git.scene.require_standard()
    cwd = None if git.run.remote else git.run.cwd
    repo = git.scene.context.repository_at(cwd) if cwd else None
    return [name for name in names if not (repo and _is_merged(git, repo, remote, name))]


def _is_merged(git: GitCall, repo: Repository, remote: str, name: str) -> bool:
    """Whether, as last fetched, one of the remote's main branches holds all of `name`."""
    name = name.removeprefix("refs/heads/")
    tip = "" if name in TRUNKS else git.commit(repo, f"refs/remotes/{remote}/{name}")
    if not tip:
        return False
    trunks = filter(None, (git.commit(repo, f"refs/remotes/{remote}/{each}") for each in TRUNKS))
    return not git.work.commits(repo, tip, "--not", *trunks)
