"""Recognises a stash or a commit, earlier in the same call, that has saved all edits."""

from __future__ import annotations

from handrail import Run
from handrail.git import Repository
from handrail_guard.git_call import GitCall

_PARTIAL = ("-p", "--patch", "--interactive", "--pathspec-from-file", "--help")
_PARTIAL_STASH = (*_PARTIAL, "-k", "--keep-index", "-S", "--staged")
_PARTIAL_COMMIT = (*_PARTIAL, "-o", "--only", "--dry-run", "--short", "--porcelain", "--long", "-z")


def was_stashed(git: GitCall, repo: Repository, *needed: str) -> bool:
    """Whether the command runs only after a stash has taken all edits away.

    If `needed` options are given, the stash must have one of them.
    """
    stash = _last_in_same_folder(git, "stash")
    if not stash or stash.has(*_PARTIAL_STASH) or (needed and not stash.has(*needed)):
        return False
    if not (stash.operands[1:] in ((), ("push",)) or stash.operands[1] == "save"):
        return False
    # A host's wrapper can switch `set -e` off, so it only counts if git would make the stash.
    return git.runs_only_after(stash) or (stash in git.run.after_errexit_of and _can_stash(repo))


def was_committed(git: GitCall, *, with_untracked: bool = False) -> bool:
    """Whether the command runs only after a commit of all edits, and if asked of all new files."""
    commit, adds = _last_in_same_folder(git, "commit"), git.earlier.git["add"]
    if not commit or commit.operands[1:] or commit.has(*_PARTIAL_COMMIT):
        return False
    if not git.runs_only_after(commit):
        return False
    if adds:
        return any(_adds_everything(git, add) and add in commit.after_success_of for add in adds)
    return commit.has("-a", "--all") and not with_untracked


def _last_in_same_folder(git: GitCall, subcommand: str) -> Run | None:
    runs = reversed(git.earlier.git[subcommand])
    return next((run for run in runs if run.cwd == git.run.cwd), None)


def _adds_everything(git: GitCall, add: Run) -> bool:
    if add.cwd != git.run.cwd or add.flags.keys() - {"-A", "--all", "-v", "--"}:
        return False
    if add.operands[1:] == (".",):
        return add.cwd_known and add.cwd == git.context.root
    return not add.operands[1:]


def _can_stash(repo: Repository) -> bool:
    """Git refuses before the first commit, during a conflict, and after `git add -N`."""
    status = repo.status
    return bool(status.head) and not any(entry.unstaged in "UA" for entry in status.entries)
