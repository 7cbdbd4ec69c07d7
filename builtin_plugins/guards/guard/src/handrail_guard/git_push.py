"""Judges pushes that overwrite or delete what a remote holds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from os.path import realpath
from pathlib import Path

from handrail import Unknown
from handrail.git import GitError, Repository
from handrail_guard import git_lease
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
    elif git.has("--force-with-lease"):
        yield from git_lease.judge(git, "".join(git.operands[:1]), refspecs)
    deletes = git.has("-d", "--delete")
    deleted = [spec.lstrip(":") for spec in refspecs if deletes or (spec[:1] == ":" and spec[1:])]
    if git.has("--prune"):
        yield Stop("git.delete-remote", git.run)
    elif deleted:
        look = partial(_unmerged, git, remote, deleted)
        yield from git.scene.unless_safe("git.delete-remote", git.run, look)


def _is_rehearsal(git: GitCall) -> bool:
    """Whether a scratch repository pushes to a scratch remote."""
    cwd, places, earlier = git.run.cwd, git.scene.places, git.line.git
    remote = git.operands[0] if git.operands else "origin"
    if git.run.remote or not cwd or not (git.is_in_new_repository or places.is_disposable(cwd)):
        return False

    def is_scratch(address: str, start: Path) -> bool:
        is_path = not isinstance(address, Unknown) and ":" not in address
        return is_path and places.is_disposable(Path(realpath(start / address)))

    if any("--bare" in run.flags for run in earlier["init"]) and git.is_in_new_repository:
        named = (word for run in earlier["clone"] + earlier["remote"] for word in run.operands)
        return not any(":" in word for word in (remote, *named))
    if earlier["clone"] or earlier["remote"] or earlier["worktree"] or not is_scratch(remote, cwd):
        return False
    if not (repo := git.context.repository_at(cwd)):
        return not git.line.unseen and not git.line.written
    with suppress(GitError):
        listed = git.work.git(repo, "config", "--get-regexp", r"^remote\..*url$").splitlines()
        return all(is_scratch(line.partition(" ")[2], repo.root) for line in listed)
    return False


def _unmerged(git: GitCall, remote: str, names: list[str]) -> list[str]:
    git.scene.require_standard()
    cwd = None if git.run.remote else git.run.cwd
    repo = git.context.repository_at(cwd) if cwd else None
    return [name for name in names if not (repo and _is_merged(git, repo, remote, name))]


def _is_merged(git: GitCall, repo: Repository, remote: str, name: str) -> bool:
    """Whether, as last fetched, one of the remote's main branches holds all of `name`."""
    name = name.removeprefix("refs/heads/")
    tip = "" if name in TRUNKS else git.commit(repo, f"refs/remotes/{remote}/{name}")
    if not tip:
        return False
    trunks = filter(None, (git.commit(repo, f"refs/remotes/{remote}/{each}") for each in TRUNKS))
    return not git.work.commits(repo, tip, "--not", *trunks)
