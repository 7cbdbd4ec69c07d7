"""Judges pushes that overwrite or delete what a remote holds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from handrail import Unknown
from handrail.git import GitError, Repository
from handrail_guard import git_lease
from handrail_guard.git_call import GitCall
from handrail_guard.stops import Loss, Stop
from handrail_kit.git import TRUNKS

_MAIN_BRANCHES = (*TRUNKS, "HEAD")


def judge(git: GitCall) -> Iterator[Stop]:
    if git.has("-n", "--dry-run") or _is_between_scratch_repositories(git):
        return
    refspecs = [spec.strip("\"'") for spec in git.operands[1:]]
    forced = [spec for spec in refspecs if spec.startswith("+")]
    if forced or git.has("-f", "--force", "--mirror"):
        yield Stop("git.force-push", git.run, forced or refspecs)
    elif git.has("--force-with-lease"):
        yield from git_lease.judge(git, git.operand(0), refspecs)
    if git.has("--prune"):
        yield Stop("git.delete-remote", git.run)
    elif deleted := _deleted_refs(git, refspecs):
        unmerged = partial(_unmerged, git, git.operand(0), deleted)
        yield from git.analysis.stop_unless_safe("git.delete-remote", git.run, unmerged)


def _deleted_refs(git: GitCall, refspecs: list[str]) -> list[str]:
    if git.has("-d", "--delete"):
        return [spec.lstrip(":") for spec in refspecs]
    return [spec[1:] for spec in refspecs if spec.startswith(":") and spec != ":"]


def _is_between_scratch_repositories(git: GitCall) -> bool:
    """Whether a throwaway repository pushes to a throwaway remote, as a test of git might."""
    cwd, earlier, remote = git.cwd, git.earlier, git.operand(0, "origin")
    if git.run.remote or not cwd:
        return False
    if git.is_in_new_repository and any(run.has("--bare") for run in earlier.git["init"]):
        named = (word for run in earlier.git_runs("clone", "remote") for word in run.operands)
        return not any(":" in word for word in (remote, *named))
    if not (git.is_in_new_repository or git.analysis.places.is_disposable(cwd)):
        return False
    if earlier.git_runs("clone", "remote", "worktree") or not _is_scratch(git, remote, cwd):
        return False
    return _has_only_scratch_remotes(git, cwd)


def _has_only_scratch_remotes(git: GitCall, cwd: Path) -> bool:
    repo = git.context.repository_at(cwd)
    if not repo:
        return not git.earlier.unknown_program and not git.earlier.written
    with suppress(GitError):
        listed = git.worktrees.ask(repo, "config", "--get-regexp", r"^remote\..*url$")
        addresses = (line.partition(" ")[2] for line in listed.splitlines())
        return all(_is_scratch(git, address, repo.root) for address in addresses)
    return False


def _is_scratch(git: GitCall, address: str, start: Path) -> bool:
    is_path = not isinstance(address, Unknown) and ":" not in address
    return is_path and git.analysis.places.is_disposable(Path(os.path.realpath(start / address)))


def _unmerged(git: GitCall, remote: str, names: list[str]) -> list[Loss]:
    git.analysis.require_standard_level()
    repo = git.context.repository_at(git.cwd) if git.cwd and not git.run.remote else None
    return [Loss(name) for name in names if not (repo and _is_merged(git, repo, remote, name))]


def _is_merged(git: GitCall, repo: Repository, remote: str, name: str) -> bool:
    """Whether, as last fetched, one of the remote's main branches contains the branch `name`."""
    name = name.removeprefix("refs/heads/")
    tip = "" if name in _MAIN_BRANCHES else git.commit(repo, f"refs/remotes/{remote}/{name}")
    if not tip:
        return False
    main_tips = (git.commit(repo, f"refs/remotes/{remote}/{each}") for each in _MAIN_BRANCHES)
    return not git.worktrees.commits(repo, tip, "--not", *filter(None, main_tips))
