"""Judges the git commands that drop commits and worktrees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail import Unknown
from handrail.git import Repository
from handrail_guard import git_push, git_stash
from handrail_guard.git_call import GitCall, Judge
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_kit.git import TRUNKS, changed_names, merge_base
from handrail_kit.paths import portable, real_path

_LOG_OPTIONS = {"refs/heads/": "--branches", "refs/tags/": "--tags", "refs/remotes/": "--remotes"}
_FEW_REFS = 4


def _orphaned_commits(git: GitCall, repo: Repository, tip: str, new_tip: str = "") -> list[Loss]:
    """The commits of `tip` that neither `new_tip` nor a ref that the call keeps would hold."""
    kept = git.commit(repo, new_tip) if new_tip and not isinstance(new_tip, Unknown) else ""
    holders = [kept] if kept else []
    for prefix, option in _LOG_OPTIONS.items():
        dropped = sorted(ref for ref in git.earlier.dropped_refs if ref.startswith(prefix))
        holders += [*(f"--exclude={ref.removeprefix(prefix)}" for ref in dropped), option]
    lost = git.worktrees.commits(repo, tip, "--not", *holders)
    return [] if lost and not kept and _is_squashed(git, repo, tip) else lost


def _is_squashed(git: GitCall, repo: Repository, tip: str) -> bool:
    """Whether the current branch has every file as `tip` changed it, after a squash or a rebase."""
    if not _keeps_current_branch(git, repo) or not (base := merge_base(repo, tip)):
        return False
    changed = set(changed_names(repo, base, tip))
    return bool(changed) and changed.isdisjoint(changed_names(repo, "HEAD", tip))


def _keeps_current_branch(git: GitCall, repo: Repository) -> bool:
    status = repo.status
    is_dropped = f"refs/heads/{status.branch}" in git.earlier.dropped_refs
    return bool(status.head and status.branch) and not is_dropped


def _drop(git: GitCall, refs: Sequence[str], new_tip: str = "") -> Iterator[Stop]:
    """Judges deleting `refs`, or pointing them at `new_tip`."""

    def losses(repo: Repository) -> Iterator[Loss]:
        named = _possible_refs(git, repo, refs)
        git.earlier.dropped_refs.update(named)
        for ref in named:
            if _was_merged_or_pushed(git, ref):
                continue
            if _may_be_unmerged(git, repo, ref) and (tip := git.commit(repo, ref)):
                yield from _orphaned_commits(git, repo, tip, new_tip)
            if new_tip != "HEAD" and _may_gain_commits(git, ref):
                raise Unproven("an earlier command may put commits on it")
        git.analysis.require_standard_level()

    return git.stop_unless_safe("git.drop-commits", losses)


def _possible_refs(git: GitCall, repo: Repository, refs: Sequence[str]) -> list[str]:
    """A computed name is taken to stand for every branch except the main ones."""
    named = [ref for ref in refs if not isinstance(ref, Unknown)]
    if len(named) == len(refs):
        return named
    named += git.worktrees.ask(repo, "for-each-ref", "--format=%(refname)", "refs/heads").split()
    return [ref for ref in named if ref.removeprefix("refs/heads/") not in TRUNKS]


def _may_be_unmerged(git: GitCall, repo: Repository, ref: str) -> bool:
    """When a call drops many refs, one listing rules out those that the current branch contains."""
    if len(git.earlier.dropped_refs) <= _FEW_REFS or not _keeps_current_branch(git, repo):
        return True
    unmerged = git.worktrees.ask(repo, "for-each-ref", "--no-merged=HEAD", "--format=%(refname)")
    return ref.lower() in unmerged.lower()  # Some file systems match names in any case.


def _may_gain_commits(git: GitCall, ref: str) -> bool:
    """Git drops no branch that is checked out, so the call must commit on it and then leave it."""
    earlier = git.earlier
    commits_and_leaves = earlier.git["commit"] and earlier.git_runs("checkout", "switch")
    return ref in earlier.renamed_refs or bool(commits_and_leaves)


def _was_merged_or_pushed(git: GitCall, ref: str) -> bool:
    """Whether the command runs only after a merge or a push of `ref` has succeeded."""
    return any(
        ref.removeprefix("refs/heads/") in run.operands
        and not run.has("--squash", "--no-commit", "-d", "--delete", "-n", "--dry-run")
        and git.runs_only_after(run)
        for run in git.earlier.git_runs("merge", "push")
    )


def move_branch(git: GitCall, branch: str, new_tip: str) -> Iterator[Stop]:
    refs = [] if isinstance(branch, Unknown) else [f"refs/heads/{branch}"]
    return _drop(git, refs, new_tip)


def move_head(git: GitCall, target: str) -> Iterator[Stop]:
    """Judges pointing the branch that is checked out at `target`."""

    def losses(repo: Repository) -> list[Loss]:
        if git.earlier.git["commit"]:
            raise Unproven("`git commit` runs first")
        branch, tip = repo.status.branch, repo.status.head
        for run in git.earlier.git_runs("checkout", "switch"):
            if run.has("-b", "-c", "--create"):
                return []
            if len(run.operands) == 2 and (found := git.commit(repo, run.operands[1])):
                branch, tip = run.operands[1], found
        new_refs = git.earlier.git_runs("branch", "tag")
        makes_backup = any(len(run.operands) == 2 and not run.flags for run in new_refs)
        if not tip or makes_backup:
            return []
        git.earlier.dropped_refs.add(f"refs/heads/{branch}")
        return _orphaned_commits(git, repo, tip, target)

    return git.stop_unless_safe("git.drop-commits", losses)


def branch(git: GitCall) -> Iterator[Stop]:
    names, is_forced = git.operands, git.has("-f", "--force")
    if git.has("-r", "--remotes") or not names:
        return
    renames_or_copies = is_forced and git.has("-m", "--move", "-c", "--copy")
    if git.has("-D") or (is_forced and git.has("-d", "--delete")):
        if not any(run.has("--merged") for run in git.run.piped_from):
            refs = [name if isinstance(name, Unknown) else f"refs/heads/{name}" for name in names]
            yield from _drop(git, refs)
    elif git.has("-M") or "-C" in git.args or renames_or_copies:
        yield from move_branch(git, names[-1], names[0] if len(names) > 1 else "HEAD")
    elif is_forced:
        yield from move_branch(git, names[0], git.operand(1, "HEAD"))


def tag(git: GitCall) -> Iterator[Stop]:
    if git.has("-d", "--delete") and git.operands:
        names = (name for name in git.operands if not isinstance(name, Unknown))
        yield from _drop(git, [f"refs/tags/{name}" for name in names])


def update_ref(git: GitCall) -> Iterator[Stop]:
    ref, deletes = git.operand(0), git.has("-d")
    if ref == "refs/stash" and deletes:
        yield from git_stash.drop(git, None)
    elif ref == "HEAD" and deletes:
        yield from move_head(git, "")
    elif ref.startswith(("refs/heads/", "refs/tags/")) or isinstance(ref, Unknown):
        yield from _drop(git, [ref], "" if deletes else git.operand(1))


def fetch(git: GitCall) -> Iterator[Stop]:
    """Judges a forced fetch into a local branch."""
    if git.has("--dry-run"):
        return
    for spec in git.operands[1:]:
        name = spec.partition(":")[2].removeprefix("refs/heads/")
        is_forced = spec.startswith("+") or git.has("-f", "--force")
        if is_forced and name and not name.startswith("refs/"):
            yield from _drop(git, [f"refs/heads/{name}"])


def worktree(git: GitCall) -> Iterator[Stop]:
    if git.operand(0) == "remove":
        # Removing the worktree that the session works in discards everything here, unnamed.
        here = git.context.repo
        is_sweeping = here is not None and here.root in _worktrees_named(
            git, here, git.operands[1:]
        )
        yield from git.stop_unless_safe(
            "git.remove-worktree", lambda repo: _lost_by_removal(git, repo), sweeping=is_sweeping
        )
    elif git.operand(0) == "add":
        for name in git.run.values("-B"):
            yield from move_branch(git, name, git.operand(2, "HEAD"))


def _lost_by_removal(git: GitCall, repo: Repository) -> Iterator[Loss]:
    is_forced = git.has("-f", "--force")
    for root in _worktrees_named(git, repo, git.operands[1:]):
        linked = git.context.repository_at(root)
        if not linked or linked.git_dir == linked.common_dir:
            continue
        # Without --force git refuses a dirty worktree, but it still deletes ignored files.
        if is_forced or all(entry.staged == "!" for entry in git.worktrees.entries(linked)):
            yield from git.work.lost_with(root)
            yield from git.earlier.written_in(root)
            if linked.status.head and not linked.status.branch:
                yield from _orphaned_commits(git, repo, linked.status.head)
    if is_forced:
        git.analysis.require_standard_level()
        git.earlier.require_no_new_edits()


def _worktrees_named(git: GitCall, repo: Repository, names: list[str]) -> list[Path]:
    """Git accepts a worktree's path, or just the end of that path."""
    if not names or any(isinstance(name, Unknown) for name in names):
        return repo.worktrees
    paths = {real_path(git.cwd or repo.root, name) for name in names}
    ends = tuple("/" + portable(name).strip("/").replace("../", "") for name in names)
    return [root for root in repo.worktrees if root in paths or portable(root).endswith(ends)]


JUDGES: dict[str, Judge] = {
    "branch": branch,
    "fetch": fetch,
    "tag": tag,
    "update-ref": update_ref,
    "stash": git_stash.judge,
    "worktree": worktree,
    "push": git_push.judge,
}
