"""Judges `git push --force-with-lease`.

A lease only proves that the remote has not moved since the last fetch. After a fetch it no longer
protects a teammate's commit, so the guard checks which commits the push would remove.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Run, Unknown
from handrail.git import Repository
from handrail_guard.git_call import GitCall
from handrail_guard.stops import Loss, Stop, Unproven

_MOST_REFLOG_ENTRIES = 500
_UPSTREAM_NAMES = ("@{u}", "@{upstream}")


def judge(git: GitCall, remote: str, refspecs: list[str]) -> Iterator[Stop]:
    expected = dict(lease.partition(":")[::2] for lease in git.run.values("--force-with-lease"))
    if git.has("--force-if-includes") and not any(expected.values()):
        return  # Git makes the same check itself, at the moment of the push.

    def dropped_commits(repo: Repository) -> Iterator[Loss]:
        if any(isinstance(lease, Unknown) for lease in git.run.values("--force-with-lease")):
            raise Unproven("the commit that its lease expects is not known beforehand")
        for source, target in _pushed_branches(git, repo, refspecs):
            pushed_to = remote or _default_remote(git, repo, source)
            lease = expected.get(target) or expected.get(f"refs/heads/{target}")
            if lease:
                tip = lease if re.fullmatch("[0-9a-f]{40,64}", lease) else git.commit(repo, lease)
            else:
                tip = _leased_tip(git, repo, pushed_to, source, target)
            if tip:
                yield from _never_on_branch(git, repo, tip, source)

    yield from git.stop_unless_safe("git.force-push", dropped_commits)


def _pushed_branches(git: GitCall, repo: Repository, refspecs: list[str]) -> list[tuple[str, str]]:
    """Pairs of a local revision and the remote branch that it is pushed to."""
    if git.has("--all", "--branches") or any("*" in spec for spec in refspecs):
        listed = git.worktrees.ask(
            repo, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"
        )
        return [(name, name) for name in listed.split()]
    current = _current_branch(git, repo)
    if not refspecs:
        pushes_upstream = git.worktrees.ask(repo, "config", "push.default") in (
            "upstream",
            "tracking",
        )
        upstream = (
            git.worktrees.ask(repo, "config", f"branch.{current}.merge") if pushes_upstream else ""
        )
        return [(current, upstream.removeprefix("refs/heads/") or current)]
    pairs = []
    for spec in refspecs:
        source, colon, target = spec.removeprefix("+").partition(":")
        if colon and not source:
            continue  # A deletion has its own rule.
        # A computed name is nearly always `$(git branch --show-current)`.
        if source in ("HEAD", "@") or source.startswith("$"):
            source = current
        if not target or target.startswith("$"):
            target = source
        pairs.append((source, target.removeprefix("refs/heads/")))
    return pairs


def _current_branch(git: GitCall, repo: Repository) -> str:
    """The branch that is checked out when the push runs."""
    switches = git.earlier.git_runs("checkout", "switch")
    for run in sorted(switches, key=git.context.effects.index, reverse=True):
        if created := run.value("-b", "-B", "-c", "--create"):
            return created
        if len(run.operands) == 2 and git.commit(repo, f"refs/heads/{run.operands[1]}"):
            return run.operands[1]
    return repo.status.branch or "HEAD"


def _default_remote(git: GitCall, repo: Repository, branch: str) -> str:
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        if remote := git.worktrees.ask(repo, "config", key):
            return remote
    return "origin"


def _leased_tip(git: GitCall, repo: Repository, remote: str, source: str, target: str) -> str:
    """The remote commit that the lease will accept. Empty if it cannot hold unseen work."""
    if _takes_in_remote_branch(git, repo, remote, source, target):
        return ""
    updates = git.earlier.git_runs("fetch", "pull", "remote")
    if not any(_may_fetch(run, target) for run in updates):
        return git.commit(repo, f"refs/remotes/{remote}/{target}")
    folder = repo.root / (git.worktrees.ask(repo, "config", f"remote.{remote}.url") or remote)
    for git_dir in (folder / ".git", folder):
        if (git_dir / "HEAD").is_file():  # A remote on this machine can be looked at directly.
            return git.commit(Repository(folder, git_dir), f"refs/heads/{target}")
    raise Unproven("the fetch before it renews the lease, whatever others have pushed")


def _may_fetch(run: Run, branch: str) -> bool:
    if run.operands[0] == "remote":
        return run.operands[1:2] == ("update",)
    named = run.operands[2:]
    return not named or any(isinstance(name, Unknown) or branch in name for name in named)


def _takes_in_remote_branch(
    git: GitCall, repo: Repository, remote: str, source: str, target: str
) -> bool:
    """Whether the push runs only after the remote branch was pulled, merged or rebased onto."""
    if source != _current_branch(git, repo):
        return False
    names: list[tuple[str, ...]] = [(f"{remote}/{target}",), (remote, target)]
    if git.worktrees.ask(repo, "config", f"branch.{source}.merge") == f"refs/heads/{target}":
        names += [(), (remote,), *((name,) for name in _UPSTREAM_NAMES)]
    return any(
        run.operands[1:] in names
        and not run.has("--continue", "--abort", "--skip", "--onto")
        and git.runs_only_after(run)
        for run in git.earlier.git_runs("pull", "merge", "rebase")
    )


def _never_on_branch(git: GitCall, repo: Repository, tip: str, source: str) -> list[Loss]:
    """The commits of `tip` that `source` does not hold now and, by its reflog, never held."""
    if not git.commit(repo, tip):
        return [Loss(f"commit {tip[:7]}, which has not been fetched")]
    local_tip = git.commit(repo, source)
    if not local_tip:
        return _as_others_work(git.worktrees.commits(repo, tip, "--not", "HEAD"))
    reflog = git.worktrees.ask(
        repo, "log", "-g", f"-{_MOST_REFLOG_ENTRIES}", "--format=%H", "--end-of-options", source
    )
    missing = ("--cherry-pick", "--right-only", f"{local_tip}...{tip}")
    once_held = dict.fromkeys(reflog.split())
    return _as_others_work(git.worktrees.commits(repo, *missing, "--not", *once_held))


def _as_others_work(commits: list[Loss]) -> list[Loss]:
    """No checkpoint restores a remote, so it does not matter who made the commits."""
    return [Loss(commit.text) for commit in commits]
